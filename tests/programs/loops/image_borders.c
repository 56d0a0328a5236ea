// Neighbourhoods that are clamped or skipped at the border. The image ends at a page that cannot be read.
// offloads: blur_clamped, blur_inside, to_grey
#include "../support.h"

void blur_clamped(int width, int height, const float *in, float *out) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            float sum = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) {
                    int row = y + dy, column = x + dx;
                    if (row < 0) row = 0;
                    if (row >= height) row = height - 1;
                    column = column < 0 ? 0 : column >= width ? width - 1 : column;
                    sum += in[row * width + column];
                }
            out[y * width + x] = sum / 9;
        }
}

void blur_inside(int width, int height, const float *in, float *out) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++) {
                    if (y + dy < 0 || y + dy >= height || x + dx < 0 || x + dx >= width) continue;
                    out[y * width + x] += in[(y + dy) * width + x + dx];
                }
}

void to_grey(int width, int height, const unsigned char *rgb, unsigned char *grey) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const unsigned char *pixel = rgb + 3 * (y * width + x);
            grey[y * width + x] = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8;
        }
}

int main(void) {
    float *in = before_guard_page(make_floats(2000), 8000, PROT_READ), *out = make_floats(2000);
    blur_clamped(50, 40, in, out);
    blur_inside(50, 40, in, out);
    unsigned char *rgb = before_guard_page(make_bytes(6000), 6000, PROT_READ), *grey = make_bytes(2000);
    to_grey(50, 40, rgb, grey);
    CHECKSUM(out, 2000), CHECKSUM(grey, 2000);
}
