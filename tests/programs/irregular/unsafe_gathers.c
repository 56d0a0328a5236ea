// Gathers and scatters whose iterations do depend on each other, or that reach memory which cannot be copied.
// stays-on-host: into_source, into_indices, into_bounds, scatter, in_place, across_hole, sets_errno
// flags: -lm
#include "../fences.h"
#include <errno.h>
#include <math.h>

void into_source(int n, const int *p, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = x[p[i]] + 1;
}

void into_indices(int n, const int *p, const int *q, const int *x, int *y) {
    for (int i = 0; i < n; i++) y[i] = x[p[q[i]]];
}

void into_bounds(int n, const int *end, const int *x, int *y) {
    for (int i = 0; i < n; i++)
        for (int e = 0; e < end[i]; e++) y[i] -= x[e] > 0;
}

void scatter(int n, const int *p, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[p[i]] = x[i];
}

void in_place(int n, const int *p, double *x) {
    for (int i = 0; i < n; i++) x[i] += x[p[i]];
}

void across_hole(int n, const int *p, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = x[p[i]];
}

void sets_errno(int n, const int *p, const double *x, double *y) {
    for (int i = 0; i < n; i++) y[i] = sqrt(x[p[i]] - 1.5) > 0;
}

int main(void) {
    enum { N = 200 };
    int *p = make_ints(N, N), *q = make_ints(N, N), *values = make_ints(N, N);
    double *x = make_doubles(2 * N), *y = make_doubles(N);
    into_source(N, p, x, x + N / 2);
    CHECKSUM(x, 2 * N);
    into_indices(N, p, q, values, p);
    CHECKSUM(p, N);
    into_bounds(N, q, values, q);
    CHECKSUM(q, N);
    scatter(N, p, x, y);
    CHECKSUM(y, N);
    in_place(N, p, x);
    CHECKSUM(x, N);

    int page = getpagesize() / sizeof(double);
    double *pages = fenced_doubles(3 * page, PROT_READ);
    mprotect(pages + page, getpagesize(), PROT_NONE);
    for (int i = 0; i < N; i++) q[i] = i % 2 * 2 * page + i;
    across_hole(N, q, pages, y);
    CHECKSUM(y, N);

    sets_errno(N, p, pages, y);
    printf("errno %d\n", errno == EDOM);
}
