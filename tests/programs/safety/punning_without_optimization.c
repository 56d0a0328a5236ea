// Below -O2 the host compiler lets a pointer of any type reach a scalar, so a region must not work on a copy of it.
// flags: -O1
// offloads: bits_of_global, bits_of_local
#include "../support.h"

#define N 200
float latest;

void bits_of_global(int n, const int *bits, int *seen) {
    for (int i = 0; i < n; i++) {
        latest = i;
        seen[i] = *bits;
    }
}

void bits_of_local(int n, const int *other, int *seen) {
    float value;
    const int *bits = other ? other : (const int *)&value;
    for (int i = 0; i < n; i++) {
        value = i;
        seen[i] = *bits;
    }
}

int main(void) {
    int seen[N], apart = 7;
    bits_of_global(N, (int *)&latest, seen);
    CHECKSUM(seen, N);
    bits_of_global(N, &apart, seen);
    CHECKSUM(seen, N);
    bits_of_local(N, NULL, seen);
    CHECKSUM(seen, N);
    bits_of_local(N, &apart, seen);
    CHECKSUM(seen, N);
}
