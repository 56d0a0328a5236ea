// Factorizations and triangular solves take their steps a block at a time, in whatever order their loops are written.
// One launch for each step and statement would be over 3,000.
// offloads: eliminate, cholesky, forward, backward
// max-launches: 240
// remark: block-solver
#include <math.h>
#include "../support.h"

void eliminate(int n, double *a) {
    for (int pivot = 0; pivot < n; pivot++)
        for (int row = pivot + 1; row < n; row++) {
            double factor = a[row * n + pivot] /= a[pivot * n + pivot];
            for (int column = pivot + 1; column < n; column++) a[row * n + column] -= factor * a[pivot * n + column];
        }
}

void cholesky(int n, const double a[n][n], double l[n][n]) {
    for (int j = 0; j < n; j++) {
        double square = a[j][j];
        for (int k = 0; k < j; k++) square -= l[j][k] * l[j][k];
        l[j][j] = sqrt(square);
        for (int i = j + 1; i < n; i++) {
            double rest = a[i][j];
            for (int k = 0; k < j; k++) rest -= l[i][k] * l[j][k];
            l[i][j] = rest / l[j][j];
        }
    }
}

void forward(int n, const double l[n][n], double *x) {
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < i; k++) x[i] -= l[i][k] * x[k];
        x[i] /= l[i][i];
    }
}

void backward(int n, int sides, const double u[n][n], double x[n][sides]) {
    for (int k = n - 1; k >= 0; k--) {
        for (int s = 0; s < sides; s++) x[k][s] /= u[k][k];
        for (int i = 0; i < k; i++)
            for (int s = 0; s < sides; s++) x[i][s] -= u[i][k] * x[k][s];
    }
}

int main(void) {
    static const int sizes[] = {0, 1, 2, 31, 32, 33, 64, 65, 101};
    for (int s = 0; s < 9; s++) {
        int n = sizes[s];
        double *a = make_doubles(n * n), *l = make_doubles(n * n), *x = make_doubles(n), *many = make_doubles(n * 35);
        for (int i = 0; i < n; i++) a[i * n + i] += 2 * n;
        cholesky(n, (void *)a, (void *)l);
        forward(n, (void *)l, x);
        eliminate(n, a);
        backward(n, 35, (void *)a, (void *)many);
        CHECKSUM(a, n * n);
        CHECKSUM(l, n * n);
        CHECKSUM(x, n);
        CHECKSUM(many, n * 35);
    }
}
