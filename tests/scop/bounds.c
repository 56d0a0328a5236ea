#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

void triangular(int n, float a[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) a[i][j] = 0;
}

void strided_and_descending(int n, int m, float a[n][m]) {
    for (int i = 1; i < n; i += 3)
        for (int j = m - 1; j >= 0; j--) a[i][j] = 0;
}

void band(int n, int width, float a[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = MAX(0, i - width); j < MIN(n, i + width); j++) a[i][j] = 0;
}

void variable_step(int n, int step, float *a) {
    for (int i = 0; i < n; i += step) a[i] = 0;
}

// Only `n / 2 <= n - n / 2` keeps the two halves apart.
void reverse(int n, float *a) {
    for (int i = 0; i < n / 2; i++) {
        float held = a[i];
        a[i] = a[n - 1 - i], a[n - 1 - i] = held;
    }
}

void may_never_end(unsigned last, float *a) {
    for (unsigned i = 0; i <= last; i++) a[i] = 0;
}

void doubling(int n, float *a) {
    for (int i = 1; i < n; i *= 2) a[i] = 0;
}

//> // bounds.c:5 in triangular
//> parameters: n, a_stride
//> array a, strides in bytes: a_stride, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i, j], line 6: 0 <= i and i + 1 <= j and j <= n - 1
//>   write a[i][j]
//>
//> // bounds.c:10 in strided_and_descending
//> parameters: n, m, a_stride
//> array a, strides in bytes: 3 * a_stride, a_stride, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i', j'], line 11: 0 <= i' and 3 * i' <= n - 2 and 1 - m <= j' and j' <= 0
//>   where i = 3 * i' + 1
//>   where j = -j'
//>   write a[i'][1][-j']
//>
//> // bounds.c:15 in band
//> parameters: n, width, a_stride
//> array a, strides in bytes: a_stride, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i, j], line 16: 0 <= i and i <= n - 1 and 0 <= j and i - width <= j and j <= i + width - 1 and j <= n - 1
//>   write a[i][j]
//>
//> // bounds.c:20 in variable_step
//> parameters: p0, step
//> assume, for line 20: step * i0 does not wrap
//> array a, strides in bytes: 4 * step, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i0], line 20: 0 <= i0 and i0 <= p0 - 1
//>   write a[i0][0]
//>
//> // bounds.c:25 in reverse
//> parameters: (n/2), n
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 27: 2 * (n/2) <= n and 0 <= i and i <= (n/2) - 1
//>   read a[i]
//>   read a[n - i - 1]
//>   write a[i]
//>   write a[n - i - 1]
//>
//> // bounds.c:32 in may_never_end
//> parameters: last
//> assume, for line 32: 0 <= last
//> assume, for line 32: i0 + 1 does not wrap
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 32: 0 <= i and i <= last
//>   write a[i]
//> bounds.c:36:5: remark: loop stays on the host: its number of iterations is not known when it starts (line 36) [-Rpass-missed=offload]
