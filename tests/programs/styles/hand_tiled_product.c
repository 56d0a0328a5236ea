// A product that its author has tiled for a CPU's cache.
// offloads: multiply
// max-launches: 1
// max-global-load-bytes: 2600000
#include "../support.h"

enum { TILE = 32 };
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void multiply(int n, const double *a, const double *b, double *c) {
    for (int ii = 0; ii < n; ii += TILE)
        for (int kk = 0; kk < n; kk += TILE)
            for (int jj = 0; jj < n; jj += TILE)
                for (int i = ii; i < MIN(ii + TILE, n); i++)
                    for (int k = kk; k < MIN(kk + TILE, n); k++)
                        for (int j = jj; j < MIN(jj + TILE, n); j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

int main(void) {
    double *a = make_doubles(140 * 140), *b = make_doubles(140 * 140), *c = make_doubles(140 * 140);
    multiply(140, a, b, c);
    CHECKSUM(c, 140 * 140);
}
