// Threads of a parallel region use each other's locals, through addresses that they have stored.
// offloads: exchange
// flags: -fopenmp
#include <omp.h>
#include "../support.h"

enum { TEAMS = 3, THREADS = 24 };

static int from_neighbour(int **slots, int value, int depth) {
    int own[2] = {value, depth}, thread = omp_get_thread_num();
    slots[thread] = own;
#pragma omp barrier
    const int *other = slots[(thread + 1) % THREADS];
    int taken = other[0] + other[1];
#pragma omp barrier
    return (depth ? from_neighbour(slots, taken, depth - 1) : taken) + own[0];
}

void exchange(int (*results)[THREADS]) {
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(THREADS) map(from: results[:TEAMS])
    for (int team = 0; team < TEAMS; team++) {
        int *slots[THREADS], *first;
#pragma omp parallel num_threads(THREADS)
        {
            int own = 100 * team + omp_get_thread_num();
#pragma omp master
            first = &own;
            int sum = from_neighbour(slots, own, 2);
            results[team][omp_get_thread_num()] = sum + *first;
#pragma omp barrier
        }
    }
}

int main(void) {
    int results[TEAMS][THREADS];
    exchange(results);
    for (int team = 0; team < TEAMS; team++) printf("%d %d\n", results[team][0], results[team][THREADS - 1]);
}
