// Strided subscripts give tiles whose rows are three times what a block copies in one round.
// offloads: two_channels, every_sixth, strided_product
#include "../support.h"

void two_channels(int n, int m, int w, const unsigned char x[n][w], unsigned *y) {
    for (int i = 0; i < n; i++) {
        unsigned sum = 0;
        for (int j = 0; j < m; j++) sum = 3 * sum + x[i][3 * j + 1] + 7 * x[i][3 * j + 3];
        y[i] = sum + x[i][m];
    }
}

void every_sixth(int n, int m, int w, const short x[n][w], unsigned *y) {
    for (int i = 0; i < n; i++) {
        unsigned sum = 0;
        for (int j = 0; j < m; j++) sum = 3 * sum + x[i][6 * j + 1] + 7 * x[i][6 * j + 6];
        y[i] = sum + x[i][m];
    }
}

void strided_product(int n, int m, int w, const unsigned char a[n][m], const unsigned char b[m][w], unsigned c[n][n]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            unsigned sum = b[0][j];
            for (int k = 0; k < m; k++) sum += a[i][k] * (b[k][6 * j + 1] + b[k][6 * j + 6]);
            c[i][j] = sum;
        }
}

int main(void) {
    enum { N = 70, M = 150, W = 6 * M + 7 };
    void *x = make_bytes(2 * M * W);
    unsigned *y = make_ints(N * N, 9);
    two_channels(N, M, W, x, y);
    CHECKSUM(y, N);
    every_sixth(N, M, W, x, y);
    CHECKSUM(y, N);
    strided_product(N, M, W, x, x, (void *)y);
    CHECKSUM(y, N * N);
}
