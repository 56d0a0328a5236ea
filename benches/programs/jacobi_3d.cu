#include "baseline.h"

#include <utility>

KERNEL iterate(int n, const double *source, const double *u, double *next) {
    int i = thread_x(), j = thread_y(), k = blockIdx.z + 1, here = (k * n + j) * n + i;
    if (i < 1 || i > n - 2 || j < 1 || j > n - 2) return;
    next[here] =
        (u[here - n * n] + u[here + n * n] + u[here - n] + u[here + n] + u[here - 1] + u[here + 1] - source[here]) *
        (1.0 / 6);
}

// Swaps two copies of the field in place of the copy loop, and so leaves the C program's scratch array alone.
extern "C" void baseline(int n, int steps, const double *host_source, double *host_u, double *) {
    size_t count = (size_t)n * n * n;
    auto source = input(host_source, count), last = updated(host_u, count), other = input(host_u, count);
    double *u = steps % 2 ? other : last, *next = steps % 2 ? last : other;
    DeviceTimer timer;
    for (int step = 0; step < steps; step++) {
        LAUNCH(iterate, threads(n, n, n < 2 ? 0 : n - 2), n, source, u, next);
        std::swap(u, next);
    }
}
