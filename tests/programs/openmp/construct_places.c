// Constructs wherever C and the host's OpenMP allow a statement, and next to automatic regions.
// reference: none
// offloads: among_jumps, as_substatements, in_sections, among_regions
// min-threads: 1
// flags: -fopenmp
#include <omp.h>
#include "../support.h"

#define UPDATE_THEN(statement) _Pragma("omp target update to(a)") statement

void among_jumps(int choice) {
    int a[4] = {0}, rounds = 0, work = 0;
    switch (choice) {
    case 1:
#pragma omp target data map(a)
    {
        work++;
#pragma omp target
        a[0] = 1;
    }
        work++;
        break;
    default:
        abort();
    }
again:;
#pragma omp target enter data map(to: a)
    if (++rounds < 3) goto again;
    UPDATE_THEN(work++;)
    for (int i = 0; i < 3; i++) {
#pragma omp target exit data map(from: a)
        if (i == 1) continue;
        work++;
    }
    EXPECT(a[0] == 1 && work == 5 && !omp_target_is_present(a, 0));
}

static int count(int *calls) { return (*calls)++; }

void as_substatements(int yes) {
    int calls = 0, x = ({
        int inner = 0;
#pragma omp target data map(inner)
#pragma omp target map(inner)
        inner = 5;
        inner;
    });
    if (yes)
#pragma omp target data map(x)
        do
#pragma omp target map(x)
            x++;
        while (--yes);
    else
        abort();
#pragma omp target parallel if(count(&calls)) num_threads(2) map(x)
    x += omp_get_num_threads();
    EXPECT(x == 8 && calls == 1 && __builtin_LINE() == __LINE__);
}

void in_sections(void) {
    int first = 1, second = 2;
#pragma omp parallel sections num_threads(2)
    {
#pragma omp target data map(first)
#pragma omp target map(first)
        first++;
#pragma omp section
#pragma omp target data map(second)
#pragma omp target map(second)
        second++;
    }
    EXPECT(first == 2 && second == 3);
}

void among_regions(int n, double *restrict a, double *restrict b) {
    for (int i = 0; i < n; i++) a[i] = 2 * i;
#pragma omp target enter data map(to: a[:n])
    for (int i = 0; i < n; i++) b[i] = i;
    for (int i = 0; i < n; i++) a[i] = -1;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) a[i]++;
    for (int i = 0; i < n; i++) b[i]++;
#pragma omp target exit data map(from: a[:n])
    for (int i = 0; i < n; i++) b[i]++;
    EXPECT(a[9] == 19 && b[9] == 11);
}

int main(void) {
    double *a = make_doubles(999), *b = make_doubles(999);
    among_jumps(1);
    as_substatements(2);
    in_sections();
    among_regions(999, a, b);
    puts("ok");
}
