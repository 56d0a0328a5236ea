// Queries fold only where their answer is the same on every path and for every caller.
// flags: -fopenmp
// reference: none
// offloads: levels, settings
// min-threads: 1
// remark: fold-runtime fold-control-variables deduplicate-calls execution-domain
// missed: fold-runtime fold-control-variables
#include <omp.h>

#include "../support.h"

#pragma omp declare target
/* Recursion keeps these from being inlined. */
static int place(int delay) {
    return delay ? place(delay - 1) : omp_get_level() * 10000 + omp_get_num_threads() * 100 + omp_get_thread_num();
}

static void ask_for(int threads, int delay) {
    if (delay) ask_for(threads, delay - 1);
    else omp_set_num_threads(threads);
}
#pragma omp end declare target

void levels(int *out) {
#pragma omp target teams num_teams(1) thread_limit(40) map(from: out[:121])
    {
        out[120] = place(1);
#pragma omp parallel
        {
            out[omp_get_thread_num()] = place(2);
#pragma omp parallel
            out[40 + omp_get_ancestor_thread_num(1)] = place(1) + omp_get_thread_num();
        }
#pragma omp parallel num_threads(7)
        out[80 + omp_get_thread_num()] = omp_get_num_threads() * 100 + omp_get_thread_num();
    }
}

#define TEAM_SIZE(to) _Pragma("omp parallel") if (omp_get_thread_num() == 0) to = omp_get_num_threads()

void settings(int yes, int *out) {
#pragma omp target map(from: out[:8])
    {
        omp_set_num_threads(6);
#pragma omp parallel
        omp_set_num_threads(2 + omp_get_thread_num());
        out[0] = omp_get_max_threads();
        if (yes) omp_set_num_threads(9);
        TEAM_SIZE(out[1]);
        for (int i = 0; i < 3 * yes; i++) {
            TEAM_SIZE(out[2 + i]);
            omp_set_num_threads(out[2 + i] + 1);
        }
        out[5] = omp_get_max_threads() + omp_get_max_teams() + omp_get_teams_thread_limit();
    }
#pragma omp target map(out[:8])
    {
        omp_set_num_threads(4);
        ask_for(5, yes);
        out[6] = omp_get_max_threads();
        TEAM_SIZE(out[7]);
    }
}

int main(void) {
    int out[121], sizes[8] = {6, 9, 9, 10, 11, 12, 5, 5};
    levels(out);
    EXPECT(out[120] == 100);
    for (int i = 0; i < 40; i++) EXPECT(out[i] == 14000 + i && out[40 + i] == 20100);
    for (int i = 0; i < 7; i++) EXPECT(out[80 + i] == 700 + i);
    settings(1, out);
    for (int i = 0; i < 8; i++) EXPECT(out[i] == sizes[i]);
    puts("ok");
}
