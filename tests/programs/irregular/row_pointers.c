// Matrices behind tables of pointers, with rows that are allocated one by one, cut from one block, shared or null.
// offloads: with_borders, in_struct, three_levels, only_some, triangle, ragged_scale, ragged_lists, rows_by_index
// offloads: members, every_other, each_object, chosen_rows
// min-offloaded: 15
// max-launches: 20
// remark: row-pointers
#include "../fences.h"

void with_borders(int n, int m, double **in, double **out) {
    for (int j = 0; j < m; j++) out[0][j] = in[0][0], out[n - 1][j] = in[n - 1][j];
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) out[i][j] = in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1];
}

void chosen_rows(int n, int m, double **in, double **out) {
    for (int i = 0; i < n; i++) {
        const double *row = in[i], *up = i > 0 ? in[i - 1] : row, *down = i + 1 < n ? in[i + 1] : in[0];
        for (int j = 0; j < m; j++) out[i][j] += up[j] * row[j] - down[j];
    }
}

struct matrix {
    int rows, columns;
    double **at;
};

void in_struct(struct matrix *a, const struct matrix *b) {
    for (int i = 0; i < a->rows; i++) {
        double *row = a->at[i];
        for (int j = 0; j < a->columns; j++) *row++ += b->at[j][i];
    }
}

void three_levels(int n, double ***u, double ***v) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            for (int k = 1; k < n; k++) v[i][j][k] = u[i - 1][j][k] + u[i][j - 1][k] * u[i][j][k - 1];
}

void only_some(int n, int m, double **a) {
    for (int i = 0; i < n; i++)
        if (a[i])
            for (int j = 0; j < m; j++) a[i][j] *= 3;
}

void every_other(int n, int m, double **a) {
    for (int i = 0; i < n; i += 2)
        for (int j = 0; j < m; j++) a[i][j] += j;
}

void triangle(int n, double **a, const double *x) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) a[i][j] += x[i] * x[j];
}

void ragged_scale(int n, const int *length, double **a) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < length[i]; j++) a[i][j] *= i;
}

void ragged_lists(int n, const int *degree, int **neighbours, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < degree[i]; k++) y[i] += x[neighbours[i][k]];
}

void rows_by_index(int n, int m, const int *id, double **table, double **out) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) out[i][j] -= table[id[i]][j];
}

struct line {
    double *real, *imaginary, first;
};

void members(int n, int m, struct line *lines) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++) lines[i].real[j] *= lines[i].imaginary[j];
        lines[i].first = lines[i].real[0];
    }
}

struct body {
    double x, v;
};

void each_object(int n, struct body **bodies) {
    for (int i = 0; i < n; i++) bodies[i]->x += 0.5 * bodies[i]->v;
}

int main(void) {
    enum { N = 70, M = 20 };
    double **a = make_rows(N, M, 0), **b = make_rows(N, M, 0), **cut = make_rows(N, 0, 0);
    double *block = fenced_doubles(N * M, PROT_READ | PROT_WRITE), *x = make_doubles(N);
    for (int i = 0; i < N; i++) cut[i] = block + (N - 1 - i) * M;
    with_borders(N, M, a, b);
    chosen_rows(N, M, READ_ONLY(a, N), b);
    with_borders(N, M, b, READ_ONLY(cut, N));
    CHECKSUM(block, N * M);

    /* Rows that are only read may be one. */
    a[5] = a[9] = fenced_doubles(M, PROT_READ);
    for (int size = 0; size <= M; size = size ? size * M : 1) {
        in_struct(&(struct matrix){size, size, b}, &(struct matrix){size, size, a});
        checksum_rows("in_struct", b, N, M, 0);
    }
    rows_by_index(N, M, make_ints(N, N), a, b);
    checksum_rows("rows_by_index", b, N, M, 0);
    struct line lines[N];
    for (int i = 0; i < N; i++) lines[i] = (struct line){b[i], a[i], 0};
    members(N, M, lines);
    each_object(N, (struct body **)b);
    checksum_rows("members", b, N, M, 0);
    CHECKSUM(&lines[N - 1].first, 1);

    for (int i = 1; i < N; i += 2) b[i] = NULL;
    only_some(N, M, b);
    every_other(N, M, b);
    checksum_rows("only_some", b, N, M, 0);

    double **u[6], **v[6] = {NULL};
    for (int i = 0; i < 6; i++) u[i] = make_rows(6, 6, 0), v[i] = i ? make_rows(6, 6, 0) : NULL;
    u[0][0] = NULL;
    three_levels(6, u, v);
    for (int i = 1; i < 6; i++) checksum_rows("three_levels", v[i], 6, 6, 0);

    double **lower = make_rows(N, 1, 1);
    lower[3] = fenced_doubles(4, PROT_READ | PROT_WRITE);
    triangle(N, lower, x);
    checksum_rows("triangle", lower, N, 1, 1);

    int *start = make_starts(N, 9), length[N], *lists[N];
    block = fenced_doubles(start[N], PROT_READ | PROT_WRITE);
    for (int i = 0; i < N; i++) {
        length[i] = start[i + 1] - start[i], cut[i] = block + start[i];
        lists[i] = length[i] ? make_ints(length[i], N) : NULL;
    }
    ragged_scale(N, length, cut);
    CHECKSUM(block, start[N]);
    double *y = make_doubles(N);
    length[0] = 1, lists[0] = READ_ONLY(&length[0], 1);
    ragged_lists(N, length, lists, x, y);
    CHECKSUM(y, N);
}
