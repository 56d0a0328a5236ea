#include "baseline.h"

KERNEL multiply(int m, int n, int k, double alpha, const double *a, const double *b, double beta, double *c) {
    int j = thread_x(), i = thread_y();
    if (i >= m || j >= n) return;
    double sum = 0;
    for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
    c[i * n + j] = alpha * sum + beta * c[i * n + j];
}

extern "C" void baseline(size_t m, size_t n, size_t k, double alpha, const double *host_a, const double *host_b,
                         double beta, double *host_c) {
    auto a = input(host_a, m * k), b = input(host_b, k * n), c = updated(host_c, m * n);
    DeviceTimer timer;
#ifdef WITH_CUBLAS
    CUBLAS(cublasDgemm, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &alpha, b, n, a, k, &beta, c, n);
#else
    LAUNCH(multiply, threads(n, m), m, n, k, alpha, a, b, beta, c);
#endif
}
