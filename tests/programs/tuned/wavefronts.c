// Sweeps in place and dynamic programming run as wavefronts of tiles. Wavefronts of points would take 3,000 launches.
// offloads: align, relax
// max-launches: 160
// remark: wavefront
#include "../support.h"

static int larger(int a, int b) { return a > b ? a : b; }

void align(int m, int n, const char *left, const char *right, int score[m + 1][n + 1]) {
    for (int i = 1; i <= m; i++)
        for (int j = 1; j <= n; j++) {
            int match = score[i - 1][j - 1] + ((left[i - 1] & 3) == (right[j - 1] & 3) ? 2 : -1);
            score[i][j] = larger(larger(match, 0), larger(score[i - 1][j], score[i][j - 1]) - 1);
        }
}

void relax(int sweeps, int rows, int columns, double *u, const double *source) {
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int y = 1; y < rows - 1; y++)
            for (int x = 1; x < columns - 1; x++) {
                int at = y * columns + x;
                u[at] = (u[at - columns] + u[at - 1] + u[at + 1] + u[at + columns] + source[at]) / 4;
            }
}

int main(void) {
    static const int sizes[][3] = {{0, 5, 1}, {1, 1, 1}, {3, 3, 0}, {63, 65, 1}, {64, 64, 17}, {130, 47, 3}, {20, 200, 33}};
    for (int s = 0; s < 7; s++) {
        int m = sizes[s][0], n = sizes[s][1], *score = make_ints((m + 1) * (n + 1), 5);
        char *left = make_bytes(m), *right = make_bytes(n);
        double *u = make_doubles(m * n), *source = make_doubles(m * n);
        align(m, n, left, right, (void *)score);
        relax(sizes[s][2], m, n, u, source);
        CHECKSUM(score, (m + 1) * (n + 1));
        CHECKSUM(u, m * n);
    }
}
