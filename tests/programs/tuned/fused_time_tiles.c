// A fused stencil gives the bits of fma() in every block, and no product fuses with a sum of a later sweep.
// reference: none
// flags: -ffp-contract=fast
// offloads: diffuse
// remark: time-tile
// max-launches: 8
#include <math.h>

#include "../support.h"

#define INSIDE for (int i = 1; i < m - 1; i++) for (int j = 1; j < n - 1; j++)
#define AROUND(u) (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1])

void diffuse(int steps, int m, int n, double u[m][n], double v[m][n]) {
    for (int t = 0; t < steps; t++) {
        INSIDE v[i][j] = 0.23 * AROUND(u);
        INSIDE u[i][j] += 0.01 * AROUND(v);
    }
}

// The volatile arrays keep these loops on the host.
static void reference(int steps, int m, int n, volatile double u[m][n], volatile double v[m][n]) {
    for (int t = 0; t < steps; t++) {
        INSIDE v[i][j] = 0.23 * AROUND(u);
        INSIDE u[i][j] = fma(0.01, AROUND(v), u[i][j]);
    }
}

int main(void) {
    int shapes[][3] = {{0, 4, 4}, {1, 3, 3}, {4, 21, 241}, {9, 70, 520}};
    for (int k = 0; k < 4; k++) {
        int steps = shapes[k][0], m = shapes[k][1], n = shapes[k][2];
        size_t bytes = 2 * m * n * sizeof(double);
        double *ours = make_doubles(2 * m * n), *wanted = memcpy(malloc(bytes), ours, bytes);
        diffuse(steps, m, n, (void *)ours, (void *)(ours + m * n));
        reference(steps, m, n, (void *)wanted, (void *)(wanted + m * n));
        EXPECT(memcmp(ours, wanted, bytes) == 0);
    }
    puts("ok");
}
