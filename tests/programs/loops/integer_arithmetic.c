// Promotions, narrowing, shifts, division and comparisons of every integer type.
// offloads: narrow, wide
#include "../support.h"

void narrow(int n, const signed char *a, const unsigned char *b, short *c, unsigned short *d, char *e, _Bool *f) {
    for (int i = 0; i < n; i++) {
        c[i] = (short)(a[i] * b[i] * 5);
        d[i] -= b[i] << (i & 7);
        e[i] = (char)(a[i] / 3 + a[i] % 7 - (a[i] >> 3));
        f[i] = a[i] < (signed char)b[i] || !(b[i] & 3);
    }
}

void wide(long n, const int *a, const unsigned *b, long long *c, unsigned long *d) {
    for (long i = 0; i < n; i++) {
        c[i] = (long long)a[i] * a[i] / (i + 1) - a[i] % 1000 + (a[i] < 0 ? ~i : i << 20);
        d[i] = (d[i] * 0x9e3779b97f4a7c15u >> (b[i] & 63)) ^ b[i] / 10u ^ d[i] % (b[i] | 1) ^ ((unsigned)a[i] < b[i]);
    }
}

int main(void) {
    enum { N = 777 };
    signed char *a = make_bytes(N);
    unsigned char *b = make_bytes(N);
    short *c = make_bytes(2 * N);
    unsigned short *d = make_bytes(2 * N);
    char *e = make_bytes(N);
    _Bool *f = calloc(N, 1);
    narrow(N, a, b, c, d, e, f);
    CHECKSUM(c, N), CHECKSUM(d, N), CHECKSUM(e, N), CHECKSUM(f, N);
    int *p = make_bytes(4 * N);
    unsigned *q = make_bytes(4 * N);
    long long *r = make_bytes(8 * N);
    unsigned long *s = make_bytes(8 * N);
    wide(N, p, q, r, s);
    CHECKSUM(r, N), CHECKSUM(s, N);
}
