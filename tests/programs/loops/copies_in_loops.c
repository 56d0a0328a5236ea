// `memcpy` and `memset` of whole elements, and a global as a temporary, do not end a region.
// offloads: relax, relax_fixed, exponents, fill_rows, row_sums
// max-bytes-to-device: 60000
#include "../support.h"

void relax(int steps, int n, int m, float *a, float *b) {
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < n; i++)
            for (int j = 0; j < m; j++) b[i * m + j] = (a[(i - 1) * m + j] + a[i * m + j]) / 2;
        memcpy(a, b, sizeof(float) * n * m);
    }
}

static float now[20][30], next[20][30];

void relax_fixed(int steps) {
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < 20; i++)
            for (int j = 0; j < 30; j++) next[i][j] = now[i - 1][j] + j;
        memcpy(now, next, sizeof now);
    }
}

void exponents(int n, const float *a, uint32_t *out) {
    for (int i = 0; i < n; i++) {
        uint32_t bits;
        memcpy(&bits, &a[i], sizeof bits);
        out[i] += bits >> 20;
    }
}

void fill_rows(int n, int m, uint32_t *out) {
    for (int i = 0; i < n; i++) memset(out + i * m, i + 200, (m - 1) * sizeof *out);
}

static float sum;

void row_sums(int n, int m, float *a) {
    for (int i = 0; i < n; i++) {
        sum = 0;
        for (int j = 0; j < m; j++) sum += a[i * m + j];
        a[i * m] = sum;
    }
}

int main(void) {
    float *a = make_floats(1200), *b = make_floats(1200);
    uint32_t *out = make_ints(1200, 100);
    relax(20, 6, 200, a, b);
    relax_fixed(20);
    fill_rows(40, 30, out);
    exponents(1200, a, out);
    row_sums(100, 12, a);
    printf("%a\n", sum);
    CHECKSUM(a, 1200), CHECKSUM(now, 20), CHECKSUM(out, 1200);
}
