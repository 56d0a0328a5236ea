// The functions of <math.h> in double. Every term is positive, so that errors do not grow by cancellation.
// offloads: evaluate
// tolerance: 1e-14
#include <math.h>
#include "../support.h"

void evaluate(int n, const double *x, double *out) {
    for (int i = 0; i < n; i++) {
        double v = x[i];
        out[i] = exp(v) + log(v + 1) + pow(v, 2.5) + sin(v) + fabs(cos(v * i)) + tanh(v) + atan2(v, i - 9.0) + erf(v) +
                 cbrt(v) + hypot(v, 3) + fmod(v * 100, 7) + floor(v * 4) + fmax(v, 1.5);
    }
}

int main(void) {
    double *x = make_doubles(200), *out = make_doubles(200);
    evaluate(200, x, out);
    PRINT_ALL(out, 200);
}
