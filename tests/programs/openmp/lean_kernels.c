// The kernels whose instructions, barriers and registers docs/device-passes.md counts.
// flags: -fopenmp
// offloads: saxpy, dot, team_locals
#include "../support.h"

void saxpy(int n, float a, const float *x, float *y) {
#pragma omp target teams distribute parallel for map(to: x[:n]) map(y[:n])
    for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

double dot(int n, const double *x, const double *y) {
    double sum = 0;
#pragma omp target teams distribute parallel for map(to: x[:n], y[:n]) reduction(+: sum)
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}

void team_locals(int rows, double *table) {
#pragma omp target teams distribute map(table[:rows * 128])
    for (int r = 0; r < rows; r++) {
        double staged[128], scale = table[r * 128];
#pragma omp parallel for
        for (int c = 0; c < 128; c++) staged[c] = table[r * 128 + c] * scale;
        staged[0] += r;
#pragma omp parallel for
        for (int c = 0; c < 128; c++) table[r * 128 + c] = staged[c] - staged[(c + 1) % 128];
    }
}

enum { N = 65536 };

int main(void) {
    float *x = make_floats(N), *y = make_floats(N);
    double *table = make_doubles(N), *whole = make_doubles(N);
    saxpy(N, 0.75f, x, y);
    CHECKSUM(y, N);
    team_locals(N / 128, table);
    CHECKSUM(table, N);
    /* Whole numbers add up exactly in any order. */
    for (int i = 0; i < N; i++) whole[i] = (int)(whole[i] * 100);
    printf("%.17g\n", dot(N, whole, whole));
}
