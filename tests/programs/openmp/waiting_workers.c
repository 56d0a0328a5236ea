// A main thread hands regions to workers whose number fills no whole warp or wavefront.
// flags: -fopenmp
// offloads: from_recursion
// missed: spmd
#include "../support.h"

#pragma omp declare target
static void shift(int depth, int *from, int *to) {
    if (depth == 0) return;
#pragma omp parallel for
    for (int i = 0; i < 200; i++) to[i] = from[(i + 77) % 200] + depth;
    to[depth] += to[199 - depth];
    shift(depth - 1, to, from);
    from[depth]++;
}
#pragma omp end declare target

void from_recursion(int threads, int *a) {
#pragma omp target teams num_teams(1) thread_limit(threads) map(a[:400])
    shift(3, a, a + 200);
}

int main(void) {
    int *a = make_ints(400, 100);
    for (int threads = 24; threads < 140; threads += 46) {
        from_recursion(threads, a);
        CHECKSUM(a, 400);
    }
}
