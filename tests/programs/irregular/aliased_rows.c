// Rows that overlap each other, another array or their own table. The original code runs.
// stays-on-host: same_row, sliding_rows, row_is_vector, shared_with_input, holds_its_table, ragged_overlap, unreadable
#include "../fences.h"

#define UPDATE(name) \
    void name(int n, int m, double **a, const double *v) { \
        for (int i = 0; i < n; i++) \
            for (int j = 0; j < m; j++) a[i][j] = a[i][j] * 0.5 + v[j]; \
    }
UPDATE(same_row)
UPDATE(sliding_rows)
UPDATE(row_is_vector)

void shared_with_input(int n, int m, double **a, double **b) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[i][j] += b[i][j];
}

void holds_its_table(int n, int m, void ***a, void *value) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) a[i][j] = value;
}

void ragged_overlap(int n, const int *length, double **a) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < length[i]; j++) a[i][j] = a[i][j] * 0.5 + i;
}

void unreadable(int n, int m, const int *is_used, double **a, double *y) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) y[i * m + j] = is_used[i] ? a[i][j] : 0;
}

int main(void) {
    enum { N = 70, M = 20 };
    double **a = make_rows(N, M, 0), **b = make_rows(N, M, 0), *v = make_doubles(M), *block = make_doubles(N * M);
    row_is_vector(N, M, a, a[30]);
    b[60] = a[2];
    shared_with_input(N, M, a, b);
    a[40] = a[3];
    same_row(N, M, a, v);
    checksum_rows("a", a, N, M, 0);

    int length[N];
    for (int i = 0; i < N; i++) b[i] = block + i * (M - 1), length[i] = i == 33 ? M : i % M;
    sliding_rows(N, M, b, v);
    ragged_overlap(N, length, b);
    CHECKSUM(block, N * M);

    length[0] = 0, a[0] = fenced_doubles(M, PROT_NONE);
    unreadable(N, M, length, a, block);
    CHECKSUM(block, N * M);

    /* The first row is the end of the table, so the last rows all become `spare`. */
    void *spare[M] = {NULL}, ***table = (void ***)make_rows(N, M, 0), **last = table[N - 1], *before = last[0];
    table[0] = (void **)&table[N - M];
    holds_its_table(N, M, table, spare);
    printf("%d %d\n", spare[M - 1] == spare, last[0] == before);
}
