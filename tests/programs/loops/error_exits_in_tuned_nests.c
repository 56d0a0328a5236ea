// Whatever kernels a nest becomes, none of its error checks is lost. Each runs without an error, then with one.
// offloads: product, product_checked_by_row, factor, smooth, count, largest, converge
// min-threads: 32
#include <stdio.h>

enum { N = 40 };
static double a[N][N], b[N][N], c[N][N];
static int bins[16], keys[N * N];

int product(int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) {
                if (a[i][k] < 0) return -1;
                c[i][j] += a[i][k] * b[k][j];
            }
    return 0;
}

int product_checked_by_row(int n) {
    for (int i = 0; i < n; i++) {
        if (a[i][i] < 0) return -1;
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
    }
    return 0;
}

int factor(int n) {
    for (int k = 0; k < n; k++) {
        if (a[k][k] < 0) return -1;
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j];
        }
    }
    return 0;
}

int smooth(int n, int steps) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                if (a[i][j] < 0) return -1;
                b[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) a[i][j] = b[i][j];
    }
    return 0;
}

int count(int n) {
    for (int i = 0; i < n * n; i++) {
        if (keys[i] < 0) return -1;
        bins[keys[i]]++;
    }
    return 0;
}

int largest(int n) {
    int most = 0;
    for (int i = 0; i < n * n; i++) {
        if (keys[i] < 0) return -1;
        if (keys[i] > most) most = keys[i];
    }
    return most;
}

int converge(int n, int most_rounds) {
    int rounds = 0;
    while (b[1][1] > 0.1) {
        if (++rounds > most_rounds) return -1;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) b[i][j] *= 0.5;
    }
    return rounds;
}

static void report(int result, int is_broken) {
    double sum = 0;
    for (int i = 0; i < N * N; i++) sum += (a[i / N][i % N] + b[i / N][i % N] + c[i / N][i % N] + bins[i % 16]) * i;
    printf("%d %a\n", result, sum);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) a[i][j] = i == j ? 100 : (i + j) % 3, b[i][j] = i + j, keys[i * N + j] = i * j % 16;
    if (is_broken) a[33][33] = -50, keys[999] = -1;
}

int main(void) {
    for (int is_broken = 0; is_broken < 2; is_broken++) {
        report(0, is_broken);
        report(product(N), is_broken);
        report(product_checked_by_row(N), is_broken);
        report(factor(N), is_broken);
        report(smooth(N, 4), is_broken);
        report(count(N), is_broken);
        report(largest(N), is_broken);
        report(converge(N, is_broken ? 2 : 100), is_broken);
    }
}
