/* Clamped and wrapped subscripts of constant sizes, on which isl's pivots make ever larger integers. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define n 32
#define m 40
#define A(x, y, z) a[((x) * rows + (y)) * columns + (z)]
#define B(x, y, z) b[((x) * m + (y)) * m + (z)]
#define C(x, y, z) c[((x) * m + (y)) * n + (z)]
#define D(x, y, z) d->data[((x) * d->lengths[0] + (y)) * d->lengths[1] + (z)]
#define F(x, y, z) f[((x) * m + (y)) * m + (z)]
#define G(x, y, z) g[((x) * m + (y)) * m + (z)]
#define H(x, y, z) h[((x) * m + (y)) * n + (z)]

struct tensor { float *data; int lengths[3]; };

int kernel(int rows, int columns, float *a, float *b, float *c, const struct tensor *d, float *e, float *f, float *g,
           float *h) {
    int l = 7;
    for (int i = 0; i < n; i++) {
        for (int j = m - 2; j >= 1; j--) {
            for (int k = n - 3; k >= 2; k--) {
                if (i + k <= m) {
                    A(MIN(i + 1, n - 1), MIN(j + 1, m - 1), k) = A(k, i, j + 1);
                    B(i, j, k) = C(j, i, k) + D(i, j + 1, k) + (i + 1 < n ? e[i + 1] : 1) * F(i, j, k + 2);
                } else {
                    D(i, k, j - 1) -= G(i, MIN(j + 1, m - 1), k + 1);
                }
            }
            for (l = j + 1; l < m; l += 3) e[(i + n - 1) % n] = G(j, i, l) * F(n - 1 - i, j, l);
        }
        G(i, 2, 2) = H(i, 0, 1);
    }
    return l;
}
