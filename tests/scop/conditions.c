void on_counters(int n, int level, float *a) {
    for (int i = 0; i < n; i++)
        if (level >= 10 && i > 2) a[i] = 0;
}

void on_data(int n, const float *a, float *b) {
    for (int i = 0; i < n; i++)
        if (a[i] < 0) b[i] = a[i + 1];
}

void both_ends_at_once(int n, int shift, const float *a, float *b) {
    for (int i = 0; i < n; i++)
        if ((unsigned)(i - shift) < (unsigned)n) b[i] = a[i - shift];
}

void search_in_each_row(int n, int m, const float a[n][m], int *first) {
    for (int i = 0; i < n; i++) {
        int j = 0;
        while (j < m && a[i][j] >= 0) j++;
        first[i] = j;
    }
}

void left_early(int n, float *a) {
    for (int i = 0; i < n; i++) {
        if (a[i] < 0) break;
        a[i] = 0;
    }
}

//> // conditions.c:2 in on_counters
//> parameters: n, level
//> array a, strides in bytes: 4
//> assume: what is written of a overlaps neither itself nor anything else
//> statement S0[i], line 3: 10 <= level and 3 <= i and i <= n - 1
//>   write a[i]
//>
//> // conditions.c:7 in on_data
//> parameters: n
//> array a, strides in bytes: 4
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 8: 0 <= i and i <= n - 1
//>   read a[i]
//>   may read a[i + 1]
//>   may write b[i]
//>
//> // conditions.c:12 in both_ends_at_once
//> parameters: n, shift
//> array a, strides in bytes: 4
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 13: shift <= i and 0 <= i and i <= n - 1 and i <= n + shift - 1
//>   read a[i - shift]
//>   write b[i]
//>
//> // conditions.c:17 in search_in_each_row
//> parameters: n, m, a_stride
//> local break, declared at loop depth 1
//> local tmp, declared at loop depth 1
//> array a, strides in bytes: a_stride, 4
//> array first, strides in bytes: 4
//> assume: what is written of first overlaps neither itself nor anything else
//> statement S0[i], line 19: 0 <= i and i <= n - 1
//>   write break[i][0]
//> statement S1[i], line 19: 0 <= i and i <= n - 1
//>   write tmp[i][0]
//> statement S2[i, j], line 19: 0 <= i and i <= n - 1 and 0 <= j and j <= m - 1
//>   read break[i][0]
//>   read tmp[i][0]
//>   may read a[i][j]
//>   write break[i][0]
//>   write tmp[i][0]
//> statement S3[i], line 20: 0 <= i and i <= n - 1
//>   read break[i][0]
//>   read tmp[i][0]
//>   write first[i]
//> conditions.c:25:5: remark: loop stays on the host: its number of iterations is not known when it starts (line 25) [-Rpass-missed=offload]
