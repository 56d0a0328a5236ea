// A scratch array that every iteration reuses gets a copy for each, and ends with the last iteration's values.
// offloads: rotate_rows, smooth_rows, through_a_global
// min-threads: 256
// max-launches: 40
// remark: expand
#include "../support.h"

void rotate_rows(int rows, int n, double m[rows][n], const double turn[n][n], double *row) {
    for (int r = 0; r < rows; r++) {
        for (int c = 0; c < n; c++) {
            row[c] = 0;
            for (int k = 0; k < n; k++) row[c] += m[r][k] * turn[k][c];
        }
        for (int c = 0; c < n; c++) m[r][c] = row[c] / n;
    }
}

// Later rows use less of the scratch array, so its final values come from several iterations.
void smooth_rows(int sweeps, int n, float grid[n][n], float *line) {
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int x = 0; x < n; x++) {
            for (int y = 0; y < n - x; y++) line[y] = grid[x][y];
            for (int y = 1; y < n - x - 1; y++) grid[x][y] = (line[y - 1] + line[y + 1]) / 2;
        }
}

double held;

void through_a_global(int n, double *restrict a, double *restrict b) {
    for (int i = 0; i < n; i++) {
        held = a[i];
        a[i] = b[i];
        b[i] = held;
    }
}

// Each iteration reads what the one before left behind.
void not_scratch(int rows, int n, double m[rows][n], double *above) {
    for (int r = 0; r < rows; r++) {
        for (int c = 0; c < n; c++) m[r][c] += above[c];
        for (int c = 0; c < n; c++) above[c] = m[r][c] / 2;
    }
}

int main(void) {
    double *m = make_doubles(70 * 45), *turn = make_doubles(45 * 45), *row = make_doubles(45);
    float *grid = make_floats(37 * 37), *line = make_floats(37);
    for (int rows = 0; rows <= 70; rows += 35) {
        rotate_rows(rows, 45, (void *)m, (void *)turn, row);
        smooth_rows(rows / 35, 37, (void *)grid, line);
        through_a_global(rows * 20, m, turn);
        not_scratch(rows, 45, (void *)m, row);
        CHECKSUM(m, 70 * 45);
        CHECKSUM(row, 45);
        CHECKSUM(grid, 37 * 37);
        CHECKSUM(line, 37);
        CHECKSUM(&held, 1);
    }
}
