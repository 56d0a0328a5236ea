// A naive product under collapse(2) gets tiles. Untiled, the first alone loads more than 7,000,000 bytes.
// flags: -fopenmp
// offloads: multiply, multiply_block
// remark: schedule-target
// max-global-load-bytes: 1200000
#include "../support.h"

void multiply(int m, int n, int k, const double *a, const double *b, double *c) {
#pragma omp target teams distribute parallel for collapse(2) map(to: a[:m * k], b[:k * n]) map(from: c[:m * n])
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
}

// Blocks of mapped matrices, whose starts and rows are aligned only to an element.
void multiply_block(int n, int stride, const float *a, const float *b, float *c) {
    int i, j, p;
#pragma omp target teams distribute private(j, p)
    for (i = 0; i < n; i++)
#pragma omp parallel for private(p)
        for (j = 0; j < n; j++)
            for (p = 0; p < n; p++) c[i * stride + j] += a[i * stride + p] * b[p * stride + j];
}

int main(void) {
    double *a = make_doubles(133 * 50), *b = make_doubles(50 * 141), *c = make_doubles(133 * 141);
    multiply(133, 141, 50, a, b, c);
    CHECKSUM(c, 133 * 141);

    float *x = make_floats(75 * 75), *y = make_floats(75 * 75), *z = make_floats(75 * 75);
#pragma omp target data map(to: x[:75 * 75], y[:75 * 75]) map(z[:75 * 75])
    multiply_block(67, 75, x + 1, y + 77, z + 3);
    CHECKSUM(z, 75 * 75);
}
