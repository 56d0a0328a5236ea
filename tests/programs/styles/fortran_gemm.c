// A product translated from Fortran: column-major, one-based, with every argument behind a pointer.
// offloads: dgemm_
// max-launches: 1
// max-global-load-bytes: 2600000
#include "../support.h"

void dgemm_(const int *m, const int *n, const int *k, const double *alpha, const double *a, const int *lda,
            const double *b, const int *ldb, const double *beta, double *c, const int *ldc) {
    int a_dim = *lda, b_dim = *ldb, c_dim = *ldc, i, j, l;
    double temp;
    a -= 1 + a_dim, b -= 1 + b_dim, c -= 1 + c_dim;
    for (j = 1; j <= *n; ++j) {
        for (i = 1; i <= *m; ++i) c[i + j * c_dim] = *beta * c[i + j * c_dim];
        for (l = 1; l <= *k; ++l) {
            temp = *alpha * b[l + j * b_dim];
            for (i = 1; i <= *m; ++i) c[i + j * c_dim] += temp * a[i + l * a_dim];
        }
    }
}

int main(void) {
    int m = 190, n = 170, k = 90, ld = 200;
    double alpha = 0.7, beta = 1.3, *a = make_doubles(ld * k), *b = make_doubles(ld * n), *c = make_doubles(ld * n);
    dgemm_(&m, &n, &k, &alpha, a, &ld, b, &ld, &beta, c, &ld);
    CHECKSUM(c, ld * n);
}
