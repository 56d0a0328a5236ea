#include "baseline.h"

#ifndef __CUDACC__
double atomicAdd(double *, double);
#endif

// A grid-stride loop, and an atomic addition for each warp.
KERNEL dot(int n, const double *x, const double *y, double *result) {
    double sum = 0;
    for (int i = thread_x(); i < n; i += gridDim.x * blockDim.x) sum += x[i] * y[i];
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(result, sum);
}

extern "C" void baseline(int n, const double *host_x, const double *host_y, double *host_result) {
    const int most_threads = 1 << 18;
    *host_result = 0;
    auto x = input(host_x, n), y = input(host_y, n), result = updated(host_result, 1);
    DeviceTimer timer;
    LAUNCH(dot, threads(n < most_threads ? n : most_threads), n, x, y, result);
}
