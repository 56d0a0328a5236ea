// Histograms whose results are exact: counts of every width, sums and extremes for each bin, in few bins and in many.
// offloads: bytes, widths, guarded, extremes, real_extremes, joint, members, beside_sum, channels, in_turn, products, marks
// offloads: records
// stays-on-host: ranks, saturating, weights
// min-threads: 256
// remark: reduction
#include <math.h>

#include "../support.h"

static void bytes(int n, const unsigned char *pixel, int *bins) {
    for (int i = 0; i < n; i++) bins[pixel[i]]++;
}

static void widths(int n, int count, const int *x, unsigned char *tiny, short *small, long *large) {
    for (int i = 0; i < n; i++) {
        tiny[x[i] % count] += 77;
        small[x[i] % count] -= x[i];
        large[x[i] % count] = large[x[i] % count] + (long)x[i] * x[i];
    }
}

/* `bins` points into the middle of its array. */
static void guarded(int n, int count, const double *x, unsigned *bins) {
    for (int i = 0; i < n; i++) {
        int bin = (int)floor((x[i] - 1.5) * 2 * count);
        if (bin >= -count / 2 && bin < count / 2) bins[bin]++;
    }
}

static void extremes(int n, int count, const int *x, signed char *least, long *most) {
    for (int i = 0; i < n; i++) {
        signed char value = (signed char)(x[i] >> 3);
        least[x[i] % count] = value < least[x[i] % count] ? value : least[x[i] % count];
        if (i - x[i] > most[x[i] % count]) most[x[i] % count] = i - x[i];
    }
}

static void real_extremes(int n, int count, const int *key, const double *x, double *first, double *last) {
    for (int i = 0; i < n; i++) {
        int bin = key[i] % count;
        if (x[i] > first[bin]) first[bin] = x[i];
        if (x[i] >= last[bin]) last[bin] = x[i];
    }
}

static void joint(int n, int count, const int *x, const unsigned char *y, int bins[][count]) {
    for (int i = 0; i < n; i++) {
        bins[y[i] >> 6][x[i] % count]++;
        bins[3 - (y[i] >> 6)][x[i] / 7 % count] += 2;
    }
}

struct cell { int count; short most; long sum; };

static void members(int n, int count, const int *x, struct cell *cells) {
    for (int i = 0; i < n; i++) {
        struct cell *cell = &cells[x[i] % count];
        cell->count++;
        cell->sum += x[i];
        if ((short)i > cell->most) cell->most = (short)i;
    }
}

static void beside_sum(int n, int count, const int *x, int *labels, int *bins) {
    int changed = 0;
    for (int k = 0; k < count; k++) bins[k] = 0;
    for (int i = 0; i < n; i++) {
        int label = x[i] % count;
        changed += label != labels[i];
        labels[i] = label;
        bins[label]++;
    }
    printf("%d\n", changed);
}

static void channels(int n, int depth, const unsigned char *pixel, int bins[][256]) {
    for (int i = 0; i < n; i++)
        for (int c = 0; c < depth; c++) bins[c][pixel[i * depth + c]]++;
}

static void in_turn(int n, const int *x, int *bins) {
    for (int i = 0; i < n; i++) bins[i % 12] ^= x[i];
}

static void products(int n, int count, const int *x, unsigned *bins) {
    for (int i = 0; i < n; i++) bins[x[i] % count] *= x[i] | 1;
}

static void marks(int n, int count, const int *x, unsigned char *seen) {
    for (int i = 0; i < n; i++) seen[x[i] % count] = 1;
}

static void ranks(int n, const unsigned char *pixel, int *bins, int *rank) {
    for (int i = 0; i < n; i++) rank[i] = bins[pixel[i]]++;
}

static void saturating(int n, const unsigned char *pixel, int *bins) {
    for (int i = 0; i < n; i++)
        if (bins[pixel[i]] < 500) bins[pixel[i]] += i;
}

static void weights(int n, const unsigned char *pixel, const double *x, double *bins) {
    for (int i = 0; i < n; i++) bins[pixel[i]] += x[i];
}

static void run(int n, int count) {
    int *x = make_ints(n, 1000000), *labels = make_ints(n, count), *ints = make_ints(4 * count + 1024, 1000);
    unsigned char *pixel = make_bytes(3 * n), *tiny = make_bytes(count);
    short *small = make_bytes(2 * count);
    long *large = calloc(count, sizeof *large);
    double *reals = make_doubles(n), *zeros = make_doubles(n), *first = make_doubles(count + 256), *last = make_doubles(count);
    struct cell *cells = calloc(count, sizeof *cells);
    for (int i = 0; i < n; i++) zeros[i] = x[i] % 5 ? x[i] % 11 > 5 ? 0.0 : -0.0 : x[i] % 3 ? -reals[i] : NAN;
    for (int k = 0; k < count; k++) first[k] = last[k] = k % 7 == 6 ? NAN : -first[k];

    bytes(n, pixel, ints);
    widths(n, count, x, tiny, small, large);
    guarded(n, count, reals, (unsigned *)ints + count / 2);
    CHECKSUM(tiny, count);
    CHECKSUM(large, count);
    extremes(n, count, x, (signed char *)tiny, large);
    real_extremes(n, count, x, zeros, first, last);
    CHECKSUM(tiny, count);
    marks(n / 2, count, x, tiny);
    joint(n, count, x, pixel, (void *)ints);
    members(n, count, x, cells);
    CHECKSUM(ints, 4 * count + 1024);
    beside_sum(n, count, x, labels, ints);
    CHECKSUM(labels, n);
    channels(n, 3, pixel, (void *)ints);
    in_turn(n, x, ints);
    ranks(n, pixel, ints, labels);
    saturating(n, pixel, ints);
    products(n, count, x, (unsigned *)ints);
    CHECKSUM(ints, 4 * count + 1024);
    CHECKSUM(tiny, count);
    CHECKSUM(small, count);
    CHECKSUM(large, count);
    CHECKSUM(first, count);
    CHECKSUM(last, count);
    CHECKSUM(cells, count);
    weights(n, pixel, reals, first);
    CHECKSUM(first, 256);
}

static void records(int n, const unsigned char *digit, int *best) {
    for (int i = 0; i < n; i++)
        if (i > best[digit[i]]) best[digit[i]] = i;
}

int main(void) {
    int sizes[][2] = {{0, 5}, {1, 1}, {255, 2}, {257, 33}, {4097, 300}, {4500, 7000}};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) run(sizes[k][0], sizes[k][1]);

    /* Far fewer bins than a byte could pick, with nothing behind them. */
    int few[10] = {0}, *bins = before_guard_page(few, sizeof few, PROT_READ | PROT_WRITE);
    unsigned char *digits = make_bytes(3000);
    for (int i = 0; i < 3000; i++) digits[i] %= 10;
    bytes(3000, digits, bins);
    CHECKSUM(bins, 10);

    /* The second time no record falls, so their page may be read-only. */
    records(3000, digits, bins);
    records(3000, digits, before_guard_page(bins, sizeof few, PROT_READ));
    CHECKSUM(bins, 10);
}
