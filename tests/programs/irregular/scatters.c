// Writes through indices. Only the elements that are written come back: the page between them is read-only.
// offloads: permute, update_rows, move_on
#include "../fences.h"

void permute(int n, const int *to, const double *x, double *y) {
#pragma polygpu independent
    for (int i = 0; i < n; i++)
        if (to[i] >= 0) y[to[i]] = x[i];
}

void update_rows(int n, int m, const int *row, double **a) {
#pragma polygpu independent
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[row[i]][j] += i;
}

/* A lost round must leave no trace in `y`, and the chain's first link must not send two threads to one element. */
void move_on(int n, const int *p, const int *q, double *y) {
#pragma polygpu independent
    for (int i = 0; i < n; i++) y[q[p[i]]] += i;
}

int main(void) {
    enum { N = 100 };
    int page = getpagesize() / sizeof(double), to[N], order[N];
    double *x = make_doubles(N), *y = fenced_doubles(3 * page, PROT_READ | PROT_WRITE), **a = make_rows(2 * N, 9, 0);
    mprotect(y + page, getpagesize(), PROT_READ);
    for (int i = 0; i < N; i++) to[i] = i % 5 == 0 ? -1 : i % 2 ? page - i : 3 * page - i, order[i] = i * 37 % N;
    permute(N, to, x, y);
    CHECKSUM(y, 3 * page);
    move_on(N, order, order, x);
    CHECKSUM(x, N);
    for (int i = 0; i < N; i++) a[2 * i + 1] = NULL, order[i] *= 2;
    update_rows(N, 9, order, a);
    checksum_rows("a", a, 2 * N, 9, 0);
}
