// C = alpha A B + beta C, with flat pointers, size_t counters and a scalar accumulator.
// class: product
// tiny: 133 70 21
// small: 300 290 130
// medium: 800 800 800
// full: 4096 4096 4096
// full: 3001 3001 3001
// tiles: 32x32x32/2x2 64x64x16/4x4 64x64x32/4x4 64x128x16/4x8
// tiles: 128x64x8/8x4 128x64x16/8x4 128x128x8/8x8 128x128x16/8x8
#include "bench.h"

void multiply(size_t m, size_t n, size_t k, double alpha, const double *a, const double *b, double beta, double *c) {
    for (size_t i = 0; i < m; i++) {
        for (size_t j = 0; j < n; j++) {
            double sum = 0;
            for (size_t p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = alpha * sum + beta * c[i * n + j];
        }
    }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "ROWS COLUMNS DEPTH");
    size_t m = size[0], n = size[1], k = size[2];
    double *a = random_array(F64, m * k, -1, 1);
    double *b = random_array(F64, k * n, -1, 1);
    double *c = random_array(F64, m * n, -1, 1);
    MEASURE(multiply, m, n, k, 1.25, a, b, 0.75, c);
    report_work(2.0 * m * n * k, 8.0 * (m * k + k * n + 2 * m * n));
    report_result("c", F64, c, m * n);
}
