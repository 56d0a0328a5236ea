// Barriers, single, sections, critical sections, locks and atomics, in teams that do not fill their block.
// offloads: cooperate, contend
// min-threads: 32
// flags: -fopenmp
#include <omp.h>
#include "../support.h"

#pragma omp declare target
static void rotate(int n, int *a, int *spare) {
#pragma omp for
    for (int i = 0; i < n; i++) spare[(i + 1) % n] = a[i];
#pragma omp for
    for (int i = 0; i < n; i++) a[i] = spare[i];
}
#pragma omp end declare target

void cooperate(int *a) {
#pragma omp target map(a[:100])
    {
        int spare[100];
        rotate(100, a, spare);
#pragma omp parallel num_threads(37)
        {
            int offset;
#pragma omp single copyprivate(offset)
            offset = a[3];
#pragma omp for
            for (int i = 0; i < 100; i++) a[i] += offset;
            rotate(100, a, spare);
#pragma omp sections
            {
                a[0] = -1;
#pragma omp section
                a[1] = -2;
            }
#pragma omp master
            a[2] = a[0] * a[1];
        }
    }
}

void contend(int n, const int *key) {
    long guarded = 0, locked = 0;
    unsigned char bytes[3] = {0};
    short halved = 0;
    unsigned product = 1;
    double weight = 0;
#pragma omp target map(to: key[:n]) map(guarded, locked, bytes, halved, product, weight)
    {
        omp_lock_t lock;
        omp_init_lock(&lock);
#pragma omp parallel for num_threads(70)
        for (int i = 0; i < n; i++) {
#pragma omp critical
            guarded += key[i];
            omp_set_lock(&lock);
            locked -= key[i];
            omp_unset_lock(&lock);
#pragma omp atomic
            bytes[key[i] % 3] += 7;
#pragma omp atomic
            halved -= key[i];
#pragma omp atomic
            product *= 2 * key[i] + 1;
#pragma omp atomic
            weight += key[i] * 0.25;
        }
        omp_destroy_lock(&lock);
    }
    printf("%ld %ld %d %d %d %d %u %g\n", guarded, locked, bytes[0], bytes[1], bytes[2], halved, product, weight);
}

int main(void) {
    int *a = make_ints(200, 1000);
    cooperate(a);
    CHECKSUM(a, 100);
    contend(100, a + 100);
}
