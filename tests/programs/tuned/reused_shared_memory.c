// Barriers that only a few kernels need: after a sweep whose rows other threads have put back, and in a time tile
// whose exchange is too large to alternate between two halves of shared memory.
// offloads: scan_then_pick, smooth_volume
// remark: time-tile
#include "../support.h"

void scan_then_pick(int n, float a[n][n], float *picked) {
    for (int i = 0; i < n; i++) {
        for (int k = 1; k < n; k++) a[i][k] += a[i][k - 1];
        for (int k = 0; k < n; k += 7) picked[i] += a[i][k * k % n];
    }
}

#define SWEEP(to, from) \
    for (int i = 1; i < n - 1; i++) \
        for (int j = 1; j < n - 1; j++) \
            for (int k = 1; k < n - 1; k++) \
    to[i][j][k] = (from[i - 1][j][k] + from[i + 1][j][k] + from[i][j - 1][k] + from[i][j + 1][k] + from[i][j][k - 1] + \
                   from[i][j][k + 1]) * 0.16

void smooth_volume(int steps, int n, double a[n][n][n], double b[n][n][n]) {
    for (int t = 0; t < steps; t++) {
        SWEEP(b, a);
        SWEEP(a, b);
    }
}

int main(void) {
    enum { N = 70, SIDE = 10, CELLS = SIDE * SIDE * SIDE };
    float(*rows)[N] = make_floats(N * N), *picked = make_floats(N);
    scan_then_pick(N, rows, picked);
    CHECKSUM(rows, N), CHECKSUM(picked, N);

    double *cells = make_doubles(2 * CELLS);
    smooth_volume(3, SIDE, (void *)cells, (void *)(cells + CELLS));
    CHECKSUM(cells, 2 * CELLS);
}
