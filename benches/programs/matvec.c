// y = A x, as a dot product of each row in a helper that walks pointers.
// class: memory
// tiny: 300 45
// small: 1000 900
// medium: 4096 4096
// full: 8192 8192
#include "bench.h"

static double dot(const double *u, const double *v, size_t length) {
    double sum = 0;
    while (length--) sum += *u++ * *v++;
    return sum;
}

void apply(size_t rows, size_t columns, const double *a, const double *x, double *y) {
    for (size_t i = 0; i < rows; i++) y[i] = dot(a + i * columns, x, columns);
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "ROWS COLUMNS");
    size_t rows = size[0], columns = size[1];
    double *a = random_array(F64, rows * columns, -1, 1);
    double *x = random_array(F64, columns, -1, 1);
    double *y = random_array(F64, rows, -1, 1);
    MEASURE(apply, rows, columns, a, x, y);
    report_work(2.0 * rows * columns, 8.0 * (rows * columns + rows + columns));
    report_result("y", F64, y, rows);
}
