// Crout's method as textbooks print it: by columns, one-based, with one running sum for everything.
// offloads: decompose
// max-launches: 30
#include "../support.h"

#define N 120

double a[N + 1][N + 1];

void decompose(int n) {
    int i, j, k;
    double sum;
    for (j = 1; j <= n; j++) {
        for (i = 1; i < j; i++) {
            sum = a[i][j];
            for (k = 1; k < i; k++) sum -= a[i][k] * a[k][j];
            a[i][j] = sum;
        }
        for (i = j; i <= n; i++) {
            sum = a[i][j];
            for (k = 1; k < j; k++) sum -= a[i][k] * a[k][j];
            a[i][j] = sum;
        }
        for (i = j + 1; i <= n; i++) a[i][j] /= a[j][j];
    }
}

int main(void) {
    memcpy(a, make_doubles((N + 1) * (N + 1)), sizeof a);
    for (int i = 0; i <= N; i++) a[i][i] += 2 * N;
    decompose(N);
    CHECKSUM(a, N + 1);
}
