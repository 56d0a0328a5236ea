// Integer reductions of every width and operator, at sizes around a warp, a block and a block's part.
// offloads: widths, bits, extremes, guarded, flags, beside_stores, in_memory, cancelling, two_loops, backwards
// stays-on-host: prefix_sums, mixed_operators, saturating
// remark: reduction
#include "../support.h"

static void widths(int n, const signed char *x) {
    signed char a = 3;
    unsigned short b = 65000;
    unsigned c = 7;
    long d = -5;
    uint64_t odd = 1;
    for (int i = 0; i < n; i++) {
        a += x[i];
        b -= x[i] * 3;
        c = (unsigned)x[i] * 2654435761u + c;
        d -= x[i];
        odd *= (uint64_t)x[i] | 1;
    }
    printf("%d %d %u %ld %lu\n", a, b, c, d, odd);
}

static void bits(size_t n, const int *x) {
    unsigned char any = 0;
    short parity = 9;
    long all = -1;
    while (n--) {
        any |= *x > 999000 ? *x : 0;
        parity ^= *x;
        all &= *x++ | ~1L << 19 | 0x7fff0;
    }
    printf("%d %d %ld\n", any, parity, all);
}

#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void extremes(int n, const signed char *x, const unsigned short *y, const int *z) {
    signed char least = 127;
    unsigned short most = 0;
    unsigned lowest = -1;
    long widest = -1;
    for (int i = 0; i < n; i++) {
        if (x[i] <= least) least = x[i];
        most = MAX(most, y[i]);
        lowest = MIN((unsigned)x[i], lowest);
        widest = MAX(widest, abs(z[i] - y[i]));
        if (x[i] > 0 && z[i] > widest) widest = z[i];
    }
    printf("%d %d %u %ld\n", least, most, lowest, widest);
}

static void guarded(int n, const int *x, int limit) {
    int count = 0, balance = 0;
    for (int i = 0; i < n; i++) {
        if (x[i] % 3 == 0) continue;
        count++;
        if (x[i] > limit) balance += 2;
        else balance -= x[i] & 7;
    }
    printf("%d %d\n", count, balance);
}

static void flags(int n, const int *x, int start) {
    int found = 0, any = start, last = -1, sorted = 1;
    _Bool all = 1, odd = 0;
    for (int i = 0; i < n; i++) {
        if (x[i] > 999000) found = 1;
        if (x[i] < 5000) last = i;
        any = any || x[i] > 999900;
        all = all && x[i] > 300;
        odd |= x[i] > 999500;
        if (sorted && x[i] < 100) sorted = 0;
    }
    printf("%d %d %d %d %d %d\n", found, last, any, all, odd, sorted);
}

static void beside_stores(int n, const int *x, int *y, int *z) {
    long total = 0;
    for (int i = 0; i < n; i++) {
        y[i] = y[i] / 2 + x[i];
        total += y[i];
        z[i] = i - x[i];
    }
    printf("%ld\n", total);
}

struct summary { char tag; short most; long sum; };

static void in_memory(int n, const int *x, struct summary *s, int *count, long *out) {
    for (int i = 0; i < n; i++) {
        s->sum += x[i];
        if ((short)x[i] > s->most) s->most = (short)x[i];
        if (x[i] & 1) ++*count;
        out[0] += x[i] / 7;
        out[2] ^= x[i];
    }
}

/* The total never overflows, but the sum of every other term does. */
static void cancelling(int n, const int *x) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += (i & 1 ? -2000000000 : 2000000000) + (x[i] & 3);
    printf("%d\n", sum);
}

static void two_loops(int n, const int *x, int *y) {
    long sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    int mean = (int)(sum / (n + 1)), above = 0;
    for (int i = 0; i < n; i++) above += x[i] > mean;
    for (int i = 0; i < n; i++) y[i] = x[i] - above;
}

static void backwards(int n, const int *x) {
    long sum = 0;
    for (long i = n - 1; i >= 2; i -= 3) sum += x[i] * i;
    printf("%ld\n", sum);
}

static void prefix_sums(int n, const int *x, long *y) {
    long sum = 0;
    for (int i = 0; i < n; i++) y[i] = sum += x[i];
}

static void mixed_operators(int n, const int *x) {
    unsigned hash = 0;
    for (int i = 0; i < n; i++) hash = hash * 31 + x[i];
    printf("%u\n", hash);
}

static void saturating(int n, const int *x) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        if (sum < 100000) sum += x[i] & 255;
    printf("%d\n", sum);
}

static void run(int n) {
    signed char *bytes = make_bytes(n);
    unsigned short *shorts = make_bytes(2 * n);
    int *x = make_ints(n, 1000000), *y = make_ints(n, 1000), *z = make_ints(n, 1000), count = 4;
    long *sums = make_bytes(8 * n), out[3] = {1, 2, 3};
    struct summary summary = {'s', -7, 100};
    widths(n, bytes);
    bits(n, x);
    extremes(n, bytes, shorts, x);
    guarded(n, x, 400000);
    flags(n, x, 0);
    flags(n, x, 5);
    beside_stores(n, x, y, z);
    CHECKSUM(y, n);
    CHECKSUM(z, n);
    in_memory(n, x, &summary, &count, out);
    printf("%c %d %ld %d %ld %ld %ld\n", summary.tag, summary.most, summary.sum, count, out[0], out[1], out[2]);
    cancelling(n, x);
    two_loops(n, x, y);
    CHECKSUM(y, n);
    backwards(n, x);
    prefix_sums(n, x, sums);
    CHECKSUM(sums, n);
    mixed_operators(n, x);
    saturating(n, x);
}

int main(void) {
    int sizes[] = {0, 1, 2, 33, 255, 256, 257, 1023, 1024, 1025, 5000};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) run(sizes[k]);

    /* Nothing is added, so the count's page may be read-only. */
    int zero = 0, *even = calloc(300, sizeof *even), *count = before_guard_page(&zero, sizeof zero, PROT_READ);
    long out[3] = {0};
    struct summary summary = {0};
    in_memory(300, even, &summary, count, out);
}
