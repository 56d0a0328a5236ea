// Locks as programs use them. Where the lanes of a warp run in lockstep, none may wait for a lane of its own warp.
// flags: -fopenmp
// offloads: bins, nested, through_helpers, polled, with_exits, between_barriers
#include <omp.h>
#include <stdio.h>

enum { LOCKS = 5, ITEMS = 200 };
static omp_lock_t locks[LOCKS];
static int counts[LOCKS];

#pragma omp declare target
static void prepare(omp_lock_t *all) {
    for (int k = 0; k < LOCKS; k++) omp_init_lock(&all[k]);
}

__attribute__((noinline)) static void take(omp_lock_t *lock, int depth) {
    if (depth > 0) take(lock, depth - 1);
    else omp_set_lock(lock);
}
#pragma omp end declare target

// A value that is read under the lock is used after it.
void bins(void) {
    int sum = 0;
#pragma omp target map(tofrom : counts, sum) map(alloc : locks)
    {
        prepare(locks);
#pragma omp parallel for num_threads(70) reduction(+ : sum)
        for (int i = 0; i < ITEMS; i++) {
            omp_set_lock(&locks[i % LOCKS]);
            int before = counts[i % LOCKS]++;
            omp_unset_lock(&locks[i % LOCKS]);
            sum += before;
        }
    }
    printf("%d\n", sum);
}

void nested(void) {
#pragma omp target map(tofrom : counts) map(alloc : locks)
    {
        prepare(locks);
#pragma omp parallel for num_threads(70)
        for (int i = 0; i < ITEMS; i++) {
            int from = i % (LOCKS - 1);
            omp_set_lock(&locks[from]);
            omp_set_lock(&locks[from + 1]);
            counts[from] -= i, counts[from + 1] += 2 * i;
            omp_unset_lock(&locks[from]);
            omp_unset_lock(&locks[from + 1]);
        }
    }
}

void through_helpers(void) {
#pragma omp target map(tofrom : counts) map(alloc : locks)
    {
        prepare(locks);
#pragma omp parallel for num_threads(70)
        for (int i = 0; i < ITEMS; i++) {
            take(&locks[0], i % 3);
            counts[0] += i;
            omp_unset_lock(&locks[0]);
        }
    }
}

void polled(void) {
#pragma omp target map(tofrom : counts) map(alloc : locks)
    {
        prepare(locks);
#pragma omp parallel num_threads(70)
        {
            while (!omp_test_lock(&locks[1])) {}
            counts[1] += omp_get_thread_num();
            omp_unset_lock(&locks[1]);
        }
    }
}

void with_exits(void) {
#pragma omp target map(tofrom : counts) map(alloc : locks)
    {
        prepare(locks);
        int next = 0;
#pragma omp parallel num_threads(70)
        for (;;) {
            omp_set_lock(&locks[2]);
            if (next == ITEMS) {
                omp_unset_lock(&locks[2]);
                break;
            }
            counts[2] += next++;
            omp_unset_lock(&locks[2]);
        }
    }
}

void between_barriers(void) {
#pragma omp target map(tofrom : counts)
    {
        omp_nest_lock_t lock;
        omp_init_nest_lock(&lock);
#pragma omp parallel num_threads(70)
        for (int round = 0; round < 2; round++) {
            int is_odd = omp_get_thread_num() % 2;
            omp_set_nest_lock(&lock);
            if (is_odd) omp_set_nest_lock(&lock);
            counts[3] += counts[4] + is_odd;
            if (is_odd) omp_unset_nest_lock(&lock);
            omp_unset_nest_lock(&lock);
#pragma omp barrier
#pragma omp single
            counts[4] = counts[3] % 7;
        }
    }
}

int main(void) {
    void (*const all[])(void) = {bins, nested, through_helpers, polled, with_exits, between_barriers};
    for (int k = 0; k < 6; k++) {
        all[k]();
        printf("%d %d %d %d %d\n", counts[0], counts[1], counts[2], counts[3], counts[4]);
    }
    return 0;
}
