#include "baseline.h"

// A warp's threads take neighbouring outputs of one pixel. The result goes to a second image, not to scratch.
KERNEL mix_bands(int pixels, int bands, const double *mixing, const double *image, double *mixed) {
    int out = thread_x(), pixel = thread_y();
    if (pixel >= pixels || out >= bands) return;
    double sum = 0;
    for (int in = 0; in < bands; in++) sum += image[pixel * bands + in] * mixing[in * bands + out];
    mixed[pixel * bands + out] = sum;
}

extern "C" void baseline(int height, int width, int bands, const double *host_mixing, double *host_image) {
    int pixels = height * width;
    auto mixing = input(host_mixing, bands * bands), image = input(host_image, pixels * bands);
    auto mixed = output(host_image, pixels * bands);
    DeviceTimer timer;
#ifdef WITH_CUBLAS
    const double one = 1, zero = 0;
    CUBLAS(cublasDgemm, CUBLAS_OP_N, CUBLAS_OP_N, bands, pixels, bands, &one, mixing, bands, image, bands, &zero, mixed,
           bands);
#else
    LAUNCH(mix_bands, threads(bands, pixels), pixels, bands, mixing, image, mixed);
#endif
}
