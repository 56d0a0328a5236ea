// Mixes the bands of each pixel of a spectral image in place, through a local scratch array that all pixels share.
// class: product
// tiny: 5 7 37
// small: 16 20 96
// medium: 256 256 128
// full: 512 256 256
#include "bench.h"

void mix_bands(int height, int width, int bands, const double mixing[bands][bands],
               double image[height][width][bands]) {
    double mixed[bands];
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            for (int out = 0; out < bands; out++) {
                mixed[out] = 0;
                for (int in = 0; in < bands; in++) mixed[out] += image[y][x][in] * mixing[in][out];
            }
            for (int band = 0; band < bands; band++) image[y][x][band] = mixed[band];
        }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "HEIGHT WIDTH BANDS");
    size_t height = size[0], width = size[1], bands = size[2], count = height * width * bands;
    void *mixing = random_array(F64, bands * bands, -1, 1);
    void *image = random_array(F64, count, -1, 1);
    MEASURE(mix_bands, height, width, bands, mixing, image);
    report_work(2.0 * count * bands, 8.0 * (2 * count + bands * bands));
    report_result("image", F64, image, count);
}
