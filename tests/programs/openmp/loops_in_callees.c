// A loop over teams runs all of a `loop bind(parallel)` that it reaches through calls.
// offloads: rows
// min-threads: 1
// flags: -fopenmp
#include <omp.h>

#include "../support.h"

static void add_steps(int n, int *row) {
#pragma omp loop bind(parallel)
    for (int j = 0; j < n; j++) row[j] += j + 1;
}

// gcc splits that loop among the threads of the outer one, so the host has its own.
static void add_steps_on_host(int n, int *row) {
    for (int j = 0; j < n; j++) row[j] += j + 1;
}

static void add_to_row(int n, int *row) {
    if (omp_is_initial_device()) add_steps_on_host(n, row);
    else add_steps(n, row);
}

void rows(int *a) {
#pragma omp target teams loop map(a[:600])
    for (int i = 0; i < 30; i++) add_to_row(20, a + 20 * i);
    CHECKSUM(a, 600);
}

int main(void) { rows(make_ints(600, 99)); }
