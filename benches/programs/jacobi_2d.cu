#include "baseline.h"

KERNEL sweep(int height, int width, const double *in, double *out) {
    int x = thread_x(), y = thread_y(), here = y * width + x;
    if (y < 1 || y >= height - 1 || x < 1 || x >= width - 1) return;
    out[here] = 0.2 * (in[here - width] + in[here - 1] + in[here] + in[here + 1] + in[here + width]);
}

extern "C" void baseline(size_t height, size_t width, int pairs, double *host_even, double *host_odd) {
    auto even = updated(host_even, height * width), odd = updated(host_odd, height * width);
    DeviceTimer timer;
    for (int pair = 0; pair < pairs; pair++) {
        LAUNCH(sweep, threads(width, height), height, width, even, odd);
        LAUNCH(sweep, threads(width, height), height, width, odd, even);
    }
}
