// Triangular, strided and descending loops, and bounds and subscripts with min, max, division and remainder.
// offloads: triangle, strided_down, band, halves
#include "../support.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

void triangle(int n, double a[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) a[i][j] = a[i][j] * 0.5 + (i - j);
}

void strided_down(int n, double a[n][n]) {
    for (int i = n - 1; i > 0; i -= 2)
        for (int j = 1; j < n; j += 3) a[i][j] += 1.0 / i;
}

void band(int n, int width, const double a[n][n], const double *x, double *y) {
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = MAX(0, i - width); j < MIN(n, i + width + 1); j++) sum += a[i][j] * x[j];
        y[i] = sum;
    }
}

void halves(int n, const double *x, double *y) {
    for (int i = 0; i < (n + 1) / 2; i++) y[i] += x[i / 2] - x[i % 8];
}

int main(void) {
    enum { N = 141 };
    double(*a)[N] = make_doubles(N * N), *x = make_doubles(N), *y = make_doubles(N);
    triangle(N, a);
    strided_down(N, a);
    CHECKSUM(a, N);
    band(N, 6, a, x, y);
    halves(N, x, y);
    CHECKSUM(y, N);
}
