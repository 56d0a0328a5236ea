// A reduction in each step of a time loop leaves that loop on the host, with the data on the device.
// offloads: residuals, relaxation, rescale
// min-threads: 256
// max-launches: 45
// max-bytes-to-device: 60000
// remark: reduction
#include <math.h>

#include "../support.h"

static void residuals(int steps, int n, double *a, double *b, double *history) {
    for (int t = 0; t < steps; t++) {
        double change = 0;
        for (int i = 1; i < n - 1; i++) {
            b[i] = (a[i - 1] + a[i + 1]) / 2;
            change = fmax(change, fabs(b[i] - a[i]));
        }
        history[t] = change;
        for (int i = 1; i < n - 1; i++) a[i] = b[i];
    }
}

static double relaxation(int steps, int n, double a[n][n], double b[n][n]) {
    double change = -1;
    for (int t = 0; t < steps; t++) {
        change = 0;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
                if (fabs(b[i][j] - a[i][j]) > change) change = fabs(b[i][j] - a[i][j]);
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) a[i][j] = b[i][j];
    }
    return change;
}

static void rescale(int steps, int n, double *x) {
    for (int t = 0; t < steps; t++) {
        int best = 0;
        for (int i = 1; i < n; i++)
            if (x[i] > x[best]) best = i;
        for (int i = 0; i < n; i++) x[i] *= i == best ? 0.5 : 1.001;
    }
}

int main(void) {
    double *a = make_doubles(2500), *b = make_doubles(2500), history[5];
    residuals(5, 2000, a, b, history);
    CHECKSUM(history, 5);
    printf("%a\n", relaxation(5, 50, (void *)a, (void *)b));
    rescale(5, 2000, a);
    CHECKSUM(a, 2500);
    CHECKSUM(b, 2500);
}
