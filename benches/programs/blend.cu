#include "baseline.h"

KERNEL blend(int n, const double *first, const double *second, double weight, double *out) {
    int i = thread_x();
    if (i < n) out[i] = weight * first[i] + (1 - weight) * second[i];
}

extern "C" void baseline(const double *host_first, const double *end, const double *host_second, double weight,
                         double *host_out) {
    size_t n = end - host_first;
    auto first = input(host_first, n), second = input(host_second, n), out = output(host_out, n);
    DeviceTimer timer;
    LAUNCH(blend, threads(n), n, first, second, weight, out);
}
