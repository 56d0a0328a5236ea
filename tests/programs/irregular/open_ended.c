// Loops that only data ends. Neither their locals nor the arrays that their rounds index take room for all the rounds
// that the model allows.
// offloads: cluster, with_residuals, driven, with_snapshots
// min-offloaded: 4
#include "../fences.h"
#include <math.h>

enum { N = 120, CENTERS = 4, FEATURES = 3 };

// The distances pass from one kernel to the next.
int cluster(int n, int k, int d, const double *x, double *center, int *label, int *count, double *sum) {
    int round = 0, changed;
    do {
        changed = 0;
        for (int i = 0; i < n; i++) {
            int best = 0;
            double least = INFINITY;
            for (int j = 0; j < k; j++) {
                double distance = 0;
                for (int l = 0; l < d; l++)
                    distance += (x[i * d + l] - center[j * d + l]) * (x[i * d + l] - center[j * d + l]);
                if (distance < least) least = distance, best = j;
            }
            if (label[i] != best) label[i] = best, changed++;
        }
        memset(count, 0, k * sizeof *count);
        memset(sum, 0, k * d * sizeof *sum);
        for (int i = 0; i < n; i++) {
            count[label[i]]++;
            for (int l = 0; l < d; l++) sum[label[i] * d + l] += x[i * d + l];
        }
        for (int j = 0; j < k; j++)
            for (int l = 0; l < d; l++)
                if (count[j] > 0) center[j * d + l] = sum[j * d + l] / count[j];
    } while (changed > 0 && ++round < 4);
    return round;
}

int with_residuals(int n, double *a, double *residuals) {
    int round = 0;
    double largest;
    do {
        largest = 0;
        for (int i = 0; i < n; i++) a[i] *= 0.5, largest = fmax(largest, a[i]);
        residuals[round++] = largest;
        printf("round %d: %g\n", round, largest);
    } while (largest > 0.01);
    return round;
}

int driven(int n, double end, double *a, const double *source) {
    int step = 0;
    for (double time = 0; time < end; time += 0.25, step++)
        for (int i = 0; i < n; i++) a[i] = 0.5 * a[i] + source[step];
    return step;
}

int with_snapshots(int n, double *a, double *snapshots) {
    for (int round = 0;; round++) {
        for (int i = 0; i < n; i++) snapshots[round * n + i] = a[i] *= 0.5;
        if (a[0] < 0.125) return round;
    }
}

int main(void) {
    double *x = make_doubles(N * FEATURES), *center = make_doubles(CENTERS * FEATURES);
    int *label = make_ints(N, CENTERS), *count = make_ints(CENTERS, 1);
    printf("%d\n", cluster(N, CENTERS, FEATURES, x, center, label, count, make_doubles(CENTERS * FEATURES)));
    CHECKSUM(center, CENTERS * FEATURES);
    CHECKSUM(label, N);

    double *a = make_doubles(N), *residuals = fenced_doubles(8, PROT_READ | PROT_WRITE);
    printf("%d\n", with_residuals(N, a, residuals));
    CHECKSUM(residuals, 8);
    printf("%d\n", driven(N, 2.5, a, fenced_doubles(10, PROT_READ)));
    CHECKSUM(a, N);
    double *snapshots = fenced_doubles(4 * N, PROT_READ | PROT_WRITE);
    printf("%d\n", with_snapshots(N, make_doubles(N), snapshots));
    CHECKSUM(snapshots, 4 * N);
}
