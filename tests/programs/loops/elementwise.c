// One loop, at sizes around a block's edge. An array that is only written is not copied in.
// offloads: axpby
// min-offloaded: 4
// max-launches: 5
// max-bytes-to-device: 92400
// max-bytes-to-host: 46200
// remark: offload
#include "../support.h"

void axpby(int n, double a, const double *x, double b, const double *y, double *out) {
    for (int i = 0; i < n; i++) out[i] = a * x[i] + b * y[i];
}

int main(void) {
    double *x = make_doubles(5000), *y = make_doubles(5000), *out = make_doubles(5000);
    int sizes[] = {-3, 0, 1, 255, 256, 257, 5000};
    for (int k = 0; k < 7; k++) {
        axpby(sizes[k], 0.3 + k, x, -1.7, y, out);
        CHECKSUM(out, 5000);
    }
}
