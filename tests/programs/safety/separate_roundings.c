// Without a flag that allows fusing, each product is rounded before it is added, in every form and width.
// offloads: in_float, in_double
#include "../support.h"

#define FORMS(name, type) \
    void name(int n, const type *a, const type *b, const type *c, type out[4][n]) { \
        for (int i = 0; i < n; i++) { \
            out[0][i] = a[i] * b[i] + c[i], out[1][i] = a[i] + b[i] * c[i]; \
            out[2][i] = a[i] * c[i] - b[i], out[3][i] = c[i] - a[i] * a[i]; \
        } \
    }
FORMS(in_float, float)
FORMS(in_double, double)

int main(void) {
    enum { N = 100 };
    float *narrow = make_floats(7 * N);
    double *wide = make_doubles(7 * N);
    in_float(N, narrow, narrow + N, narrow + 2 * N, (void *)(narrow + 3 * N));
    in_double(N, wide, wide + N, wide + 2 * N, (void *)(wide + 3 * N));
    CHECKSUM(narrow, 7 * N), CHECKSUM(wide, 7 * N);
}
