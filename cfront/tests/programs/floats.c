#include <float.h>
#include <math.h>
#include "show.h"

#define N 200
static long raw[N];
static double x[N];
static float y[N];

static void arithmetic(void) {
    static double d[N][10];
    static float f[N][8];
    const double third = 1.0 / 3;
    for (int i = 0; i < N; i++) {
        d[i][0] = x[i] * y[i] + 0.1 - third;
        d[i][1] = y[i] * 0.1f / 3 + y[i];
        d[i][2] = -x[i] * 0;
        d[i][3] = (unsigned long)raw[i] + (double)(unsigned)raw[i] + (signed char)raw[i];
        d[i][4] = x[i] < DBL_MAX ? DBL_EPSILON + 0x1.8p-1060 : DBL_MIN;
        d[i][5] = x[i], d[i][5]++, d[i][6] = --d[i][5];
        d[i][7] = (x[i] && y[i]) + !x[i] + (_Bool)(x[i] * 1e-9);
        f[i][0] = x[i];
        f[i][1] = y[i], f[i][1] *= 1.1, f[i][1] -= i;
        f[i][2] = raw[i];
        f[i][3] = (unsigned long)raw[i];
        f[i][4] = 16777217 + y[i] * FLT_EPSILON + 1.00000017881393421514957253748434595763683319091796875001f;
        f[i][5] = (unsigned)raw[i];
    }
    SHOW(d), SHOW(f);
}

static void to_integers(void) {
    static unsigned long out[N][8];
    for (int i = 0; i < N; i++) {
        double unit = fabs(x[i]) / 129;
        out[i][0] = (signed char)(x[i] * 0.9) + (short)(y[i] * 100) + (int)(x[i] * 1e7);
        out[i][1] = (unsigned char)(unit * 255) + (unsigned short)(unit * 65535);
        out[i][2] = (unsigned)(unit * 4294967295.0);
        out[i][3] = unit * 1.8e19;
        out[i][4] = (long)(y[i] * 1e15f);
        out[i][5] = lround(x[i]) + 1000 * llroundf(i * 0.5f);
        out[i][6] = lrint(i * 0.5) + 1000 * lrintf(y[i]);
    }
    SHOW(out);
}

static void library(void) {
    static double d[N][12];
    static int kinds[N];
    for (int i = 0; i < N; i++) {
        double odd = i % 5 == 0 ? INFINITY : i % 5 == 1 ? -HUGE_VAL : i % 5 == 2 ? NAN : x[i];
        kinds[i] = isnan(odd) + 2 * isinf(odd) + 8 * isfinite((float)odd) + 16 * (signbit(y[i]) != 0);
        kinds[i] += (signbit(x[i]) ? 32 : 0) + 64 * isless(odd, x[i] + 1) + 128 * (odd != odd) + 256 * !(odd >= 0);
        d[i][0] = floor(x[i]) + ceilf(y[i]) * 1000 + trunc(-x[i]) / 1000;
        d[i][1] = rint(i * 0.5) + nearbyintf(y[i]) + round(i * 0.5) / 8;
        d[i][2] = fma(x[i], x[i], -y[i]) + fmaf(y[i], y[i], 1);
        d[i][3] = sqrt(fabs(x[i])) + __builtin_sqrtf(fabsf(y[i]));
        d[i][4] = pow(x[i], 2) + pow(x[i], -1) + pow(x[i], 1.0) + powf(y[i], 2.0f) + pow(odd, 0);
        d[i][5] = exp(x[i] / 16) + logf(i + 1) + pow(i, 1.5) + atan2(x[i], y[i]);
        d[i][6] = fmin(odd, 1) < 0 ? fmaxf(y[i], 0.5f) : copysign(fmod(x[i], 3), y[i]);
        d[i][7] = erf(x[i] / 64) + erff(y[i] / 64);
    }
    SHOW(d), SHOW(kinds);
}

int main(void) {
    SCRAMBLE(raw);
    for (int i = 0; i < N; i++) x[i] = raw[i] * 0x1p-56, y[i] = (int)raw[i] * 0x1p-25f;
    arithmetic();
    to_integers();
    library();
}
