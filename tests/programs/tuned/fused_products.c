// Fused products give the bits of fma() in the source's order: on the tensor cores, in partial strips, on the diagonal
// of a triangle, and with zeros of either sign and infinities beside the padding.
// reference: none
// flags: -ffp-contract=fast
// offloads: scaled, subtracted, triangular, batched, single, row_sums
// remark: tensor-cores
#include <math.h>

#include "../support.h"

void scaled(int m, int n, int depth, double alpha, const double *a, const double *b, double *c) {
    for (int i = 0; i < m; i++)
        for (int k = 0; k < depth; k++)
            for (int j = 0; j < n; j++) c[i * n + j] += alpha * a[i * depth + k] * b[k * n + j];
}

void subtracted(int m, int n, int depth, const double a[depth][m], const float b[n][depth], double c[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < depth; k++) c[i][j] -= b[j][k] * a[k][i];
}

void triangular(int m, int n, const double a[m][m], const double b[m][n], double c[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k <= i; k++) c[i][j] += a[i][k] * b[k][j];
}

void batched(int count, int m, int n, int depth, const double a[count][m][depth], const double b[depth][n],
             double c[count][m][n]) {
    for (int s = 0; s < count; s++)
        for (int i = 0; i < m; i++)
            for (int j = 0; j < n; j++) {
                double sum = 0;
                for (int k = 0; k < depth; k++) sum += a[s][i][k] * b[k][j];
                c[s][i][j] -= sum;
            }
}

void single(int m, int n, int depth, const float a[m][depth], const float b[depth][n], float c[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < depth; k++) c[i][j] += a[i][k] * b[k][j];
}

void row_sums(int m, int depth, const double a[m][depth], const double *x, double *y) {
    for (int i = 0; i < m; i++)
        for (int k = 0; k < depth; k++) y[i] += a[i][k] * x[k];
}

enum { ROOM = 66 * 129 * 131 };
static double *a, *b, *c, *before;
static float *narrow, *other;

// Runs `call`, and compares each result with `steps` fused steps from `start`, after which `finish` is the result.
#define CHECK_SUMS(call, rows, columns, start, steps, p, q, finish) \
    do { \
        memcpy(c, before, (size_t)(rows) * (columns) * sizeof *c); \
        call; \
        for (int i = 0; i < (rows); i++) \
            for (int j = 0; j < (columns); j++) { \
                double old = before[i * (columns) + j]; \
                volatile double sum = start; \
                for (int k = 0; k < (steps); k++) sum = fma(p, q, sum); \
                double expected = finish; \
                EXPECT(memcmp(&c[i * (columns) + j], &expected, sizeof expected) == 0); \
            } \
    } while (0)

static void check(int m, int n, int depth) {
    CHECK_SUMS(scaled(m, n, depth, 1.1, a, b, c), m, n, old, depth, 1.1 * a[i * depth + k], b[k * n + j], sum);
    CHECK_SUMS(subtracted(m, n, depth, (void *)a, (void *)narrow, (void *)c), m, n, old, depth,
               -(double)narrow[j * depth + k], a[k * m + i], sum);
    CHECK_SUMS(triangular(m, n, (void *)a, (void *)b, (void *)c), m, n, old, i + 1, a[i * m + k], b[k * n + j], sum);
    CHECK_SUMS(row_sums(m, depth, (void *)a, b, c), m, 1, old, depth, a[i * depth + k], b[k], sum);

    float *results = memset(c, 0, (size_t)m * n * sizeof *results);
    single(m, n, depth, (void *)narrow, (void *)other, (void *)results);
    for (int i = 0; i < m * n; i++) {
        volatile float sum = 0;
        for (int k = 0; k < depth; k++) sum = fmaf(narrow[i / n * depth + k], other[k * n + i % n], sum);
        EXPECT(results[i] == sum);
    }
}

int main(void) {
    a = make_doubles(ROOM);
    b = make_doubles(ROOM);
    c = make_doubles(ROOM);
    before = make_doubles(ROOM);
    narrow = make_floats(130 * 130);
    other = make_floats(130 * 130);
    int shapes[][3] = {{0, 5, 5}, {5, 5, 0}, {1, 1, 1}, {63, 65, 15}, {64, 64, 16}, {65, 63, 17}, {130, 128, 70}};
    for (int k = 0; k < 7; k++) check(shapes[k][0], shapes[k][1], shapes[k][2]);

    // Enough blocks for the largest tile.
    CHECK_SUMS(batched(66, 129, 131, 35, (void *)a, (void *)b, (void *)c), 66 * 129, 131, 0, 35, a[i * 35 + k],
               b[k * 131 + j], old - sum);

    for (volatile int k = 0; k < 70 * 70; k++) a[k] = before[k] = -0.0;
    check(66, 67, 19);
    for (volatile int k = 0; k < 70 * 70; k++) a[k] = 1, b[k] = k % 101 ? b[k] : INFINITY;
    check(66, 67, 19);
    puts("ok");
}
