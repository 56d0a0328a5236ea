// A local array of bytes is aligned for the wider types that it is declared to hold.
// offloads: through_bytes
// flags: -fno-strict-aliasing
#include "../support.h"

void through_bytes(int n, int *a) {
    for (int i = 0; i < n; i++) {
        char odd[3] = {1, 2, 3};
        _Alignas(double) char buffer[32];
        double *values = (double *)buffer;
        odd[i % 3] = 9;
        for (int k = 0; k < 4; k++) values[k] = a[i] + k;
        a[i] = (int)values[i % 4] + odd[i & 1];
    }
    CHECKSUM(a, n);
}

int main(void) { through_bytes(600, make_ints(600, 99)); }
