// Where fusing is allowed, solvers, snapshots, expanded scratch arrays and wavefronts give the bits of the source's
// order with each multiply-add rounded once.
// reference: none
// flags: -ffp-contract=fast
// offloads: device_nests
// min-offloaded: 3
// remark: block-solver
// remark: snapshot
// remark: expand
// remark: wavefront
#include <math.h>
#include "../support.h"

// A call through this pointer keeps the reference's loops on the host.
static double (*volatile rounded_once)(double, double, double) = fma;

#define NESTS(name, MULTIPLY_ADD) \
    void name(int n, double a[n][n], double b[n][n], double c[n][n], double d[n][n], double *row) { \
        for (int i = 0; i < n; i++) \
            for (int j = 0; j < n; j++) { \
                for (int k = 0; k < (i < j ? i : j); k++) a[i][j] = MULTIPLY_ADD(-a[i][k], a[k][j], a[i][j]); \
                if (j < i) a[i][j] /= a[j][j]; \
            } \
        for (int i = 0; i < n; i++) \
            for (int j = 0; j < n; j++) \
                for (int k = i + 1; k < n; k++) b[i][j] = MULTIPLY_ADD(a[k][i], b[k][j], b[i][j]); \
        for (int i = 0; i < n; i++) { \
            for (int j = 0; j < n; j++) { \
                row[j] = 0; \
                for (int k = 0; k < n; k++) row[j] = MULTIPLY_ADD(c[i][k], b[k][j], row[j]); \
            } \
            for (int j = 0; j < n; j++) c[i][j] = row[j]; \
        } \
        for (int i = 1; i < n; i++) \
            for (int j = 1; j < n; j++) d[i][j] = MULTIPLY_ADD(0.3, d[i - 1][j], d[i][j - 1]); \
    }

#define PLAIN(x, y, z) ((z) + (x) * (y))
NESTS(device_nests, PLAIN)
NESTS(host_nests, rounded_once)

int main(void) {
    static const int sizes[] = {33, 64, 131};
    for (int s = 0; s < 3; s++) {
        int n = sizes[s], count = 4 * n * n + n;
        double *ours = make_doubles(count), *theirs = make_doubles(count);
        for (int i = 0; i < n; i++) ours[i * n + i] += 2 * n;
        memcpy(theirs, ours, count * sizeof *ours);
#define ARRAYS(all) (void *)all, (void *)(all + n * n), (void *)(all + 2 * n * n), (void *)(all + 3 * n * n), all + 4 * n * n
        device_nests(n, ARRAYS(ours));
        host_nests(n, ARRAYS(theirs));
        EXPECT(memcmp(ours, theirs, count * sizeof *ours) == 0);
    }
    puts("ok");
}
