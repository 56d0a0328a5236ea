// y += A^T x, as a multiple of each row added to y, with a row pointer that advances.
// class: memory
// tiny: 45 300
// small: 900 1000
// medium: 4096 4096
// full: 8192 8192
#include "bench.h"

void apply_transposed(long rows, long columns, const double *restrict a, const double *restrict x, double *restrict y) {
    const double *row = a;
    for (long i = 0; i < rows; i++, row += columns) {
        const double weight = x[i];
        for (long j = 0; j < columns; j++) y[j] += weight * row[j];
    }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "ROWS COLUMNS");
    long rows = size[0], columns = size[1];
    double *a = random_array(F64, rows * columns, -1, 1);
    double *x = random_array(F64, rows, -1, 1);
    double *y = random_array(F64, columns, -1, 1);
    MEASURE(apply_transposed, rows, columns, a, x, y);
    report_work(2.0 * rows * columns, 8.0 * (rows * columns + rows + 2 * columns));
    report_result("y", F64, y, columns);
}
