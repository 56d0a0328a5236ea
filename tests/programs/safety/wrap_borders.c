// Each range that the model assumes is filled to its very end, where the device runs, and then passed by one.
// offloads: around_centre, count_down, below_limit
// min-offloaded: 4
#include "../support.h"

void around_centre(int n, int first, const char *centre, char *out) {
    for (int i = 0; i < n; i++) out[i] += centre[(short)(first + i)];
}

/* The counter may step over `low` and zero at once, and go round again. */
void count_down(int n, unsigned first, unsigned low, char *out) {
    for (int i = 0; i < n; i++)
        for (unsigned left = first; left > low; left -= 3000000) out[i] += (char)(left >> 20);
}

/* A kernel with indices of 32 bits would see only the low half of `limit`. */
void below_limit(long n, long limit, char *out) {
    for (long i = 0; i < n; i++)
        if (i < limit) out[i] += 5;
}

int main(void) {
    enum { N = 300, HALF = 40000 };
    char *table = make_bytes(2 * HALF), *out = make_bytes(N);
    for (int past = 0; past < 2; past++) {
        around_centre(N, INT16_MAX - (N - 1) + past, table + HALF, out);
        around_centre(N, INT16_MIN - past, table + HALF, out);
        count_down(N, 32999999, past ? 1000000 : 2999999, out);
        below_limit(N, ((long)past << 32) + 100, out);
        CHECKSUM(out, N);
    }
}
