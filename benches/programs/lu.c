// LU factorization in place by Gaussian elimination without pivoting, with an indexing macro.
// class: solver
// tiny: 45
// small: 200
// medium: 1800
// full: 4096
#include "bench.h"

#define A(row, column) a[(row) * n + (column)]

void factorize(int n, double *a) {
    for (int pivot = 0; pivot < n - 1; pivot++)
        for (int row = pivot + 1; row < n; row++) {
            double factor = A(row, pivot) / A(pivot, pivot);
            A(row, pivot) = factor;
            for (int column = pivot + 1; column < n; column++) A(row, column) -= factor * A(pivot, column);
        }
}

int main(int argc, char **argv) {
    size_t n = read_sizes(argc, argv, "ORDER")[0];
    double *a = random_array(F64, n * n, -1, 1);
    strengthen_diagonal(a, n);
    MEASURE(factorize, n, a);
    report_work(2.0 / 3 * n * n * n, 16.0 / 3 * n * n * n);
    report_result("a", F64, a, n * n);
}
