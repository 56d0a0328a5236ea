// Gathers in time loops, of values and at indices that the region itself writes. The data crosses the bus a few times
// at most, however many steps there are.
// offloads: power_steps, swapped_steps, two_nests, drift
// max-bytes-to-device: 30000
// max-launches: 280
#include "../fences.h"

void power_steps(int steps, int n, const int *start, const int *column, const double *value, double *x, double *y) {
    for (int t = 0; t < steps; t++) {
        for (int r = 0; r < n; r++) {
            double sum = 0;
            for (int e = start[r]; e < start[r + 1]; e++) sum += value[e] * x[column[e]];
            y[r] = sum;
        }
        for (int r = 0; r < n; r++) x[r] = 0.1 * y[r] + 0.5;
    }
}

void swapped_steps(int steps, int n, const int *left, const int *right, double *u, double *v) {
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) v[i] = 0.5 * (u[left[i]] + u[right[i]]) + 0.25;
        double *old = u;
        u = v, v = old;
    }
}

void two_nests(int n, const double *x, int *cell, const double *field, double *y) {
    for (int i = 0; i < n; i++) cell[i] = (int)(100 * (x[i] - 1));
    for (int i = 0; i < n; i++) y[i] = field[cell[n - 1 - i]];
}

/* The particles reach more of the field in each step. */
void drift(int steps, int n, double *x, const double *field) {
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < n; i++) x[i] += 5 * field[(int)x[i]];
}

int main(void) {
    enum { N = 130 };
    int *start = make_starts(N, 9), *column = make_ints(start[N], N), *left = make_ints(N, N), *right = make_ints(N, N);
    double *value = make_doubles(start[N]), *x = make_doubles(N), *y = make_doubles(N), *position = make_doubles(N);
    two_nests(N, x, make_ints(N, 1 << 30), fenced_doubles(100, PROT_READ), y);
    CHECKSUM(y, N);
    power_steps(110, N, start, column, value, x, y);
    CHECKSUM(x, N);
    swapped_steps(41, N, left, right, x, y);
    CHECKSUM(x, N);
    CHECKSUM(y, N);
    drift(40, N, position, fenced_doubles(402, PROT_READ));
    CHECKSUM(position, N);
}
