#include "baseline.h"

KERNEL apply_transposed(int rows, int columns, const double *a, const double *x, double *y) {
    int j = thread_x();
    if (j >= columns) return;
    double sum = y[j];
    for (int i = 0; i < rows; i++) sum += x[i] * a[i * columns + j];
    y[j] = sum;
}

extern "C" void baseline(long rows, long columns, const double *host_a, const double *host_x, double *host_y) {
    auto a = input(host_a, rows * columns), x = input(host_x, rows), y = updated(host_y, columns);
    DeviceTimer timer;
#ifdef WITH_CUBLAS
    const double one = 1;
    CUBLAS(cublasDgemv, CUBLAS_OP_N, columns, rows, &one, a, columns, x, 1, &one, y, 1);
#else
    LAUNCH(apply_transposed, long_threads(columns), rows, columns, a, x, y);
#endif
}
