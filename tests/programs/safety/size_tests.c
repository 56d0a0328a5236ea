// The test of a region's size reads bounds from memory only where the source would, and traps on no division.
// offloads: add_rows, unsigned_rows, share, rare_rows, after_the_rows
#include "../support.h"

struct matrix { size_t rows, columns; float *data; };

void add_rows(const struct matrix *a, const struct matrix *b) {
    for (size_t i = 0; i < a->rows; i++)
        for (size_t j = 0; j < b->columns; j++) a->data[i * b->columns + j] += b->data[j];
}

void unsigned_rows(unsigned first, unsigned end, const int *columns, float *a) {
    for (unsigned i = first; i < end; i++)
        for (int j = 0; j < *columns; j++) a[(i - first) * 100 + j] *= 2;
}

void share(int total, int parts, float *a) {
    for (int i = 0; i < (parts > 0 ? total / parts : 0); i++) a[i] -= 1;
}

void rare_rows(const int *rows, const int *columns, float a[][10]) {
    for (int i = 0; i < *rows; i++)
        if (a[i][0] > 1000)
            for (int j = 1; j < *columns; j++) a[i][j] = 0;
}

struct shape { unsigned rows, columns; };

// The check that a subscript does not wrap uses `columns`, so the load of `columns` cannot wait for it.
void after_the_rows(const struct shape *shape, float *a, float *b) {
    for (long i = 0; i < shape->rows; i++) {
        for (size_t j = 0; j < shape->columns; j++) a[i * shape->columns + j] *= 2;
        b[i] += b[(size_t)shape->columns];
    }
}

int main(void) {
    float *a = make_floats(1000), *b = make_floats(100);
    int columns = 90;
    add_rows(&(struct matrix){10, 100, a}, &(struct matrix){1, 100, b});
    add_rows(&(struct matrix){0, 100, NULL}, NULL);
    unsigned_rows(3, 9, &columns, a);
    unsigned_rows(-5, 3, NULL, NULL);
    after_the_rows(&(struct shape){10, 90}, a, b);
    share(900, 3, a);
    share(900, 0, NULL);
    // The first `columns` is on the page of `rows`, and the second on the inaccessible one after it.
    int *sizes = before_guard_page((int[]){5, 100}, 2 * sizeof(int), PROT_READ);
    a[20] = 2000;
    rare_rows(sizes + 1, sizes, (void *)a);
    a[20] = 1;
    rare_rows(sizes + 1, sizes + 2, (void *)a);
    CHECKSUM(a, 1000);
}
