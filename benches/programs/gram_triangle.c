// Adds A A^T to the lower triangle of G, accumulating in memory.
// class: product
// tiny: 140 19
// small: 400 100
// medium: 1200 1200
// full: 4096 2048
#include "bench.h"

void add_gram(int n, int k, const double a[n][k], double g[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int p = 0; p < k; p++) g[i][j] += a[i][p] * a[j][p];
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "VECTORS LENGTH");
    size_t n = size[0], k = size[1];
    void *a = random_array(F64, n * k, -1, 1);
    void *g = random_array(F64, n * n, -1, 1);
    MEASURE(add_gram, n, k, a, g);
    report_work(1.0 * n * (n + 1) * k, 8.0 * n * (k + n + 1));
    report_result("g", F64, g, n * n);
}
