// A weighted mean of two streams, with pointers that walk up to an end pointer.
// class: memory
// tiny: 1000
// small: 500000
// medium: 8000000
// full: 33554432
#include "bench.h"

void blend(const double *first, const double *end, const double *second, double weight, double *out) {
    while (first != end) *out++ = weight * *first++ + (1 - weight) * *second++;
}

int main(int argc, char **argv) {
    size_t n = read_sizes(argc, argv, "LENGTH")[0];
    double *first = random_array(F64, n, -1, 1);
    double *second = random_array(F64, n, -1, 1);
    double *out = random_array(F64, n, -1, 1);
    MEASURE(blend, first, first + n, second, 0.3, out);
    report_work(3.0 * n, 24.0 * n);
    report_result("out", F64, out, n);
}
