// The test of a region's size reads bounds from memory only where the source would, and traps on no division.
// offloads: add_rows, unsigned_rows, share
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

int main(void) {
    float *a = make_floats(1000), *b = make_floats(100);
    int columns = 90;
    add_rows(&(struct matrix){10, 100, a}, &(struct matrix){1, 100, b});
    add_rows(&(struct matrix){0, 100, NULL}, NULL);
    unsigned_rows(3, 9, &columns, a);
    unsigned_rows(-5, 3, NULL, NULL);
    share(900, 3, a);
    share(900, 0, NULL);
    CHECKSUM(a, 1000);
}
