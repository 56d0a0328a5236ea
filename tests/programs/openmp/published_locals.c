// Threads of a parallel region use each other's locals, through addresses that they have stored.
// offloads: exchange, handshake
// min-threads: 2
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

static void raise_flag(int *flag) {
#pragma omp atomic write seq_cst
    *flag = 1;
}

static void await_flag(int *flag) {
    for (int is_raised = 0; !is_raised;) {
#pragma omp atomic read seq_cst
        is_raised = *flag;
    }
}

// No barrier comes between the two threads. They are in different wavefronts, or neither could wait for the other.
int handshake(int index) {
    int taken = 0;
#pragma omp target map(taken)
    {
        int *offered, is_offered = 0, is_taken = 0;
#pragma omp parallel num_threads(65)
        if (omp_get_thread_num() == 64) {
            int own[2] = {5, 6};
            offered = own;
            raise_flag(&is_offered);
            await_flag(&is_taken);
        } else if (omp_get_thread_num() == 0) {
            await_flag(&is_offered);
            taken = offered[index];
            raise_flag(&is_taken);
        }
    }
    return taken;
}

int main(void) {
    EXPECT(handshake(1) == 6);
    int results[TEAMS][THREADS];
    exchange(results);
    for (int team = 0; team < TEAMS; team++) printf("%d %d\n", results[team][0], results[team][THREADS - 1]);
}
