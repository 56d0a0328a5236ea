// Floating-point sums keep their order, and a multiply and an add keep their two roundings.
// offloads: column_sums
// stays-on-host: norm_squared
#include "../support.h"

float norm_squared(int n, const float *x) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += x[i] * x[i];
    return sum;
}

void column_sums(int rows, int columns, const float *a, const float *weights, float *sums) {
    for (int r = rows - 1; r >= 0; r--)
        for (int c = 0; c < columns; c++) sums[c] += weights[r] * a[r * columns + c];
}

int main(void) {
    float *a = make_floats(300 * 90), *weights = make_floats(300), *sums = make_floats(90);
    printf("%a\n", norm_squared(300 * 90, a));
    column_sums(300, 90, a, weights, sums);
    CHECKSUM(sums, 90);
}
