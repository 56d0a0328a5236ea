// Nests that are parallel only after an interchange or a skew, or inside a sequential loop.
// offloads: column_scan, wavefront, eliminate
#include "../support.h"

void column_scan(int rows, int columns, double a[rows][columns]) {
    for (int r = 1; r < rows; r++)
        for (int c = 0; c < columns; c++) a[r][c] += a[r - 1][c];
}

void wavefront(int n, double a[n][n]) {
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) a[i][j] = (a[i][j] + a[i - 1][j] + a[i][j - 1]) / 3;
}

void eliminate(int n, double a[n][n]) {
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k] + 100;
            for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j];
        }
}

int main(void) {
    double *a = make_doubles(100 * 100);
    column_scan(50, 200, (void *)a);
    CHECKSUM(a, 100 * 100);
    wavefront(100, (void *)a);
    CHECKSUM(a, 100 * 100);
    eliminate(40, (void *)a);
    CHECKSUM(a, 100 * 100);
}
