#include "baseline.h"

KERNEL add_gram(int n, int k, const double *a, double *g) {
    int j = thread_x(), i = thread_y();
    if (i >= n || j > i) return;
    double sum = g[i * n + j];
    for (int p = 0; p < k; p++) sum += a[i * k + p] * a[j * k + p];
    g[i * n + j] = sum;
}

extern "C" void baseline(int n, int k, const double *host_a, double *host_g) {
    auto a = input(host_a, n * k), g = updated(host_g, n * n);
    DeviceTimer timer;
#ifdef WITH_CUBLAS
    const double one = 1;
    CUBLAS(cublasDsyrk, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, n, k, &one, a, k, &one, g, n);
#else
    LAUNCH(add_gram, threads(n, n), n, k, a, g);
#endif
}
