// isl's dataflow analysis loses the reads of the even columns of the first row, whose values come from the host.
// A point also loads its tiles ahead of conditions, so there must be no tile for a read that never runs.
// offloads: interleave, never_read
#include "../support.h"

void interleave(double a[31][130], double *seen) {
    for (int i = 0; i < 31 * 65; i++) {
        seen[i] = a[i / 65 > 0 ? i / 65 - 1 : 0][i % 65];
        for (int k = 0; k < 127; k++) {
            a[i / 65][2 * (i % 65) + 1] = seen[i];
            a[i / 65][i % 65] = k;
        }
    }
}

void never_read(int n, const double *a, const double *b, double *sums) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) sums[i] += i != j ? a[i * n + j] : i == j || b[i * n + j] > 1;
}

int main(void) {
    double *a = make_doubles(70 * 70), *b = make_doubles(70 * 70), *sums = make_doubles(70);
    interleave((void *)a, b);
    never_read(70, a, b, sums);
    CHECKSUM(a, 70 * 70), CHECKSUM(b, 70 * 70), CHECKSUM(sums, 70);
}
