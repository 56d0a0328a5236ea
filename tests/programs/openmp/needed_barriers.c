// Barriers that order accesses stay, whichever path or pointer connects the two.
// flags: -fopenmp
// offloads: rotate, one_region, in_callee
// remark: barrier-elim address-space
// missed: barrier-elim
#include "../support.h"

/* The buffers swap, so no access names the array that it touches. */
void rotate(int steps, int *a) {
#pragma omp target teams distribute map(a[:2 * 150])
    for (int r = 0; r < 2; r++) {
        int spare[150], *from = a + r * 150, *to = spare;
        for (int step = 0; step < steps; step++) {
#pragma omp parallel for firstprivate(from, to)
            for (int i = 0; i < 150; i++) to[i] = from[(i + 41) % 150] + step;
            int *written = to;
            to = from, from = written;
        }
    }
}

void one_region(int threads, int *a) {
#pragma omp target map(a[:300])
    {
        int pivot, total = 0;
#pragma omp parallel num_threads(threads)
        for (int step = 0; step < 4; step++) {
#pragma omp single
            pivot = a[299 - step] + total;
#pragma omp for reduction(+: total)
            for (int i = 0; i < 300; i++) total += (a[i] = (a[i] + pivot) % 101);
        }
        a[0] = total;
#pragma omp parallel
        {
#pragma omp for nowait
            for (int i = 0; i < 150; i++) a[i] += 2;
#pragma omp barrier
#pragma omp for
            for (int i = 150; i < 300; i++) a[i] *= a[299 - i];
        }
    }
}

#pragma omp declare target
/* Its barriers are first and last in it, and order what its callers do. */
static void mirror(int *a, int times) {
#pragma omp barrier
    if (times > 1) mirror(a, times - 1);
#pragma omp for
    for (int i = 0; i < 100; i++) {
        int low = a[i];
        a[i] = a[199 - i] + times, a[199 - i] = low;
    }
}
#pragma omp end declare target

void in_callee(int *a) {
#pragma omp target parallel map(a[:200])
    {
#pragma omp for nowait
        for (int i = 0; i < 200; i++) a[i] *= 3;
        mirror(a, 3);
#pragma omp for
        for (int i = 0; i < 200; i++) a[i] -= i;
    }
}

int main(void) {
    int *a = make_ints(300, 100);
    rotate(6, a);
    CHECKSUM(a, 300);
    one_region(70, a);
    CHECKSUM(a, 300);
    in_callee(a);
    CHECKSUM(a, 300);
}
