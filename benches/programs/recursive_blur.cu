#include "baseline.h"
#include "recursive_blur.h"

static __device__ void smooth_line(float *line, int length, int stride, float gain) {
    float level = line[0];
    for (int i = 1; i < length; i++) line[i * stride] = level += gain * (line[i * stride] - level);
    for (int i = length - 2; i >= 0; i--) line[i * stride] = level += gain * (line[i * stride] - level);
}

KERNEL smooth_rows(int height, int width, float gain, float *pixels) {
    if (thread_x() < height) smooth_line(pixels + thread_x() * width, width, 1, gain);
}

KERNEL smooth_columns(int height, int width, float gain, float *pixels) {
    if (thread_x() < width) smooth_line(pixels + thread_x(), height, width, gain);
}

extern "C" void baseline(image *host, float gain) {
    auto pixels = updated(host->pixels, host->height * host->width);
    DeviceTimer timer;
    LAUNCH(smooth_rows, long_threads(host->height), host->height, host->width, gain, pixels);
    LAUNCH(smooth_columns, long_threads(host->width), host->height, host->width, gain, pixels);
}
