// Automatic regions, one for each way in which the runtime uses the driver. Most update their arrays in place, so
// that results which arrived and were then computed again would show.
#include "cases.h"

unsigned plain(int seed) {
    int n = 33 + seed % 7;
    unsigned *a = numbers(n, seed, 1000);
    for (int i = 0; i < n; i++) a[i] = a[i] * 3 + i;
    return digest(a, n);
}

// A rectangle, and a mask.
unsigned window(int seed) {
    int n = 130 + seed % 3;
    unsigned(*a)[150] = (void *)numbers(3 * 150, seed, 1000), *b = numbers(n, seed, 1000);
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < 3; i++) a[i][j] += i + j;
        if (b[j] & 1) b[j] += 7;
    }
    return digest(*a, 3 * 150) + digest(b, n);
}

// The first round misses, since each seed has its indices elsewhere.
unsigned gather(int seed) {
    int n = 40 + seed % 3;
    unsigned *a = numbers(n, seed, 1000), *table = numbers(9000, seed, 1000), *index = numbers(n, seed, 50);
    index[n / 2 + 1] = 5000 + seed % 4 * 1000;
    for (int i = 0; i < n; i++) a[i] += table[index[i]];
    free(table), free(index);
    return digest(a, n);
}

unsigned row_pointers(int seed) {
    int n = 33 + seed % 3;
    unsigned **rows = malloc(2 * sizeof *rows);
    rows[0] = numbers(n, seed, 1000), rows[1] = numbers(n, seed + 1, 1000);
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < n; j++) rows[i][j] += i + j;
    unsigned result = digest(rows[0], n) * 3 + digest(rows[1], n);
    free(rows);
    return result;
}

unsigned reduction(int seed) {
    int n = 100 + seed % 3;
    unsigned *a = numbers(n, seed, 16), *bins = numbers(16, seed, 5), sum = seed;
    for (int i = 0; i < n; i++) {
        sum += a[i];
        bins[a[i]]++;
    }
    free(a);
    return sum + digest(bins, 16);
}

unsigned convergence(int seed) {
    int n = 40 + seed % 3;
    unsigned *now = numbers(n, seed, 8), *next = numbers(n, seed, 8);
    for (int round = 0; round < 100; round++) {
        unsigned left = 0;
        for (int i = 0; i < n; i++) {
            next[i] = now[n - 1 - i] / 2;
            left += next[i];
        }
        for (int i = 0; i < n; i++) now[i] = next[i];
        printf("round %d: %u\n", round, left);
        if (left == 0) break;
    }
    return digest(now, n) + digest(next, n);
}

// Enough for a graph.
unsigned steps(int seed) {
    int n = 33 + seed % 3, count = 130 + seed % 2;
    unsigned *a = numbers(n, seed, 1000), *b = numbers(n, seed, 1000);
    for (int step = 0; step < count; step++) {
        for (int i = 0; i < n; i++) b[i] = a[n - 1 - i] * 3 + i;
        for (int i = 0; i < n; i++) a[i] += b[i] >> 1;
    }
    return digest(a, n) + digest(b, n);
}

// Its 8 MiB are copied by several threads.
unsigned large(int seed) {
    unsigned long *a = (void *)numbers(2 << 20, seed, 1000);
    for (int i = 0; i < 1 << 20; i++) a[i] += i;
    return digest((void *)a, 2 << 20);
}
