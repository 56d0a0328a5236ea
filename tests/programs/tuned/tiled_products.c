// Products around the sizes of tiles and strips, with triangular ranges, with operands that lie in the result's own
// array, with small elements, and large enough for the largest tile.
// offloads: plain, from_diagonal, banded, corner, two_products, bytes, batched
#include "../support.h"

void plain(int m, int n, int depth, const float a[m][depth], const float b[depth][n], float c[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 1; j < n; j++)
            for (int k = depth - 1; k >= 0; k--) c[i][j] += a[i][k] * b[k][j];
}

void from_diagonal(int m, int n, const double a[m][m], const double b[m][n], double c[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = i + 1; k < m; k++) c[i][j] += a[k][i] * b[k][j];
}

void banded(int n, const double a[n][n], const double b[n][n], double c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int k = j; k <= i; k++) c[i][j] += a[i][k] * b[k][j];
}

void corner(int n, int done, double a[n][n]) {
    for (int i = done; i < n; i++)
        for (int j = done; j < n; j++)
            for (int k = 0; k < done; k++) a[i][j] -= a[i][k] * a[k][j];
}

void two_products(int n, int depth, const double a[n][depth], const double b[n][depth], double c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < depth; k++) c[i][j] += a[i][k] * b[j][k] + b[i][k] * a[j][k];
}

void bytes(int m, int n, int depth, const unsigned char a[m][depth], const unsigned char b[depth][n], int c[m][n]) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            int sum = 0;
            for (int k = 0; k < depth; k++) sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
}

void batched(int count, int m, int n, int depth, const float a[count][m][depth], const float b[depth][n],
             float c[count][m][n]) {
    for (int s = 0; s < count; s++)
        for (int i = 0; i < m; i++)
            for (int j = 0; j < n; j++)
                for (int k = 0; k < depth; k++) c[s][i][j] += a[s][i][k] * b[k][j];
}

int main(void) {
    enum { ROOM = 140 * 140, LARGE = 66 * 129 * 132 };
    void *a = make_doubles(ROOM), *b = make_doubles(ROOM), *pixels = make_bytes(ROOM);
    float *x = make_floats(LARGE), *y = make_floats(ROOM), *z = make_floats(LARGE);
    double *c = make_doubles(ROOM);
    int *sums = make_ints(ROOM, 9);
    int shapes[][3] = {{0, 5, 5}, {5, 5, 0}, {1, 2, 1}, {63, 65, 15}, {64, 64, 16}, {65, 63, 17}, {131, 128, 65}};
    for (int k = 0; k < 7; k++) {
        int m = shapes[k][0], n = shapes[k][1], depth = shapes[k][2];
        plain(m, n, depth, (void *)x, (void *)y, (void *)z);
        from_diagonal(m, n, a, b, (void *)c);
        banded(m, a, b, (void *)c);
        two_products(n, depth, a, b, (void *)c);
        corner(m, depth, (void *)c);
        bytes(m, n, depth, pixels, pixels, (void *)sums);
        CHECKSUM(c, ROOM);
        CHECKSUM(sums, ROOM);
    }
    batched(66, 129, 132, 37, (void *)x, (void *)y, (void *)z);
    CHECKSUM(z, LARGE);
}
