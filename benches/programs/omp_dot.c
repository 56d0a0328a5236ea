// A dot product with a reduction clause, which lets the sum be reordered.
// class: openmp
// flags: -fopenmp
// math: inexact
// passes: spmd barrier-elim
// tiny: 1000
// small: 500000
// medium: 8000000
// full: 67108864
#include "bench.h"

void dot(int n, const double *x, const double *y, double *result) {
    double sum = 0;
#pragma omp target teams distribute parallel for map(to: x[:n], y[:n]) reduction(+: sum)
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    *result = sum;
}

int main(int argc, char **argv) {
    size_t n = read_sizes(argc, argv, "LENGTH")[0];
    double *x = random_array(F64, n, 0, 1);
    double *y = random_array(F64, n, 0, 1);
    double result = 0;
    MEASURE(dot, n, x, y, &result);
    report_work(2.0 * n, 16.0 * n);
    report_result("dot", F64, &result, 1);
}
