// Under the flag, floating-point sums and products run in parallel too, and later kernels use their results.
// offloads: dot, moments, product, matrix_vector, weights, centroids, normalize, gradients
// flags: -fassociative-math -fno-signed-zeros -fno-trapping-math
// tolerance: 1e-10
// min-threads: 256
// remark: reduction
#include <math.h>

#include "../support.h"

static double dot(int n, const double *x, const double *y) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}

static void moments(int n, const float *x, double *out) {
    for (int i = 0; i < n; i++) {
        out[0] = fma(x[i], -2, out[0] - x[i]);
        if (x[i] > 1.5f) out[1] = x[i] * x[i] + out[1] + 1;
    }
}

static double product(int n, const double *x) {
    double result = 2;
    for (int i = 0; i < n; i++) result *= 1 + x[i] / n;
    return result;
}

static void matrix_vector(int n, int m, const double a[n][m], const double *x, double *y) {
    for (int i = 0; i < n; i++) {
        y[i] = 0;
        for (int j = 0; j < m; j++) y[i] += a[i][j] * x[j];
    }
}

static void weights(int n, const int *key, const double *w, double *bins) {
    for (int i = 0; i < n; i++) bins[key[i]] += w[i];
}

static void centroids(int n, int k, const int *label, const double (*point)[3], double (*sum)[3], int *count) {
    for (int i = 0; i < n; i++) {
        count[label[i] % k]++;
        for (int d = 0; d < 3; d++) sum[label[i] % k][d] += point[i][d];
    }
}

static void normalize(int steps, int n, double *x) {
    for (int t = 0; t < steps; t++) {
        double norm = 0;
        for (int i = 0; i < n; i++) norm += x[i] * x[i];
        norm = sqrt(norm);
        for (int i = 0; i < n; i++) x[i] = x[i] / norm + 0.01;
    }
}

/* Conjugate gradients, with a tridiagonal matrix. */
static double gradients(int steps, int n, double *x, double *r, double *p, double *q) {
    double rho = 0;
    for (int i = 1; i < n - 1; i++) rho += r[i] * r[i];
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) q[i] = 4 * p[i] - p[i - 1] - p[i + 1];
        double alpha = rho / dot(n - 2, p + 1, q + 1), next = 0;
        for (int i = 1; i < n - 1; i++) {
            x[i] += alpha * p[i];
            r[i] -= alpha * q[i];
            next += r[i] * r[i];
        }
        for (int i = 1; i < n - 1; i++) p[i] = r[i] + next / rho * p[i];
        rho = next;
    }
    return rho;
}

static void run(int n) {
    double *a = make_doubles(3 * n), *x = make_doubles(n), *y = make_doubles(n + 3), out[2] = {1, 2};
    double once = dot(n, x, y), again = dot(n, x, y);
    EXPECT(once == again);
    moments(n, make_floats(n), out);
    printf("%.17g %.17g %.17g %.17g\n", once, out[0], out[1], product(n, x));
    matrix_vector(3, n, (void *)a, x, y);
    PRINT_ALL(y, 3);
    for (int bins = 3; bins <= 3000; bins *= 10) {
        int *key = make_ints(n, bins);
        double *first = calloc(bins, sizeof *first), *second = calloc(bins, sizeof *second);
        weights(n, key, x, first);
        if (bins == 30) {
            weights(n, key, x, second);
            EXPECT(memcmp(first, second, bins * sizeof *first) == 0);
        }
        PRINT_ALL(first, bins < 40 ? bins : 40);
    }
    double sums[12] = {0};
    int counts[4] = {0};
    centroids(n, 4, make_ints(n, 100), (void *)a, (void *)sums, counts);
    PRINT_ALL(sums, 12);
    PRINT_ALL(counts, 4);
    normalize(3, n, x);
    PRINT_ALL(x, n < 3 ? n : 3);
}

int main(void) {
    int sizes[] = {0, 1, 257, 1024, 4100};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) run(sizes[k]);

    int n = 2000;
    double *x = make_doubles(n), *r = make_doubles(n), *p = calloc(n, sizeof *p), *q = make_doubles(n);
    memcpy(p + 1, r + 1, (n - 2) * sizeof *p);
    printf("%.17g\n", gradients(4, n, x, r, p, q));
    PRINT_ALL(x, 8);
}
