// A `memmove` between two arrays is a copy. Within one array it stays with the C library.
// offloads: copies_rows
// stays-on-host: overlaps_at_run_time, shifts_rows, shifts_through_alias
#include <stdio.h>
#include <string.h>

enum { N = 40 };

#define MOVING(name, statement)                                                                                        \
    void name(int n, float *to, float *from) {                                                                         \
        for (int i = 0; i < n; i++) {                                                                                  \
            statement;                                                                                                 \
        }                                                                                                              \
    }

MOVING(copies_rows, memmove(&to[i * N], &from[i * N], n * sizeof *to))
MOVING(overlaps_at_run_time, memmove(&to[i * N], &from[i * N], n * sizeof *to))
MOVING(shifts_rows, memmove(&to[i * N + 1], &to[i * N], n * sizeof *to))
MOVING(shifts_through_alias, from = to + i * N; memmove(&to[i * N + 1], from, n * sizeof *to))

int main(void) {
    static float a[N * N], b[N * N];
    for (int i = 0; i < N * N; i++) a[i] = i;
    copies_rows(N, b, a);
    overlaps_at_run_time(N - 1, b + 1, b);
    shifts_rows(N - 1, b, a);
    shifts_through_alias(N - 1, b, a);
    for (int i = 0; i < N * N; i++) printf("%g\n", b[i]);
}
