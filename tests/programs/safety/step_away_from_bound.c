// A loop whose step leads away from its bound is ended by its error check, which a count of its trips must not lose.
// offloads: count_rows
#include "../support.h"

#define N 100
static int rows[N][N];

__attribute__((noinline)) void count_rows(int n, int step) {
    for (int i = 0; i < n; i += step) {
        if (i < 0) {
            puts("before the first row");
            fflush(stdout);
            exit(n - 1);
        }
        for (int j = 0; j < N; j++) rows[i][j] += j;
    }
}

int main(void) {
    count_rows(N, 3);
    CHECKSUM(rows, N);
    count_rows(1, -1);
    puts("not reached");
}
