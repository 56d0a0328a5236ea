// Matrices of row pointers get the kernels of plain ones: tiles for a product, time tiles for a stencil.
// offloads: multiply, heat, heat_swapped
// remark: contraction|shared-memory
// remark: time-tile
// max-launches: 8
// max-bytes-to-device: 90000
#include "../fences.h"

void multiply(int n, double **a, double **b, double **c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i][j] = 0;
            for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
        }
}

void heat(int steps, int n, double **u, double **v) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) u[i][j] = v[i][j];
    }
}

void heat_swapped(int steps, int n, double **u, double **v) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
        double **old = u;
        u = v, v = old;
    }
}

int main(void) {
    enum { N = 45 };
    double **a = make_rows(N, N, 0), **b = make_rows(N, N, 0), **c = make_rows(N, N, 0);
    multiply(N, a, b, c);
    checksum_rows("multiply", c, N, N, 0);
    heat(12, N, a, b);
    checksum_rows("heat", a, N, N, 0);
    heat_swapped(11, N, b, c);
    checksum_rows("heat_swapped", b, N, N, 0);
    checksum_rows("heat_swapped", c, N, N, 0);
}
