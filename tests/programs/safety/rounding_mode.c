// Under -frounding-math the program may change the rounding mode, which a device would ignore.
// stays-on-host: thirds
// flags: -frounding-math
// missed: offload|scop
#include <fenv.h>
#include "../support.h"

__attribute__((noinline)) void thirds(int n, double *a) {
    for (int i = 0; i < n; i++) a[i] /= 3;
}

int main(void) {
    double *a = make_doubles(500);
    fesetround(FE_UPWARD);
    thirds(500, a);
    fesetround(FE_TONEAREST);
    CHECKSUM(a, 500);
}
