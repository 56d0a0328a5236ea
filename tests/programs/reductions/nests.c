// Reductions over several loops, and a few long rows or columns.
// offloads: plane, volume, triangle, band, imperfect, row_norm, first_in_plane, by_columns, row_sums, column_sums, row_maxima, channels, planes
// min-threads: 256
// remark: reduction
#include <math.h>

#include "../support.h"

static void plane(int n, int m, const int a[n][m]) {
    long sum = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) sum += a[i][j] * (i - j);
    printf("%ld\n", sum);
}

static void volume(int n, int m, const int *a) {
    int most = 0;
    long count = 0;
    for (int i = 0; i < n; i++)
        for (int j = 1; j < m / 3; j++)
            for (int k = 0; k < m % 3 + 1; k++) {
                int value = a[i * m + j + k] ^ i;
                if (value > most) most = value;
                count += value & k;
            }
    printf("%d %ld\n", most, count);
}

static void triangle(int n, const int *a) {
    long inversions = 0;
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) inversions += a[i] > a[j];
    printf("%ld\n", inversions);
}

static void band(int n, int width, const int *a) {
    long equal = 0;
    for (int i = 0; i < n - width; i++)
        for (int j = i + 1; j <= i + width; j++) equal += a[i] == a[j];
    printf("%ld\n", equal);
}

static void imperfect(int n, int m, const int a[n][m], int *first) {
    long sum = 0;
    for (int i = 0; i < n; i++) {
        sum -= i;
        for (int j = 0; j < m; j++) sum += a[i][j];
        first[i] = i * i;
    }
    printf("%ld\n", sum);
}

/* Each row keeps the order of its sum. */
static void row_norm(int n, int m, const double a[n][m]) {
    double norm = 0;
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < m; j++) sum += fabs(a[i][j]);
        if (sum > norm) norm = sum;
    }
    printf("%a\n", norm);
}

static void first_in_plane(int n, int m, const int a[n][m]) {
    int most = -1, row = -1, column = -1;
    for (int j = 0; j < m; j++)
        for (int i = 0; i < n; i++)
            if (a[i][j] > most) { most = a[i][j]; row = i; column = j; }
    printf("%d %d %d\n", most, row, column);
}

static void by_columns(int n, int m, const int a[n][m]) {
    unsigned sum = 0;
    for (int j = 0; j < m; j++)
        for (int i = 0; i < n; i++) sum += a[i][j];
    printf("%u\n", sum);
}

static void row_sums(int n, int m, const int a[n][m], int *sums) {
    for (int i = 0; i < n; i++) {
        long sum = i;
        for (int j = 0; j < m; j++) sum += a[i][j];
        sums[i] = (int)(sum / 3);
    }
}

static void column_sums(int n, int m, const int a[n][m], int *sums) {
    for (int j = 0; j < m; j++) sums[j] = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) sums[j] += a[i][j];
}

static void row_maxima(int n, int m, const double a[n][m], int *at) {
    for (int i = 0; i < n; i++) {
        double most = 1.999;
        for (int j = 0; j < m; j++)
            if (a[i][j] > most) { most = a[i][j]; at[i] = j; }
    }
}

static void channels(int n, const int (*pixels)[5], int *most) {
    for (int i = 0; i < n; i++)
        for (int c = 0; c < 5; c++)
            if (pixels[i][c] > most[c]) most[c] = pixels[i][c];
}

static void planes(int n, int m, int length, const int a[n][m][length], int sums[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k < length; k++) sums[i][j] += a[i][j][k];
}

static void run(int n, int m) {
    int *a = make_ints(n * m, 500), *out = make_ints(n + m + 6, 100);
    double *reals = make_doubles(n * m);
    plane(n, m, (void *)a);
    volume(n, m, a);
    triangle(n * m < 150 ? n * m : 150, a);
    band(n * m, n % 20, a);
    imperfect(n, m, (void *)a, out);
    CHECKSUM(out, n);
    row_norm(n, m, (void *)reals);
    first_in_plane(n, m, (void *)a);
    by_columns(n, m, (void *)a);
    row_sums(n, m, (void *)a, out);
    CHECKSUM(out, n);
    column_sums(n, m, (void *)a, out);
    CHECKSUM(out, m);
    row_maxima(n, m, (void *)reals, out);
    CHECKSUM(out, n);
    channels(n * m / 5, (void *)a, out);
    planes(2, 3, n * m / 6, (void *)a, (void *)out);
    CHECKSUM(out, 6);
}

int main(void) {
    int sizes[][2] = {{0, 4}, {4, 0}, {1, 1}, {3, 2050}, {2, 511}, {700, 3}, {515, 33}, {37, 41}};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) run(sizes[k][0], sizes[k][1]);
}
