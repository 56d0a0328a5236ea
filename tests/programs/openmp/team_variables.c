// A variable goes to the stack only if no other thread reaches it, and shares a slot only with one that is dead.
// flags: -fopenmp
// offloads: reuse_slots, through_memory, recursive, both_levels, over_budget
// remark: heap-to-stack heap-to-shared state-machine
// missed: heap-to-stack heap-to-shared spmd
#include "../support.h"

/* The two arrays fit the budget only in one slot. The second is written while the first may still be read. */
void reuse_slots(int *a) {
#pragma omp target teams distribute num_teams(2) map(a[:4 * 100])
    for (int r = 0; r < 4; r++) {
        int *row = a + r * 100, last;
        {
            int first[6000];
#pragma omp parallel for
            for (int i = 0; i < 100; i++) first[i] = row[i] + 1;
#pragma omp parallel for
            for (int i = 0; i < 100; i++) row[i] = first[99 - i];
        }
        {
            int second[7000];
#pragma omp parallel for lastprivate(last)
            for (int i = 0; i < 100; i++) last = second[i] = i * r;
#pragma omp parallel for
            for (int i = 0; i < 100; i++) row[i] += second[(i * 7) % 100] + last;
        }
    }
}

struct Box {
    int *pointer;
};

/* The region never names `hidden`, and its pointer may be to any kind of memory. */
void through_memory(int *a) {
#pragma omp target teams distribute map(a[:6 * 66])
    for (int r = 0; r < 6; r++) {
        int hidden[2] = {r, r * r};
        struct Box boxes[2] = {{hidden}, {a + r * 66 + 64}};
#pragma omp parallel for
        for (int i = 0; i < 64; i++) {
            int own[2] = {i, -i};
            struct Box mine[2] = {boxes[i & 1], {own}};
            a[r * 66 + i] += mine[i % 3 == 0].pointer[r & 1];
        }
    }
}

#pragma omp declare target
/* Each level keeps its own array while the deeper ones run. */
static void descend(int depth, int *row) {
    int saved[64];
#pragma omp parallel for
    for (int i = 0; i < 64; i++) saved[i] = row[i] + depth;
    if (depth > 0) descend(depth - 1, row);
#pragma omp parallel for
    for (int i = 0; i < 64; i++) row[i] = row[i] * 3 + saved[63 - i];
}

static int triangle(int n) {
    int sum = n > 5 ? triangle(n - 5) : 0;
#pragma omp parallel for reduction(+: sum)
    for (int i = 0; i < n; i++) sum += i;
    return sum;
}
#pragma omp end declare target

void recursive(int *a) {
#pragma omp target teams distribute map(a[:3 * 64])
    for (int r = 0; r < 3; r++) descend(r + 2, a + r * 64);
}

/* `sum` is the team's in the first call, and each thread's in the others. */
void both_levels(int *a) {
#pragma omp target map(a[:70])
    {
        int base = triangle(12);
#pragma omp parallel for
        for (int i = 0; i < 70; i++) a[i] += base + triangle(i % 9);
    }
}

void over_budget(int *a) {
#pragma omp target teams distribute num_teams(2) map(a[:3 * 90])
    for (int r = 0; r < 3; r++) {
        int fits[5000], does_not[5001];
#pragma omp parallel for
        for (int i = 0; i < 90; i++) fits[i] = a[r * 90 + i], does_not[5000 - i] = i + r;
#pragma omp parallel for
        for (int i = 0; i < 90; i++) a[r * 90 + i] = fits[89 - i] * does_not[4911 + i];
        /* The variables end on two paths, of which one has a side effect. */
        if (fits[0] & 1) continue;
        a[r * 90]++;
    }
}

int main(void) {
    void (*tests[])(int *) = {reuse_slots, through_memory, recursive, both_levels, over_budget};
    for (int test = 0; test < 5; test++) {
        int *a = make_ints(400, 100);
        tests[test](a);
        CHECKSUM(a, 400);
    }
}
