#include "baseline.h"

KERNEL saxpy(int n, float a, const float *x, float *y) {
    int i = thread_x();
    if (i < n) y[i] += a * x[i];
}

extern "C" void baseline(int n, float a, const float *host_x, float *host_y) {
    auto x = input(host_x, n), y = updated(host_y, n);
    DeviceTimer timer;
    LAUNCH(saxpy, threads(n), n, a, x, y);
}
