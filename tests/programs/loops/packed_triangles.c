// Positions in a packed triangle advance by a different amount in each iteration.
// offloads: upper_product, lower_product, diagonal_backwards
#include <stdio.h>

enum { N = 70 };

int upper_product(int n, const double *r, const double *x, double *y) {
    int l = 0;
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = i; j < n; j++) sum += r[l++] * x[j];
        y[i] = sum;
    }
    return l;
}

int lower_product(int n, const double *r, const double *x, double *y) {
    int l = 1;
    for (int i = 1; i <= n; ++i) {
        double sum = 0;
        for (int j = 1; j <= i; ++j, ++l) sum += r[l - 1] * x[j - 1];
        y[i - 1] += sum;
    }
    return l;
}

long diagonal_backwards(long n, const double *r, double *y) {
    long l = n * (n + 1) / 2;
    for (long k = n - 1; k >= 0; k--) {
        l -= n - k;
        y[k] += r[l];
    }
    return l;
}

int main(void) {
    static double r[N * (N + 1) / 2], x[N], y[N];
    for (int i = 0; i < N * (N + 1) / 2; i++) r[i] = i % 13 + 0.1;
    for (int i = 0; i < N; i++) x[i] = i - 20;
    for (int n = 0; n <= N; n += 35) {
        printf("%d\n", upper_product(n, r, x, y));
        printf("%d\n", lower_product(n, r, x, y));
        printf("%ld\n", diagonal_backwards(n, r, y));
    }
    for (int i = 0; i < N; i++) printf("%a\n", y[i]);
}
