// Sparse matrices in their usual forms. Every input ends at an inaccessible page, and some rows are empty.
// offloads: rows_in_struct, rows_with_sizes, rows_from_one, walked_by_pointers, padded_rows, padded_columns
// offloads: times_dense, blocks_of_two
// min-offloaded: 11
// remark: gather
#include "../fences.h"

struct matrix {
    int rows;
    const int *start, *column;
    const double *value;
};

void rows_in_struct(const struct matrix *a, const double *x, double *y) {
    for (int r = 0; r < a->rows; r++) {
        y[r] = 0;
        for (int e = a->start[r]; e < a->start[r + 1]; e++) y[r] += a->value[e] * x[a->column[e]];
    }
}

void rows_with_sizes(size_t rows, const size_t *start, const unsigned *column, const double *value, const double *x,
                     double *y) {
    for (size_t r = 0; r < rows; ++r) {
        double sum = y[r];
        for (size_t e = start[r]; e != start[r + 1]; ++e) sum += value[e] * x[column[e]];
        y[r] = sum;
    }
}

/* Columns count from one, so a column that has not been read yet must not be taken for zero. */
void rows_from_one(int rows, const int *start, const int *column, const double *value, const double *x, double *y) {
    for (int r = 0; r < rows; r++) {
        double sum = 0;
        int e = start[r];
        while (e < start[r + 1]) sum += value[e] * x[column[e] - 1], e++;
        y[r] = sum;
    }
}

void walked_by_pointers(int rows, const int *start, const int *column, const double *value, const double *x, double *y) {
    for (int r = 0; r < rows; r++) {
        const double *v = value + start[r];
        const int *c = &column[start[r]];
        double sum = 0;
        for (int left = start[r + 1] - start[r]; left > 0; left--) sum += *v++ * x[*c++];
        y[r] = sum;
    }
}

void padded_rows(int rows, int width, const int *column, const double *value, const double *x, double *y) {
    for (int r = 0; r < rows; r++) {
        double sum = 0;
        for (int k = 0; k < width; k++)
            if (column[r * width + k] >= 0) sum += value[r * width + k] * x[column[r * width + k]];
        y[r] = sum;
    }
}

void padded_columns(int rows, int width, const int *column, const double *value, const double *x, double *y) {
    for (int k = 0; k < width; k++)
        for (int r = 0; r < rows; r++) {
            int c = column[k * rows + r];
            if (c == -1) continue;
            y[r] += value[k * rows + r] * x[c];
        }
}

void times_dense(int rows, int n, const int *start, const int *column, const double *value, const double *b, double *c) {
    for (int r = 0; r < rows; r++)
        for (int e = start[r]; e < start[r + 1]; e++)
            for (int j = 0; j < n; j++) c[r * n + j] += value[e] * b[column[e] * n + j];
}

void blocks_of_two(int rows, const int *start, const int *column, const double *value, const double *x, double *y) {
    for (int r = 0; r < rows; r++)
        for (int i = 0; i < 2; i++) {
            double sum = 0;
            for (int e = start[r]; e < start[r + 1]; e++)
                for (int j = 0; j < 2; j++) sum += value[4 * e + 2 * i + j] * x[2 * column[e] + j];
            y[2 * r + i] = sum;
        }
}

int main(void) {
    enum { ROWS = 150, COLUMNS = 90, WIDTH = 5 };
    int *made = make_starts(ROWS, 6), count = made[ROWS], *columns = make_ints(count, COLUMNS);
    const int *start = READ_ONLY(made, ROWS + 1), *column = READ_ONLY(columns, count);
    const double *value = fenced_doubles(count, PROT_READ), *x = fenced_doubles(COLUMNS, PROT_READ);
    double *y = fenced_doubles(ROWS, PROT_READ | PROT_WRITE);

    for (struct matrix a = {0, start, column, value}; a.rows <= ROWS; a.rows = a.rows ? a.rows * ROWS : 1) {
        rows_in_struct(&a, x, y);
        CHECKSUM(y, ROWS);
    }
    rows_in_struct(&(struct matrix){ROWS, calloc(ROWS + 1, sizeof(int)), NULL, NULL}, NULL, y);
    CHECKSUM(y, ROWS);

    size_t *wide = malloc((ROWS + 1) * sizeof *wide);
    for (int r = 0; r <= ROWS; r++) wide[r] = start[r];
    rows_with_sizes(ROWS, wide, (const unsigned *)column, value, x, y);
    CHECKSUM(y, ROWS);
    walked_by_pointers(ROWS, start, column, value, x, y);
    CHECKSUM(y, ROWS);

    const double *b = fenced_doubles(COLUMNS * 7, PROT_READ), *blocks = fenced_doubles(4 * count, PROT_READ);
    double *c = make_doubles(ROWS * 7);
    times_dense(ROWS, 7, start, column, value, b, c);
    CHECKSUM(c, ROWS * 7);
    blocks_of_two(ROWS, start, column, blocks, b + COLUMNS * 5, c);
    CHECKSUM(c, ROWS * 7);

    const double *first = after_guard_page(x, COLUMNS * sizeof *x, PROT_READ);
    for (int e = 0; e < count; e++) columns[e]++;
    rows_from_one(ROWS, start, columns, value, first, y);
    CHECKSUM(y, ROWS);

    int *padded = make_ints(ROWS * WIDTH, 2 * COLUMNS);
    for (int e = 0; e < ROWS * WIDTH; e++) padded[e] = padded[e] < COLUMNS ? padded[e] : -1;
    padded_rows(ROWS, WIDTH, padded, c, first, y);
    CHECKSUM(y, ROWS);
    padded_columns(ROWS, WIDTH, padded, c, first, y);
    CHECKSUM(y, ROWS);
}
