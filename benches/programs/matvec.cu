#include "baseline.h"

// A warp for each row, so that loads coalesce. This reorders the sum.
KERNEL apply(int rows, int columns, const double *a, const double *x, double *y) {
    int lane = threadIdx.x, i = thread_y();
    if (i >= rows) return;
    double sum = 0;
    for (int j = lane; j < columns; j += 32) sum += a[i * columns + j] * x[j];
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (lane == 0) y[i] = sum;
}

extern "C" void baseline(size_t rows, size_t columns, const double *host_a, const double *host_x, double *host_y) {
    auto a = input(host_a, rows * columns), x = input(host_x, columns), y = output(host_y, rows);
    DeviceTimer timer;
#ifdef WITH_CUBLAS
    const double one = 1, zero = 0;
    CUBLAS(cublasDgemv, CUBLAS_OP_T, columns, rows, &one, a, columns, x, 1, &zero, y, 1);
#else
    LAUNCH(apply, threads(32, rows), rows, columns, a, x, y);
#endif
}
