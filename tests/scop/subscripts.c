void by_constants(int n, const float *a, float *b) {
    for (int i = 0; i < n; i++) b[i] = a[i / 2] + a[i % 3] + a[i ^ 1];
}

void periodic(int n, const float *a, float *b) {
    for (int i = 0; i < n; i++) b[i] = a[(i + 1) % n];
}

// Nothing ties `i` to `period`.
void any_remainder(int n, int period, const float *a, float *b) {
    for (int i = 0; i < n; i++) b[i] = a[i % period];
}

void squares(int n, const float *a, float *b) {
    for (int i = 0; i < n; i++) b[i] = a[i * i];
}

void indirect(int n, const int *at, const float *a, float *b) {
    for (int i = 0; i < n; i++) b[i] = a[at[i]];
}

void growing_step(int n, float *b) {
    for (int i = 0, k = 0; i < n; i++, k += i) b[k] = 0;
}

//> // subscripts.c:2 in by_constants
//> parameters: n
//> array a, strides in bytes: 4
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 2: 0 <= i and i <= n - 1
//>   read a[i / 2]
//>   read a[i % 3]
//>   read a[i + 1 - 2 * mod(i, 2)]
//>   write b[i]
//>
//> // subscripts.c:6 in periodic
//> parameters: n
//> array a, strides in bytes: 4
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 6: 0 <= i and i <= n - 1
//>   read a[i <= n - 2 ? i + 1 : i <= 2 * n - 2 ? i + 1 - n : i + 1 - 2 * n]
//>   write b[i]
//>
//> // subscripts.c:11 in any_remainder
//> parameters: n, period
//> array a, strides in bytes: 4
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 11: 0 <= i and i <= n - 1
//>   may read a[?]
//>   write b[i]
//>
//> // subscripts.c:15 in squares
//> parameters: n
//> array a, strides in bytes: 4
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 15: 0 <= i and i <= n - 1
//>   may read a[?]
//>   write b[i]
//>
//> // subscripts.c:19 in indirect
//> parameters: n
//> array at, strides in bytes: 4
//> array a, strides in bytes: 4
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 19: 0 <= i and i <= n - 1
//>   read at[i]
//>   may read a[at[..]]
//>   write b[i]
//>
//> // subscripts.c:23 in growing_step
//> parameters: n
//> array b, strides in bytes: 4
//> assume: what is written of b overlaps neither itself nor anything else
//> statement S0[i], line 23: 0 <= i and i <= n - 1
//>   may write b[k]
