// The functions of <math.h> in float.
// offloads: activate
// tolerance: 2e-6
#include <math.h>
#include "../support.h"

void activate(int n, const float *x, float *out) {
    for (int i = 0; i < n; i++)
        out[i] = 1 / (1 + expf(-x[i])) + tanhf(x[i]) + log1pf(x[i]) + powf(x[i], 0.3f) + sinf(x[i]) + fminf(x[i], 1.2f);
}

int main(void) {
    float *x = make_floats(200), *out = make_floats(200);
    activate(200, x, out);
    PRINT_ALL(out, 200);
}
