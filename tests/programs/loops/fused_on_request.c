// With these flags a multiply and an add may fuse, and the program runs with subnormals flushed to zero.
// offloads: polynomial
// flags: -ffast-math -ffp-contract=fast
// tolerance: 1e-14
#include "../support.h"

void polynomial(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = ((0.3 * x[i] + 0.7) * x[i] + 1.1) * x[i] + y[i];
}

int main(void) {
    double *x = make_doubles(200), *y = make_doubles(200);
    polynomial(200, x, y);
    PRINT_ALL(y, 200);
}
