// Reductions of narrow, wide and floating types, over teams, over threads, and inside a team's own loop.
// offloads: everything, row_sums, large_histogram
// flags: -fopenmp
#include "../support.h"

void everything(int n, const int *key) {
    signed char least = 127;
    unsigned short most = 0, mask = 0xffff;
    unsigned long product = 3;
    float sum = 0.5f, low = 1e9f;
    _Bool any = 0;
    long bins[5] = {1, 2, 3, 4, 5};
#pragma omp target teams distribute parallel for map(to: key[:n]) thread_limit(77) reduction(min: least, low) \
    reduction(max: most) reduction(&: mask) reduction(*: product) reduction(+: sum, bins[1:3]) reduction(||: any)
    for (int i = 0; i < n; i++) {
        if ((signed char)key[i] < least) least = key[i];
        if (key[i] > most) most = key[i];
        if (key[i] < low) low = key[i];
        mask &= key[i] | 0x8421;
        product *= key[i] | 1;
        sum += key[i] % 8;
        any = any || i == n - 1;
        bins[1 + key[i] % 3] += key[i];
    }
    printf("%d %d %d %lu %g %g %d\n", least, most, mask, product, sum, low, any);
    CHECKSUM(bins, 5);
}

void row_sums(int rows, int columns, const int *key, long *sums) {
    long total = 0;
#pragma omp target teams distribute map(to: key[:rows * columns]) map(from: sums[:rows]) reduction(+: total) num_teams(3)
    for (int row = 0; row < rows; row++) {
        long sum = row;
#pragma omp parallel for reduction(+: sum)
        for (int column = 0; column < columns; column++) sum += key[row * columns + column];
        sums[row] = sum;
        total += sum;
    }
    printf("%ld\n", total);
}

// It is too large for private copies.
void large_histogram(int bins, const int *key, int *counts) {
#pragma omp target teams distribute map(to: key[:1000]) reduction(+: counts[:bins]) num_teams(3)
    for (int row = 0; row < 10; row++) {
#pragma omp parallel for reduction(+: counts[:bins])
        for (int i = 0; i < 100; i++) counts[key[row * 100 + i] % bins]++;
#pragma omp parallel shared(counts) num_threads(2)
#pragma omp for reduction(+: counts[:bins])
        for (int i = 0; i < 100; i++) counts[i] = row + counts[i] - key[i];
    }
    CHECKSUM(counts, bins);
}

int main(void) {
    int *key = make_ints(1000, 60000);
    long sums[10];
    everything(1000, key);
    row_sums(10, 100, key, sums);
    CHECKSUM(sums, 10);
    large_histogram(3000, key, make_ints(3000, 9));
}
