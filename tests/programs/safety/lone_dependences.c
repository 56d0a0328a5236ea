// In each nest, one kind of dependence is all that keeps the outer loop in order.
// offloads: write_after_read, write_after_write, after_conditional_write
#include "../support.h"

void write_after_read(int m, int n, int a[m][n]) {
    for (int r = 0; r < m - 1; r++)
        for (int c = 0; c < n; c++) a[r][c] = a[r + 1][c] * 3;
}

void write_after_write(int m, int n, const int a[m][n], int *out) {
    for (int r = 0; r < m; r++)
        for (int c = 0; c < n; c++) out[r + c] = a[r][c];
}

void after_conditional_write(int m, int n, const int a[m][n], int *last) {
    for (int r = 0; r < m; r++)
        for (int c = 0; c < n; c++)
            if (a[r][c] % 5 == 0) last[c] = r;
}

int main(void) {
    enum { M = 20, N = 100 };
    int(*a)[N] = make_ints(M * N, 1000), *out = make_ints(M + N, 9), *last = make_ints(N, 9);
    write_after_read(M, N, a);
    write_after_write(M, N, a, out);
    after_conditional_write(M, N, a, last);
    CHECKSUM(a, M), CHECKSUM(out, M + N), CHECKSUM(last, N);
}
