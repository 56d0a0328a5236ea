// A back substitution that sums from the newest value on has no parallel loop but its first copy. It becomes a region of
// its own, which stays on the host by default, and the nest before it is offloaded without it.
// offloads: solve
// min-offloaded: 2
// missed: offload
#include "../support.h"

void solve(int n, double a[n][n], const double *y, double *x) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j] /= 1 + y[i] * (i != j) * n;
    for (int i = n - 1; i >= 0; i--) {
        double rest = y[i];
        for (int j = i + 1; j < n; j++) rest -= a[i][j] * x[j];
        x[i] = rest / a[i][i];
    }
}

int main(void) {
    double *a = make_doubles(70 * 70), *y = make_doubles(70), *x = make_doubles(70);
    solve(70, (void *)a, y, x);
    CHECKSUM(x, 70);
}
