// Only the last write of each matters.
float read_afterwards(int n, float *a) {
    int i;
    float last = 0;
    for (i = 0; i < n; i += 2) a[i] = last = a[i] * 2;
    return last + i;
}

void private_sum(int n, int m, const float a[n][m], float *sums) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < m; j++) sum += a[i][j];
        sums[i] = sum;
    }
}

float carried(int n, const float *a) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += a[i];
    return sum;
}

//> // scalars.c:5 in read_afterwards
//> parameters: n
//> array last, strides in bytes: 4
//> assume: what is written of last overlaps neither itself nor anything else
//> array a, strides in bytes: 8, 4
//> assume: what is written of a overlaps neither itself nor anything else
//> array i, strides in bytes: 4
//> assume: what is written of i overlaps neither itself nor anything else
//> statement S0[], line 5: n <= 0
//>   write last[2]
//> statement S1[i'], line 5: 0 <= i' and 2 * i' <= n - 1
//>   where i = 2 * i'
//>   read a[i'][0]
//>   write a[i'][0]
//>   write last[2] if n - 2 <= 2 * i'
//> statement S2[], line 5: true
//>   write i[0]
//>
//> // scalars.c:10 in private_sum
//> parameters: n, m, a_stride
//> local sum, declared at loop depth 1
//> array a, strides in bytes: a_stride, 4
//> array sums, strides in bytes: 4
//> assume: what is written of sums overlaps neither itself nor anything else
//> statement S0[i], line 12: 0 <= i and i <= n - 1
//>   write sum[i][0]
//> statement S1[i, j], line 12: 0 <= i and i <= n - 1 and 0 <= j and j <= m - 1
//>   read sum[i][0]
//>   read a[i][j]
//>   write sum[i][0]
//> statement S2[i], line 13: 0 <= i and i <= n - 1
//>   read sum[i][0]
//>   write sums[i]
//> scalars.c:19:5: remark: loop stays on the host: each iteration must wait for an earlier one: in both, line 19 accesses the same `sum`; the floating-point reduction into `sum` keeps the source's order, and would run in parallel with -fassociative-math or -ffast-math (line 19) [-Rpass-missed=offload]
