// Five-point Jacobi relaxation: a target region for each sweep, inside one data region.
// class: openmp
// flags: -fopenmp
// passes: schedule-target
// tiny: 45 70 2
// small: 200 260 8
// medium: 2000 2000 100
// full: 6144 6144 100
#include "bench.h"

static void sweep(int height, int width, const double *in, double *out) {
#pragma omp target teams distribute parallel for collapse(2)
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            int here = y * width + x;
            out[here] = 0.2 * (in[here - width] + in[here - 1] + in[here] + in[here + 1] + in[here + width]);
        }
}

void relax(size_t height, size_t width, int pairs, double *even, double *odd) {
#pragma omp target data map(even[:height * width], odd[:height * width])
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
