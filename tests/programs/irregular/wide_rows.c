// Nests whose outer loop would hide the parallelism of the inner one.
// offloads: checking_rows, two_long_rows
// min-threads: 400
// max-launches: 12
#include "../fences.h"

enum { N = 50, LONG = 3000 };

// The check is an error's, and the loop over the rows no time loop.
int checking_rows(int n, int m, const double *weight, double *a) {
    for (int i = 0; i < n; i++) {
        if (weight[i] <= 0) return -1;
        for (int j = 0; j < m; j++) a[i * m + j] /= weight[i];
    }
    return 0;
}

void two_long_rows(const int *length, double **rows) {
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < length[i]; j++) rows[i][j] = 2 * rows[i][j] + 1;
}

int main(void) {
    double *weight = make_doubles(N), *a = make_doubles(N * N), **rows = make_rows(2, LONG, 1);
    printf("%d\n", checking_rows(N, N, weight, a));
    weight[N / 2] = 0;
    printf("%d\n", checking_rows(N, N, weight, a));
    CHECKSUM(a, N * N);
    two_long_rows((int[]){LONG, LONG + 1}, rows);
    checksum_rows("rows", rows, 2, LONG, 1);
}
