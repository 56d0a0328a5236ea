// flags: -Wno-switch-unreachable
#include "show.h"

#define N 100
#define SWAP(a, b) do { int swapped = a; a = b; b = swapped; } while (0)
#define MAX(a, b) ({ __typeof__(a) left = (a), right = (b); left > right ? left : right; })
static unsigned char in[N];
static int out[N];

static int classify(unsigned value) {
    switch (value % 16) {
        int shared;
    case 0:
        return -1;
    case 1:
    case 2:
        shared = 5;
        value += shared;
        __attribute__((fallthrough));
    default:
        value *= 3;
    case 3 ... 6:
        if (value & 64) break;
        value++;
        break;
    case 7: {
        shared = 9;
        return shared;
    }
    case 8:;
    }
    return value;
}

static int first_above(int from, int limit) {
    for (int i = from; i < N; i++) /* host */
        if (in[i] > limit) return i;
    return -1;
}

static void jumps(void) {
    for (int i = 0; i < N; i++) {
        switch (in[i] % 4) {
        case 0: continue;
        case 1: out[i] = classify(in[i] >> 2); break;
        case 2: for (;;) if (++out[i] > 5) break;
        }
        int j = 0;
        while (j < i) {
            if (in[j++] & 1) continue;
            for (int k = 0; k < j; k++)
                if (in[k] == in[i]) goto found;
        }
        out[i] -= 1000;
    found:
        do {
            if (j & 1) continue;
            if (j == 8) break;
            out[i] += j;
        } while (j-- > 3);
        do { if (j > 2) continue; out[i] ^= 64; } while (0);
        out[i] += first_above(i, 200);
    }
    SHOW(out);
}

static void operators(int *missing) {
    int *p = out, n = N, calls = 0;
    const unsigned char *q = in + N;
    while (n--) *p++ = *--q && (calls++, *q > 100 || (missing && *missing)) ? MAX(*q, 150) : (calls += 2, -1);
    printf("%d %d %td %td\n", n, calls, p - out, q - in);
    for (int i = 0, j = N - 1; i < j; i++, j--) {
        SWAP(i[out], *(out + j));
        out[i] > 0 ? (void)out[j]++ : (void)0;
        out[j] += ({ int sum = 0; for (int k = 0; k < 3; k++) sum += in[k + i]; sum; });
    }
    SHOW(out);
}

static int entered_from_outside(int skip) {
    int i = 5, sum = 0;
    if (skip) goto middle;
    for (i = 0; i < 10; i++) {
        sum += 100;
    middle:
        sum += i;
    }
    switch (skip)
        for (i = 0; i < 3; i++) { /* host */
            sum++;
        case 1:
            sum *= 2;
        }
    return sum;
}

static void hinted(void) {
    int line = 0;
    if (in[0] < 256)
#pragma GCC unroll 4
#pragma GCC ivdep
        for (int i = 0; i < N; i++) out[i] += in[i];
    else
        for (int i = 0; i < N; i++) out[i] = 0;
    line = __builtin_LINE();
    printf("%d\n", line);
    SHOW(out);
}

int main(void) {
    SCRAMBLE(in);
    jumps();
    operators(0);
    printf("%d %d\n", entered_from_outside(0), entered_from_outside(1));
    hinted();
}
