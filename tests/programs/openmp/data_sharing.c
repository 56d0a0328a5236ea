// Who has a copy of what: in tasks, sections, `single`, `loop` and reductions of sections.
// offloads: worksharing, histograms, team_scratch
// flags: -fopenmp
#include <omp.h>
#include "../support.h"

static int fibonacci(int n) {
    int first = 0, second = 0, untouched = n;
    if (n < 2) return n;
#pragma omp task shared(first)
    first = fibonacci(n - 1), untouched = 0;
#pragma omp task shared(second) final(n < 4) untied
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second + (untouched != n);
}

void tasks(int n, int *out) {
    int by_value = 1, mapped = 1;
#pragma omp target map(out[:n], mapped)
    {
        int outer = 1, last = 0;
#pragma omp parallel num_threads(64)
#pragma omp single
        {
            int inner = 1;
#pragma omp taskgroup
            {
#pragma omp task
                outer++, inner++, mapped++, by_value++;
            }
            out[0] = fibonacci(7) + 100 * outer + 1000 * inner + 10000 * by_value;
#pragma omp taskloop grainsize(4) lastprivate(last)
            for (int i = 1; i < n; i++) last = out[i] = i + inner;
        }
        mapped += last;
    }
    printf("%d %d\n", by_value, mapped);
}

void worksharing(int *out) {
    int last = 0, sum = 0, order = 0, start[3] = {1, 2, 3};
#pragma omp target parallel num_threads(64) map(out[:64], last, sum, order) firstprivate(start)
    {
        int chosen[2], me = omp_get_thread_num();
        start[1] += me;
#pragma omp single copyprivate(chosen)
        chosen[0] = 5, chosen[1] = 6;
#pragma omp sections lastprivate(last) reduction(+: sum)
        {
            last = 1, sum += 1;
#pragma omp section
            last = 2, sum += 10;
#pragma omp section
            last = 3, sum += 100;
        }
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < 20; i++) {
#pragma omp ordered
            order = order * 3 % 1009 + i;
        }
#pragma omp loop reduction(+: sum)
        for (int i = 0; i < 100; i++) sum += i;
#pragma omp master
        last += sum;
        out[me] = start[1] + chosen[0] * chosen[1];
    }
    printf("%d %d %d\n", last, sum, order);
}

void histograms(int n, int m, const int *key, int *counts, long *tops) {
    int grid[4][5] = {{1}}, large[2000] = {0};
#pragma omp target teams distribute parallel for map(to: key[:n]) reduction(+: counts[2:m], grid[1:2], large) reduction(max: tops[1:m])
    for (int i = 0; i < n; i++) {
        counts[2 + key[i] % m]++;
        grid[1 + i % 2][key[i] % 5] += i;
        large[key[i]] -= 2;
        if (key[i] > tops[1 + i % m]) tops[1 + i % m] = key[i];
    }
    CHECKSUM(grid, 4);
    CHECKSUM(large, 2000);
}

void team_scratch(int n, int *out) {
#pragma omp target teams map(out[:n])
    {
        int scratch;
#pragma omp loop
        for (int i = 0; i < n; i++) scratch = out[i], out[i] = scratch * scratch;
    }
#pragma omp target teams map(out[:n])
#pragma omp loop
    for (int i = 0; i < n; i++) out[i] += i;
}

int main(void) {
    int *out = make_ints(200, 50), *key = make_ints(500, 2000), *counts = make_ints(12, 5);
    long tops[12] = {0, 0, 5000};
    tasks(200, out);
    CHECKSUM(out, 200);
    worksharing(out);
    team_scratch(200, out);
    CHECKSUM(out, 200);
    histograms(500, 9, key, counts, tops);
    CHECKSUM(counts, 12);
    CHECKSUM(tops, 12);
}
