// Hot loops of a few iterations, for host_overhead.py: `small_loops NAME REPEATS`.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

typedef struct {
    int rows, columns;
    double *values;
} Matrix;

static double x[8] = {1, 2, 3, 4}, y[8], z[8];
// The compiler must not know the sizes.
static volatile int four = 4;

APART void add_scaled(int n, double a, const double *from, double *to) {
    for (int i = 0; i < n; i++) to[i] += a * from[i];
}

APART void multiply(int n, int m, int l, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            double sum = 0;
            for (int k = 0; k < l; k++) sum += a[i * l + k] * b[k * m + j];
            c[i * m + j] = sum;
        }
}

APART void add_matrix(Matrix *to, const Matrix *from) {
    for (int i = 0; i < to->rows; i++)
        for (int j = 0; j < to->columns; j++) to->values[i * to->columns + j] += from->values[i * from->columns + j];
}

APART void add_three(double *to, const double *from) {
    for (int i = 0; i < 3; i++) to[i] += from[i];
}

static void damp(int n, double a, double *to) {
    for (int i = 0; i < n; i++) to[i] = to[i] * a + 1;
}

// The `asm` keeps the repeating loop from being a region itself.
#define CASE(name, statement)                                                                                          \
    APART void name(long repeats, int n) {                                                                             \
        Matrix a = {n / 2, n / 2, y}, b = {n / 2, n / 2, x};                                                           \
        for (long repeat = 0; repeat < repeats; repeat++) {                                                            \
            statement;                                                                                                 \
            __asm__ volatile("" ::: "memory");                                                                         \
        }                                                                                                              \
        (void)a, (void)b;                                                                                              \
    }

CASE(called, add_scaled(n, 0.5, x, y))
CASE(inlined, damp(n, 0.5, y); damp(n, 0.25, z))
CASE(inner, for (int i = 0; i < n; i++) y[i] = y[i] * 0.5 + x[i])
CASE(product, multiply(n / 2, n / 2, n / 2, x, x, z))
CASE(sizes_in_struct, add_matrix(&a, &b))
CASE(constant, add_three(y, x))

int main(int argc, char **argv) {
#define RUN(name)                                                                                                      \
    if (argc == 3 && !strcmp(argv[1], #name)) name(atol(argv[2]), four)
    RUN(called);
    RUN(inlined);
    RUN(inner);
    RUN(product);
    RUN(sizes_in_struct);
    RUN(constant);
    printf("%g\n", y[1] + z[1]);
}
