// Exponential smoothing of an image in place: there and back along each row, then each column, with one strided helper.
// class: sweep
// tiny: 70 90
// small: 300 400
// medium: 3000 3000
// full: 8000 8000
#include "bench.h"
#include "recursive_blur.h"

static void smooth_line(float *line, int length, int stride, float gain) {
    float level = line[0];
    for (int i = 1; i < length; i++) line[i * stride] = level += gain * (line[i * stride] - level);
    for (int i = length - 2; i >= 0; i--) line[i * stride] = level += gain * (line[i * stride] - level);
}

void blur(struct image *image, float gain) {
    for (int y = 0; y < image->height; y++) smooth_line(image->pixels + y * image->width, image->width, 1, gain);
    for (int x = 0; x < image->width; x++) smooth_line(image->pixels + x, image->height, image->width, gain);
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "HEIGHT WIDTH");
    size_t count = (size_t)size[0] * size[1];
    struct image image = {.pixels = random_array(F32, count, -1, 1), .height = size[0], .width = size[1]};
    MEASURE(blur, &image, 0.4f);
    report_work(12.0 * count, 32.0 * count);
    report_result("pixels", F32, image.pixels, count);
}
