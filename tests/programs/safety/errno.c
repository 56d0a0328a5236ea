// A math call that sets errno on the host sets it in our build too, and the runtime's own calls leave it alone.
// offloads: roots, growth
#include <errno.h>
#include <math.h>
#include "../support.h"

void roots(int n, const double *x, double *out) {
    for (int i = 0; i < n; i++) out[i] = sqrt(x[i]);
}

void growth(int n, const double *x, double *out) {
    for (int i = 0; i < n; i++) out[i] = exp(x[i]);
}

int main(void) {
    double *x = make_doubles(500), *out = make_doubles(500);
    errno = EINTR;
    roots(500, x, out);
    printf("untouched: %d\n", errno == EINTR);
    CHECKSUM(out, 500);
    x[321] = -1;
    roots(500, x, out);
    printf("domain: %d %d\n", errno == EDOM, isnan(out[321]) != 0);
    errno = 0;
    growth(500, x, out);
    printf("none: %d\n", errno);
    x[7] = 1000;
    growth(500, x, out);
    printf("range: %d %f\n", errno == ERANGE, out[7]);
}
