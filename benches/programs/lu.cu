#include "baseline.h"

KERNEL scale_column(int n, int pivot, double *a) {
    int row = pivot + 1 + thread_x();
    if (row < n) a[row * n + pivot] /= a[pivot * n + pivot];
}

KERNEL update_rest(int n, int pivot, double *a) {
    int column = pivot + 1 + thread_x(), row = pivot + 1 + thread_y();
    if (row < n && column < n) a[row * n + column] -= a[row * n + pivot] * a[pivot * n + column];
}

extern "C" void baseline(int n, double *host_a) {
    auto a = updated(host_a, n * n);
    DeviceTimer timer;
    for (int pivot = 0; pivot < n - 1; pivot++) {
        int rest = n - 1 - pivot;
        LAUNCH(scale_column, threads(rest), n, pivot, a);
        LAUNCH(update_rest, threads(rest, rest), n, pivot, a);
    }
}
