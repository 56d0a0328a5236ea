void pitched(int n, int m, int ld, float *a) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[i * ld + j] = a[(i + n) * ld + j + 1];
}

void interleaved(int width, int height, unsigned char *pixels) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) pixels[3 * (y * width + x) + 1] = 0;
}

void last_column(int n, float *a) {
    for (int i = 0; i < n; i++) a[i * n + n - 1] = 0;
}

void by_diagonals(int n, float *a) {
    for (int d = 0; d < n; d++)
        for (int i = 0; i <= d; i++) a[i * n + d - i] = 0;
}

void unsigned_products(unsigned n, float *a) {
    for (unsigned i = 0; i < n; i++)
        for (unsigned j = 0; j <= i; j++) a[(i - j) * n + i] = 0;
}

void flat_loop(int rows, int columns, const float *bias, float *a) {
    for (int i = 0; i < rows * columns; i++) a[i] += bias[i % columns];
}

// Nothing says how `count` and `n` are related, so these are two regions.
void two_shapes(int n, int count, float *a) {
    for (int i = 0; i < count; i++) a[i] = 0;
    for (int i = 0; i < n; i++) a[i * n + i] = 1;
}

//> // delinearization.c:2 in pitched
//> parameters: n, m, ld
//> array a, strides in bytes: 4 * ld, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i, j], line 3: 0 <= i and i <= n - 1 and 0 <= j and j <= m - 1
//>   read a[i + n][j + 1]
//>   write a[i][j]
//>
//> // delinearization.c:7 in interleaved
//> parameters: height, width
//> array pixels, strides in bytes: 3 * width, 3, 1
//> assume: what is written of pixels overlaps neither itself nor anything else
//> statement S0[y, x], line 8: 0 <= y and y <= height - 1 and 0 <= x and x <= width - 1
//>   write pixels[y][x][1]
//>
//> // delinearization.c:12 in last_column
//> parameters: n
//> array a, strides in bytes: 4 * n, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 12: 0 <= i and i <= n - 1
//>   write a[i][n - 1]
//>
//> // delinearization.c:16 in by_diagonals
//> parameters: n
//> array a, strides in bytes: 4 * n, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[d, i], line 17: d <= n - 1 and 0 <= i and i <= d
//>   write a[i][d - i]
//>
//> // delinearization.c:21 in unsigned_products
//> parameters: n
//> assume, for line 21: 0 <= n
//> assume, for line 22: i0 + 1 does not wrap
//> assume, for line 22: i0 + n * i1 does not wrap
//> array a, strides in bytes: 4 * n, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i, j], line 22: i <= n - 1 and 0 <= j and j <= i
//>   write a[i - j][i]
//>
//> // delinearization.c:26 in flat_loop
//> parameters: rows, columns, (rows*columns)
//> assume, for line 26: 0 <= columns
//> array bias, strides in bytes: 4
//> array a, strides in bytes: 4 * columns, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i0, i'], line 26: 0 <= i0 and i0 <= rows - 1 and 0 <= i' and i' <= columns - 1
//>   where i = columns * i0 + i'
//>   read bias[i']
//>   read a[i0][i']
//>   write a[i0][i']
//>
//> // delinearization.c:31 in two_shapes
//> parameters: count
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 31: 0 <= i and i <= count - 1
//>   write a[i]
//>
//> // delinearization.c:32 in two_shapes
//> parameters: n
//> array a, strides in bytes: 4 * n + 4, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 32: 0 <= i and i <= n - 1
//>   write a[i][0]
