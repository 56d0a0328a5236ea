// Neighbouring loops form one region, so their array crosses once. A call between loops splits it, and no more.
// offloads: three_steps, with_progress
// max-bytes-to-device: 33000
// max-bytes-to-host: 49000
#include "../support.h"

void three_steps(int n, double *a, double *b) {
    for (int i = 0; i < n; i++) b[i] = a[i] * a[i];
    double offset = n / 8.0;
    for (int i = 0; i < n; i++) a[i] = b[n - 1 - i] + offset;
    for (int i = 0; i < n; i++) b[i] -= a[i];
}

void with_progress(int n, double *a) {
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < n; i++) a[i] /= round + 2;
        printf("round %d: %a\n", round, a[n / 2]);
    }
}

int main(void) {
    double *a = make_doubles(1000), *b = make_doubles(1000);
    three_steps(1000, a, b);
    with_progress(1000, b);
    CHECKSUM(a, 1000), CHECKSUM(b, 1000);
}
