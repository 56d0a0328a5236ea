#include "baseline.h"

KERNEL multiply(int m, int n, int k, const float *a, const float *b, float *c) {
    int j = thread_x(), i = thread_y();
    if (i >= m || j >= n) return;
    float sum = 0;
    for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
    c[i * n + j] = sum;
}

extern "C" void baseline(int m, int n, int k, const float *host_a, const float *host_b, float *host_c) {
    auto a = input(host_a, m * k), b = input(host_b, k * n), c = output(host_c, m * n);
    DeviceTimer timer;
#ifdef WITH_CUBLAS
    const float one = 1, zero = 0;
    CUBLAS(cublasSgemm, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n);
#else
    LAUNCH(multiply, threads(n, m), m, n, k, a, b, c);
#endif
}
