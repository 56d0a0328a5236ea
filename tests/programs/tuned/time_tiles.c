// Stencils that take several steps in one launch, with sizes and numbers of steps on each side of a tile's.
// offloads: line, copy_back, turns, waves, volume
// remark: time-tile
// max-launches: 60
// max-global-load-bytes: 55000000
#include "../support.h"

#define FOR(index, from, to) for (int index = (from); index < (to); index++)

void line(int steps, int n, double *a, double *b) {
    FOR(t, 0, steps) {
        FOR(i, 1, n - 1) b[i] = 0.25 * a[i - 1] + 0.5 * a[i] + 0.25 * a[i + 1];
        FOR(i, 1, n - 1) a[i] = 0.25 * b[i - 1] + 0.5 * b[i] + 0.25 * b[i + 1];
    }
}

void copy_back(int steps, int m, int n, double u[m][n], double v[m][n]) {
    FOR(t, 0, steps) {
        FOR(i, 1, m - 1) FOR(j, 1, n - 1) v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
        FOR(i, 1, m - 1) FOR(j, 1, n - 1) u[i][j] = v[i][j];
    }
}

void turns(int steps, int m, int n, double g[2][m][n]) {
    for (int t = 1; t <= steps; t++)
        FOR(i, 2, m - 2) FOR(j, 2, n - 2)
            g[t % 2][i][j] = 0.4 * g[(t + 1) % 2][i][j] + 0.2 * (g[(t + 1) % 2][i - 2][j] + g[(t + 1) % 2][i][j + 2]) +
                             0.1 * (g[(t + 1) % 2][i + 1][j - 1] + g[(t + 1) % 2][i - 1][j - 2]);
}

void waves(int steps, int m, int n, double ex[m][n], double ey[m][n], double hz[m][n], const double *source) {
    FOR(t, 0, steps) {
        FOR(j, 0, n) ey[0][j] = source[t];
        FOR(i, 1, m) FOR(j, 0, n) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
        FOR(i, 0, m) FOR(j, 1, n) ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
        FOR(i, 0, m - 1) FOR(j, 0, n - 1) hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
    }
}

void volume(int steps, int l, int m, int n, double a[l][m][n], double b[l][m][n], const double k[l][m][n]) {
    FOR(t, 0, steps) {
        FOR(z, 1, l - 1) FOR(y, 1, m - 1) FOR(x, 1, n - 1)
            b[z][y][x] = 0.1 * k[z][y][x] * (a[z - 1][y][x] + a[z + 1][y][x] + a[z][y - 1][x] + a[z][y + 1][x] +
                                            a[z][y][x - 1] + a[z][y][x + 1]);
        FOR(z, 1, l - 1) FOR(y, 1, m - 1) FOR(x, 1, n - 1)
            a[z][y][x] = 0.5 * b[z][y][x] + 0.25 * (b[z + 1][y - 1][x] + b[z - 1][y][x + 1]);
    }
}

int main(void) {
    enum { COUNT = 80000 };
    double *a = make_doubles(2 * COUNT), *b = make_doubles(COUNT), *c = make_doubles(COUNT), *d = make_doubles(COUNT);
    int lines[][2] = {{0, 700}, {1, 1}, {1, 3}, {8, 480}, {9, 481}, {17, 1600}, {16, 479}};
    FOR(k, 0, 7) {
        line(lines[k][0], lines[k][1], a, b);
        CHECKSUM(a, COUNT), CHECKSUM(b, COUNT);
    }
    int planes[][3] = {{0, 9, 9}, {3, 0, 5}, {2, 1, 1}, {1, 5, 241}, {7, 21, 240}, {8, 3, 251}, {13, 85, 770}};
    FOR(k, 0, 7) {
        int steps = planes[k][0], m = planes[k][1], n = planes[k][2];
        copy_back(steps, m, n, (void *)a, (void *)b);
        CHECKSUM(a, COUNT), CHECKSUM(b, COUNT);
        turns(steps, m, n, (void *)a);
        CHECKSUM(a, 2 * COUNT);
        waves(steps, m, n, (void *)a, (void *)b, (void *)c, d);
        CHECKSUM(a, COUNT), CHECKSUM(b, COUNT), CHECKSUM(c, COUNT);
    }
    free(a), free(b), free(c), free(d);

    enum { CELLS = 52 * 62 * 63 };
    a = make_doubles(CELLS), b = make_doubles(CELLS), c = make_doubles(CELLS);
    int volumes[][4] = {{0, 4, 4, 4}, {2, 1, 4, 4}, {1, 3, 3, 3}, {4, 25, 29, 30}, {3, 52, 62, 63}};
    FOR(k, 0, 5) {
        volume(volumes[k][0], volumes[k][1], volumes[k][2], volumes[k][3], (void *)a, (void *)b, (void *)c);
        CHECKSUM(a, CELLS), CHECKSUM(b, CELLS);
    }
}
