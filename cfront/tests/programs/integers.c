/* Every pair of integer types, through conversions and operators. */
#include <stdbool.h>
#include <stdlib.h>
#include "show.h"

enum small { NONE, SOME = 200 };
enum negative { BELOW = -3, ABOVE = 3 };
typedef signed char schar;
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned long ulong;

#define N 64
#define PAIR(A, B)                                                                                      \
    static void A##_##B(void) {                                                                         \
        static A a[N], updated[N][8];                                                                   \
        static B b[N];                                                                                  \
        static ulong result[N][8];                                                                      \
        static long raw[2][N];                                                                          \
        SCRAMBLE(raw);                                                                                  \
        for (int i = 0; i < N; i++) {                                                                   \
            a[i] = raw[0][i] >> i, b[i] = raw[1][i] >> (i * 7 & 63);                                    \
            A x = a[i], *u = updated[i];                                                                \
            B y = b[i];                                                                                 \
            ulong *r = result[i];                                                                       \
            r[0] = (x >> 2) + (y >> 2) - (x % 1000) * (y % 1000);                                       \
            r[1] = y && y != (B)-1 ? (ulong)(x / y) ^ x % y : 0;                                        \
            r[2] = (x < y) + 2 * (x >= y) + 4 * (x == y) + 8 * !x + 16 * (x || y) + 32 * (x > -1);      \
            r[3] = (x & y) ^ (x | ~y);                                                                  \
            r[4] = x >> (y & 15);                                                                       \
            r[5] = i & 1 ? x : y;                                                                       \
            r[6] = -(x >> 1) + sizeof(x + y);                                                           \
            u[0] = y;                                                                                   \
            u[1] = u[2] = u[3] = u[4] = u[5] = u[6] = x >> 1;                                           \
            u[1] += y >> 2, u[2] /= (y & 0x7e) | 1, u[3] >>= y & 7, u[4] ^= y;                          \
            r[7] = u[5]++ + (ulong)--u[6];                                                              \
            u[7] = x & 63, u[7] *= 1.5f;                                                                \
        }                                                                                               \
        printf(#A " " #B "\n");                                                                         \
        SHOW(result), SHOW(updated);                                                                    \
    }
#define ROW(X, A) X(A, _Bool) X(A, char) X(A, ushort) X(A, int) X(A, unsigned) X(A, long) X(A, ulong)
#define ALL(X) ROW(X, _Bool) ROW(X, schar) ROW(X, uchar) ROW(X, short) ROW(X, int) ROW(X, unsigned) ROW(X, long) ROW(X, ulong)
#define CALL(A, B) A##_##B();
ALL(PAIR)

static void constants_and_built_ins(void) {
    static unsigned in[N];
    static long out[N][12];
    static const short limit = 70000 - 65536;
    const unsigned char mask = 0xf0;
    SCRAMBLE(in);
    for (int i = 0; i < N; i++) {
        enum small s = in[i] & 1 ? SOME : NONE;
        enum negative n = in[i] & 2 ? BELOW : ABOVE;
        long *o = out[i];
        o[0] = s - 1 + n + sizeof s;
        o[1] = '\377' + 'a' + L'z' + (char)in[i];
        o[2] = 0xffffffff + i + 4294967295 + 0x8000000000000000 / 3 + 017;
        o[3] = limit * mask + _Alignof(double);
        o[4] = abs((int)in[i] >> 1) + labs(-(long)in[i]) + llabs(i - 9LL);
        o[5] = __builtin_popcount(in[i]) + 64 * __builtin_popcountll(in[i] * 0x123456789ul);
        o[6] = __builtin_clz(in[i] >> (i & 31) | 1) + 64 * __builtin_clzl(in[i] | 1);
        o[7] = __builtin_ctz(in[i] << (i & 31) | 1u << 31) + 64 * __builtin_parity(in[i]);
        o[8] = __builtin_expect(in[i] > 1u << 31, 0) ? __builtin_expect(i, 1) : 1L << (i & 31);
        o[9] = _Generic(i, int: 1, default: 2.0) + +(uchar)in[i];
    }
    SHOW(out);
}

int main(void) {
    ALL(CALL)
    constants_and_built_ins();
}
