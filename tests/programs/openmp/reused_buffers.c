// The device runtime's shared buffers are used again at once, by threads of several warps.
// flags: -fopenmp
// offloads: many_sums, long_broadcast
#include <omp.h>
#include "../support.h"

void many_sums(const int *a, int *sums) {
#pragma omp target parallel for num_threads(150) reduction(+: sums[:20]) map(to: a[:300]) map(sums[:20])
    for (int i = 0; i < 300; i++) sums[i % 20] += a[i];
}

/* The value passes through the buffer in several pieces. */
void long_broadcast(int *a) {
#pragma omp target parallel num_threads(150) map(a[:300])
    {
        int table[40];
#pragma omp single copyprivate(table)
        for (int k = 0; k < 40; k++) table[k] = a[k];
#pragma omp for
        for (int i = 0; i < 300; i++) a[i] += table[i % 40];
    }
}

int main(void) {
    int *a = make_ints(300, 100), *sums = make_ints(20, 100);
    many_sums(a, sums);
    CHECKSUM(sums, 20);
    long_broadcast(a);
    CHECKSUM(a, 300);
}
