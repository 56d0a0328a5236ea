// A deferred construct uses the values from its directive, though it runs after they have changed.
// reference: none
// offloads: rows
// flags: -fopenmp
#include <omp.h>
#include "../support.h"

void rows(int *a, omp_lock_t *gate) {
    int token = 0, offsets[2];
#pragma omp task depend(out: token)
    omp_set_lock(gate), omp_unset_lock(gate);
    for (int row = 0; row < 4; row++) {
        int *line = a + 100 * row;
        offsets[1] = 1000 * row;
#pragma omp target enter data map(to: line[:100]) nowait depend(inout: token)
#pragma omp target teams distribute parallel for firstprivate(offsets) nowait depend(inout: token)
        for (int i = 0; i < 100; i++) line[i] += offsets[1] + row;
#pragma omp target exit data map(from: line[:100]) nowait depend(inout: token)
        line = NULL;
    }
    offsets[1] = -1;
    omp_unset_lock(gate);
    int last = 0;
#pragma omp target map(to: a[399:1]) map(from: last) depend(in: token)
    last = a[399];
    EXPECT(last == 3003);
}

// gcc 12 corrupts its heap if it defers these.
void on_the_host(void) {
    int seen[4] = {0};
#pragma omp taskgroup
    for (int k = 0; k < 4; k++)
#pragma omp task shared(seen)
#pragma omp target if(0) map(seen[k:1]) nowait
        seen[k] = k;
    EXPECT(seen[3] == 3);
}

int main(void) {
    on_the_host();
    int *a = make_ints(400, 1);
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_lock_t gate;
        omp_init_lock(&gate);
        omp_set_lock(&gate);
        rows(a, &gate);
    }
    for (int i = 0; i < 400; i++) EXPECT(a[i] == i / 100 * 1001);
    puts("ok");
}
