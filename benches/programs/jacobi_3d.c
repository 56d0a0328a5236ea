// Seven-point Jacobi iteration for Poisson's equation, copying the new values back after each step.
// class: stencil
// tiny: 19 2
// small: 66 3
// medium: 160 40
// full: 320 40
#include "bench.h"

void iterate(int n, int steps, const double source[n][n][n], double u[n][n][n], double next[n][n][n]) {
    int i, j, k;
    for (int step = 0; step < steps; step++) {
        for (k = 1; k <= n - 2; k++)
            for (j = 1; j <= n - 2; j++)
                for (i = 1; i <= n - 2; i++)
                    next[k][j][i] = (u[k - 1][j][i] + u[k + 1][j][i] + u[k][j - 1][i] + u[k][j + 1][i] +
                                     u[k][j][i - 1] + u[k][j][i + 1] - source[k][j][i]) *
                                    (1.0 / 6);
        for (k = 1; k <= n - 2; k++)
            for (j = 1; j <= n - 2; j++)
                for (i = 1; i <= n - 2; i++) u[k][j][i] = next[k][j][i];
    }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "SIDE STEPS");
    size_t n = size[0], count = n * n * n;
    void *source = random_array(F64, count, -1, 1);
    void *u = random_array(F64, count, -1, 1);
    void *next = random_array(F64, count, -1, 1);
    MEASURE(iterate, n, size[1], source, u, next);
    report_work(7.0 * count * size[1], 24.0 * count * size[1]);
    report_result("u", F64, u, count);
}
