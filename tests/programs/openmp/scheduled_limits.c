// Nests whose meaning the scheduler must keep, by refusing them or by a check at run time.
// flags: -fopenmp
// offloads: scale, reuse_scratch, in_chunks, row_sums, top_rows, sweep
// min-threads: 1
// missed: schedule-target
#include "../support.h"

// Its arrays may be the same.
void scale(int n, const double *from, double *to) {
#pragma omp target teams distribute parallel for map(to: from[:n * n]) map(to[:n * n])
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j++) to[i * n + j] = from[i * n + j - 1] * 2 + from[i * n + j];
}

// Each thread's copy is reused by its iterations, although the directive calls them independent.
void reuse_scratch(int n, double *a) {
    double row[40];
#pragma omp target teams distribute parallel for private(row) map(a[:n * 40])
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < 40; j++) row[j] = a[i * 40 + j];
        for (int j = 0; j < 40; j++) a[i * 40 + j] = row[39 - j] + i;
    }
}

// One thread runs a chunk in order.
void in_chunks(int n, double *a) {
#pragma omp target parallel for schedule(static, 4) map(a[:n * n])
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (i % 4) a[i * n + j] += a[(i - 1) * n + j];
}

// Only the shared loop is independent.
void row_sums(int n, double *a) {
#pragma omp target teams distribute parallel for map(a[:n * n])
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j++) a[i * n + j] += a[i * n + j - 1];
}

// The rows that it never reads are not mapped.
void top_rows(int n, const int *wanted, const double *a, double *transposed) {
#pragma omp target teams distribute parallel for collapse(2) map(to: wanted[:n], a[:3 * n]) map(transposed[:n * n])
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (wanted[j]) transposed[i * n + j] = a[j * n + i];
}

// The loop around the shared one carries a dependence.
void sweep(int n, double (*a)[n][n]) {
#pragma omp target map(a[:5])
    for (int t = 1; t < 5; t++)
#pragma omp parallel for collapse(2)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[t][i][j] += a[t - 1][i - 1][j] + a[t - 1][i + 1][j] + a[t - 1][i][j - 1] + a[t - 1][i][j + 1];
}

int main(void) {
    enum { N = 40 };
    double *a = make_doubles(5 * N * N), *b = make_doubles(N * N);
    int wanted[N] = {1, 0, 1};
    scale(N, a, b);
    scale(N, b, b);
    reuse_scratch(N, a);
    in_chunks(N, a);
    row_sums(N, a);
    top_rows(N, wanted, a, b);
    sweep(N, (void *)a);
    CHECKSUM(a, 5 * N * N);
    CHECKSUM(b, N * N);
}
