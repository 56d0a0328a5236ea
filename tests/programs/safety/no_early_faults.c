// Invariant loads and divisions that the source never reaches must not be run ahead of the loop.
// offloads: distribute, tail_only
// min-offloaded: 4
#include "../support.h"

void distribute(int rows, int columns, int amount, int shares, const long *extra, long *out) {
    for (int r = 0; r < rows; r++) {
        long total = shares > 0 ? amount % shares : r;
        for (int c = 0; c < columns; c++) total += *extra + amount / shares;
        out[r] = total;
    }
}

void tail_only(int n, const long *tail, long *out) {
    for (int i = 0; i < n; i++) out[i] += i >= 400 ? *tail : 1;
}

// Only the data says that `fallback` is never read.
void replace_negative(int n, const long *fallback, long *out) {
    for (int i = 0; i < n; i++)
        if (out[i] < 0) out[i] = *fallback;
}

int main(void) {
    long *out = calloc(500, sizeof *out), extra = 11;
    distribute(500, 0, 99, 0, NULL, out);
    CHECKSUM(out, 500);
    distribute(500, 4, 99, 8, &extra, out);
    distribute(0, 4, INT32_MIN, -1, NULL, NULL);
    tail_only(400, NULL, out);
    tail_only(500, &extra, out);
    replace_negative(500, NULL, out);
    CHECKSUM(out, 500);
}
