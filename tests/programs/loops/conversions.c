// Conversions, division and square roots round as on the host; subnormals, infinities and signed zeros survive.
// offloads: convert, edges
#include <math.h>
#include "../support.h"

void convert(int n, const double *x, const unsigned long *big, float *single, int *whole, double *back) {
    for (int i = 0; i < n; i++) {
        single[i] = (float)x[i] / 3 + (float)big[i] * 0x1p-60f + sqrtf((float)i);
        whole[i] = (int)(x[i] * -1000) + (int)(unsigned char)(x[i] * 100);
        back[i] = (double)big[i] / sqrt(x[i]) + single[i] + (double)(unsigned)(x[i] * 2e9);
    }
}

void edges(int n, const float *x, float *tiny, double *huge) {
    for (int i = 0; i < n; i++) {
        tiny[i] = i % 5 ? x[i] * 1e-38f * 0.001f : -(x[i] - x[i]);
        huge[i] = x[i] * 1e308 * (i % 2 ? 1 : -1);
    }
}

int main(void) {
    double *x = make_doubles(500), *back = make_doubles(500), *huge = make_doubles(500);
    unsigned long *big = make_bytes(4000);
    float *single = make_floats(500), *y = make_floats(500), *tiny = make_floats(500);
    int *whole = make_ints(500, 9);
    convert(500, x, big, single, whole, back);
    edges(500, y, tiny, huge);
    CHECKSUM(single, 500), CHECKSUM(whole, 500), CHECKSUM(back, 500), CHECKSUM(tiny, 500), CHECKSUM(huge, 500);
}
