// Sweeps along rows and columns, of which some write what they sweep, and streaming nests. Each is run around the
// sizes of its blocks and strips.
// offloads: along_rows, along_columns, below_diagonal, there_and_back, recurrence, down_columns, add_lines, scale_rows
// remark: stream
#include "../support.h"

void along_rows(int m, int n, const double a[m][n], const double b[m][n], const double *x, double *y) {
    for (int i = 0; i < m; i++) {
        double first = 0, second = 0;
        for (int j = 0; j < n; j++) {
            first += a[i][j] * x[j];
            second += b[i][j] * x[j];
        }
        y[i] = first - second;
    }
}

void along_columns(int m, int n, const float a[n][m], const float *x, float *y) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) y[j] += x[i] * a[i][j];
}

void below_diagonal(int n, const double a[n][n], double *y) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) y[i] += a[i][j];
}

void there_and_back(int m, int n, float a[m][n]) {
    for (int i = 0; i < m; i++) {
        float level = 0;
        for (int j = 0; j < n; j++) a[i][j] = level += 0.3f * (a[i][j] - level);
        for (int j = n - 1; j >= 1; j--) a[i][j] = level += 0.3f * (a[i][j] - level);
    }
}

void recurrence(int m, int n, const double a[m][n], double p[m][n]) {
    for (int i = 0; i < m; i++) {
        for (int j = 2; j < n; j++) p[i][j] = a[i][j] / (1 + p[i][j - 1] + p[i][j - 2]);
        for (int j = n - 2; j >= 0; j--) p[i][j] += 0.5 * p[i][j + 1];
    }
}

void down_columns(int m, int n, double a[n][m]) {
    for (int j = 0; j < m; j++)
        for (int i = 1; i < n; i++) a[i][j] = 0.5 * a[i - 1][j] + 0.25 * a[i][j];
}

void add_lines(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] += 2 * x[i];
}

void scale_rows(int m, int n, const double a[m][n], const double *x, double b[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) b[i][j] = a[i][j] * x[i];
}

int main(void) {
    enum { ROOM = 34000 * 19 };
    double *a = make_doubles(ROOM), *b = make_doubles(ROOM), *x = make_doubles(34000), *y = make_doubles(34000);
    float *f = make_floats(ROOM), *u = make_floats(34000), *v = make_floats(34000);
    int shapes[][2] = {{0, 5}, {5, 0}, {1, 1}, {15, 63}, {16, 64}, {17, 65}, {70, 389}, {34000, 19}};
    for (int k = 0; k < 8; k++) {
        int m = shapes[k][0], n = shapes[k][1];
        along_rows(m, n, (void *)a, (void *)b, x, y);
        along_columns(m, n, (void *)f, u, v);
        below_diagonal(n, (void *)a, y);
        there_and_back(m, n, (void *)f);
        recurrence(m, n, (void *)a, (void *)b);
        down_columns(m, n, (void *)b);
        add_lines(m, f + k, u);
        scale_rows(m, n, (void *)b, x, (void *)a);
        CHECKSUM(a, m * n);
        CHECKSUM(f, m * n);
        CHECKSUM(y, 34000);
        CHECKSUM(v, m);
    }
    CHECKSUM(u, 34000);
}
