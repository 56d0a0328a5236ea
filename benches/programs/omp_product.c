// C = alpha A B + beta C, written naively under collapse(2).
// class: openmp
// flags: -fopenmp
// passes: schedule-target
// tiny: 133 70 21
// small: 300 290 130
// medium: 800 800 800
// full: 4096 4096 4096
#include "bench.h"

void multiply(size_t m, size_t n, size_t k, double alpha, const double *a, const double *b, double beta, double *c) {
#pragma omp target teams distribute parallel for collapse(2) map(to: a[:m * k], b[:k * n]) map(c[:m * n])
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
