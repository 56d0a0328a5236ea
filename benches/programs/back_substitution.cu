#include "baseline.h"

KERNEL divide_row(int n, int sides, int k, const double *u, double *x) {
    int s = thread_x();
    if (s < sides) x[k * sides + s] /= u[k * n + k];
}

KERNEL update_above(int n, int sides, int k, const double *u, double *x) {
    int s = thread_x(), i = thread_y();
    if (i < k && s < sides) x[i * sides + s] -= u[i * n + k] * x[k * sides + s];
}

extern "C" void baseline(int n, int sides, const double *host_u, double *host_x) {
    auto u = input(host_u, n * n), x = updated(host_x, n * sides);
    DeviceTimer timer;
#ifdef WITH_CUBLAS
    const double one = 1;
    CUBLAS(cublasDtrsm, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, sides, n, &one, u,
           n, x, sides);
#else
    for (int k = n - 1; k >= 0; k--) {
        LAUNCH(divide_row, threads(sides), n, sides, k, u, x);
        LAUNCH(update_above, threads(sides, k), n, sides, k, u, x);
    }
#endif
}
