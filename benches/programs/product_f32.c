// C = A B, with variable-length arrays and the loops in the order that suits a CPU's cache.
// class: product
// tiny: 133 131 21
// small: 300 290 130
// medium: 1800 1800 1800
// full: 4096 4096 4096
// full: 3001 3001 3001
// tiles: 64x64x16/4x4 64x64x16/8x8 64x128x16/4x8 128x64x16/8x4
// tiles: 128x64x16/8x8 128x128x8/8x8 128x128x16/8x8 128x128x32/8x8
#include "bench.h"

void multiply(int m, int n, int k, const float a[m][k], const float b[k][n], float c[m][n]) {
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++) c[i][j] = 0;
        for (int p = 0; p < k; p++)
            for (int j = 0; j < n; j++) c[i][j] += a[i][p] * b[p][j];
    }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "ROWS COLUMNS DEPTH");
    size_t m = size[0], n = size[1], k = size[2];
    void *a = random_array(F32, m * k, -1, 1);
    void *b = random_array(F32, k * n, -1, 1);
    void *c = random_array(F32, m * n, -1, 1);
    MEASURE(multiply, m, n, k, a, b, c);
    report_work(2.0 * m * n * k, 4.0 * (m * k + k * n + m * n));
    report_result("c", F32, c, m * n);
}
