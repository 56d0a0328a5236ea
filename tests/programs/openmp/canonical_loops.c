// Every form of loop that OpenMP may govern visits each of its points once, and leaves the right last values.
// offloads: counters, collapsed, last_values
// flags: -fopenmp
#include "../support.h"

void counters(int n, int step, int *seen) {
    unsigned size = 0;
    long below_zero = -1;
#pragma omp target data map(seen[:n])
    {
#pragma omp target teams distribute parallel for
        for (unsigned char c = 250; c > 3; c -= 2) seen[c] += 1;
#pragma omp target teams distribute parallel for
        for (short s = -100; 100 >= s; s = 3 + s) seen[s + 100] += 10;
#pragma omp target teams distribute parallel for
        for (size_t i = n; i != 0; --i) seen[i - 1] += 100;
#pragma omp target teams distribute parallel for
        for (int *p = seen + 1; p < seen + n; p += step) *p += 1000;
#pragma omp target teams distribute parallel for
        for (int *p = seen + n - 1; p >= seen + 5; p--) *p += 10000;
#pragma omp target teams distribute parallel for
        for (long i = n - 1; i > 7; i = i - step) seen[i] += 100000;
#pragma omp target teams distribute parallel for
        for (unsigned i = 4294967290u; i > 4294967000u; i += -step) seen[4294967295u - i] += 1000000;
#pragma omp target teams distribute parallel for
        for (int i = 9; i < (int)size + below_zero; i += step) seen[i] = -1;
    }
}

void collapsed(int n, int step, int a[][20]) {
    int i, j, k;
#pragma omp target teams distribute parallel for collapse(2) map(a[:n])
    for (i = 0; i < n; i += step)
        for (j = 2 * i - 40; j <= 19 - i; j += step) {
            if (j < 0) continue;
            a[i][j] += i + j;
        }
#pragma omp target teams distribute parallel for collapse(3) map(a[:n])
    for (i = 0; i < n; i++) {
        for (j = 0; j < 4; j++) {
            for (k = 4; k >= 0; k--) a[i][5 * j + k] += k;
        }
    }
#pragma omp target teams loop collapse(2) map(a[:n])
    for (i = 0; i < n; i++)
        for (j = 0; j < 20; j++) a[i][j] *= 3;
}

void last_values(int n, int *out) {
    int i = -1, j = -1, square = -1, walker = 5, *cursor, pair[2] = {0}, both = 7, after_simd = 0;
#pragma omp target teams distribute parallel for collapse(2) lastprivate(i, j, square, pair)
    for (i = 0; i < n; i += 3)
        for (j = 9; j > 0; j -= 2) square = i * i + j, pair[0] = i, pair[1] = j;
    printf("%d %d %d %d %d\n", i, j, square, pair[0], pair[1]);
#pragma omp target parallel for linear(walker: 3) firstprivate(both) lastprivate(both) map(out[:n])
    for (i = 10; i < n + 10; i++) {
        out[i - 10] = walker;
        walker += 3;
        if (i == n + 9) both += i;
    }
#pragma omp target map(out[:n], after_simd) private(cursor)
    {
        int k;
        cursor = out;
#pragma omp parallel for linear(cursor: 2)
        for (k = 0; k < n / 2; k++) *cursor += k, cursor += 2;
#pragma omp simd
        for (k = 0; k < 11; k += 4) out[k]++;
        after_simd = k + (int)(cursor - out);
    }
    printf("%d %d %d\n", walker, both, after_simd);
}

int main(void) {
    int *seen = calloc(600, sizeof *seen), (*a)[20] = make_ints(600, 9);
    counters(600, 7, seen);
    CHECKSUM(seen, 600);
    collapsed(30, 2, a);
    CHECKSUM(a, 30);
    last_values(200, seen);
    CHECKSUM(seen, 600);
}
