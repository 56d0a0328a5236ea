// y += a x, as one combined construct.
// class: openmp
// flags: -fopenmp
// passes: spmd barrier-elim
// tiny: 1000
// small: 500000
// medium: 16000000
// full: 134217728
#include "bench.h"

void saxpy(int n, float a, const float *x, float *y) {
#pragma omp target teams distribute parallel for map(to: x[:n]) map(y[:n])
    for (int i = 0; i < n; i++) y[i] += a * x[i];
}

int main(int argc, char **argv) {
    size_t n = read_sizes(argc, argv, "LENGTH")[0];
    float *x = random_array(F32, n, -1, 1);
    float *y = random_array(F32, n, -1, 1);
    MEASURE(saxpy, n, 0.3f, x, y);
    report_work(2.0 * n, 12.0 * n);
    report_result("y", F32, y, n);
}
