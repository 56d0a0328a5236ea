// Solves U X = B for many right-hand sides in place, from the last row up.
// class: solver
// tiny: 37 70
// small: 150 300
// medium: 2000 1000
// full: 4096 2048
#include "bench.h"

void solve_upper(int n, int sides, const double u[n][n], double x[n][sides]) {
    for (int i = n - 1; i >= 0; i--) {
        for (int k = n - 1; k > i; k--)
            for (int s = 0; s < sides; s++) x[i][s] -= u[i][k] * x[k][s];
        for (int s = 0; s < sides; s++) x[i][s] /= u[i][i];
    }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "ORDER SIDES");
    size_t n = size[0], sides = size[1];
    void *u = random_array(F64, n * n, -1, 1);
    void *x = random_array(F64, n * sides, -1, 1);
    strengthen_diagonal(u, n);
    MEASURE(solve_upper, n, sides, u, x);
    report_work(1.0 * n * n * sides, 8.0 * n * n * sides);
    report_result("x", F64, x, n * sides);
}
