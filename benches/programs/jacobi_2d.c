// Five-point Jacobi relaxation, with one sweep as a helper that is called in both directions.
// class: stencil
// tiny: 45 70 2
// small: 200 260 8
// medium: 2000 2000 100
// full: 6144 6144 100
#include "bench.h"

static void sweep(size_t height, size_t width, const double *in, double *out) {
    for (size_t y = 1; y + 1 < height; y++)
        for (size_t x = 1; x + 1 < width; x++) {
            size_t here = y * width + x;
            out[here] = 0.2 * (in[here - width] + in[here - 1] + in[here] + in[here + 1] + in[here + width]);
        }
}

void relax(size_t height, size_t width, int pairs, double *even, double *odd) {
    for (int pair = 0; pair < pairs; pair++) {
        sweep(height, width, even, odd);
        sweep(height, width, odd, even);
    }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "HEIGHT WIDTH PAIRS_OF_STEPS");
    size_t count = (size_t)size[0] * size[1];
    double *even = random_array(F64, count, -1, 1);
    double *odd = random_array(F64, count, -1, 1);
    MEASURE(relax, size[0], size[1], size[2], even, odd);
    report_work(10.0 * count * size[2], 32.0 * count * size[2]);
    report_result("even", F64, even, count);
    report_result("odd", F64, odd, count);
}
