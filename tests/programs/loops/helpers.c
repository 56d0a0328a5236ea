// Calls to functions of the same file: nested, with early returns, with loops, and with results through pointers.
// offloads: classify, row_products
// remark: inline
#include "../support.h"

static int clamp(int value, int low, int high) {
    if (value < low) return low;
    if (value > high) return high;
    return value;
}

static void divide(int value, int *quotient, int *rest) {
    *quotient = clamp(value / 10, 5, 80);
    *rest = value % 10;
}

static inline double *at(double *matrix, int pitch, int row, int column) { return matrix + row * pitch + column; }

double dot(int n, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

void classify(int n, const int *in, int *out) {
    for (int i = 0; i < n; i++) {
        int quotient, rest;
        divide(in[i], &quotient, &rest);
        out[i] = quotient * 100 + rest;
    }
}

void row_products(int rows, int columns, double *matrix, const double *x, double *y) {
    for (int r = 0; r < rows; r++) y[r] = dot(columns, at(matrix, columns, r, 0), x);
}

int main(void) {
    int *in = make_ints(600, 1000), *out = make_ints(600, 2);
    classify(600, in, out);
    CHECKSUM(out, 600);
    double *matrix = make_doubles(130 * 45), *x = make_doubles(45), *y = make_doubles(130);
    row_products(130, 45, matrix, x, y);
    CHECKSUM(y, 130);
}
