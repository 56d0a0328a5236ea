// Loops over the same grid share a kernel, and a sequential loop over little data runs inside one block.
// offloads: kick_and_drift, with_ends, ring, pinned_edge, ensemble
// max-launches: 25
// remark: fold-launches
#include "../support.h"

void kick_and_drift(int n, double *x, double *y, double *vx, double *vy) {
    for (int i = 0; i < n; i++) vx[i] -= 0.1 * x[i];
    for (int i = 0; i < n; i++) vy[i] -= 0.1 * y[i];
    for (int i = 0; i < n; i++) x[i] += 0.1 * vx[i];
    for (int i = 0; i < n; i++) y[i] += 0.1 * vy[i];
}

// The ends go to the first and the last thread of the loop between them.
void with_ends(int n, const double *x, double *slope) {
    for (int i = 0; i < 1; i++) slope[i] = x[1] - x[0];
    for (int i = 1; i < n - 1; i++) slope[i] = (x[i + 1] - x[i - 1]) / 2;
    for (int i = n - 1; i < n; i++) slope[i] = x[i] - x[i - 1] + slope[i - 1];
}

void ring(int steps, float now[300], float next[300]) {
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < 300; i++) next[i] = (now[(i + 299) % 300] + now[(i + 1) % 300]) / 2;
        for (int i = 0; i < 300; i++) now[299 - i] = next[i] + step;
    }
}

// The corner and the edge are short beside the plane, and share a launch.
void pinned_edge(int steps, int n, double a[n][n], double *edge, double *corner) {
    for (int step = 0; step < steps; step++) {
        *corner = a[n - 1][n - 1] / 2;
        for (int j = 0; j < n; j++) edge[j] = a[j][n - 1 - j] * *corner;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) a[i][j] = (a[i][j] + edge[i]) / (1 + edge[j]);
    }
}

// Each member of the ensemble gets a block, whose threads share its cells.
void ensemble(int members, int steps, int n, float u[members][n], float flux[members][n]) {
    for (int m = 0; m < members; m++)
        for (int step = 0; step < steps; step++) {
            for (int i = 1; i < n; i++) flux[m][i] = u[m][i] - u[m][i - 1];
            for (int i = 1; i < n - 1; i++) u[m][i] += 0.25f * (flux[m][n - i] - flux[m][i]);
        }
}

int main(void) {
    double *x = make_doubles(999), *y = make_doubles(999), *vx = make_doubles(999), *vy = make_doubles(999);
    float *now = make_floats(300), *next = make_floats(300);
    double *a = make_doubles(40 * 40), corner = 0;
    kick_and_drift(999, x, y, vx, vy);
    with_ends(999, x, y);
    ring(50, now, next);
    pinned_edge(10, 40, (void *)a, vx, &corner);
    ensemble(2, 9, 150, (void *)now, (void *)next);
    CHECKSUM(x, 999);
    CHECKSUM(y, 999);
    CHECKSUM(vx, 999);
    CHECKSUM(now, 300);
    CHECKSUM(next, 300);
    CHECKSUM(a, 40 * 40);
    CHECKSUM(&corner, 1);
}
