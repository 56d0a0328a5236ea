/* Judges results against the C library.
 *
 * usage: reference FUNCTION BITS
 * Reads records of three doubles: two operands and our result. For each, writes three doubles: the error in ulps
 * against the long double function, the result of the function for the type itself, and the errno that it left. */
#define _GNU_SOURCE
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= DBL_MANT_DIG + 11, "the reference needs a long double that is wider than double");

#define FUNCTIONS(UNARY, BINARY)                                                                                       \
    UNARY(sqrt) UNARY(cbrt) BINARY(hypot) UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2)      \
    UNARY(log10) UNARY(log1p) BINARY(pow) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)         \
    BINARY(atan2) UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(erf) UNARY(erfc)    \
    BINARY(fmod) BINARY(fmin) BINARY(fmax) BINARY(fdim) BINARY(copysign) UNARY(round)

#define DEFINE(name, ...)                                                                                              \
    static long double call_##name(int bits, double x, double y) {                                                     \
        return bits == 32 ? name##f(__VA_ARGS__) : bits == 64 ? name(__VA_ARGS__) : name##l(__VA_ARGS__);              \
    }
#define DEFINE_UNARY(name) DEFINE(name, x)
#define DEFINE_BINARY(name) DEFINE(name, x, y)
FUNCTIONS(DEFINE_UNARY, DEFINE_BINARY)

/* An infinity counts as the power of two after the largest float, and so does whatever lies beyond. */
static double error_in_ulps(int bits, long double result, long double truth) {
    if (isnan(result) || isnan(truth))
        return isnan(result) && isnan(truth) ? 0 : INFINITY;
    int digits = bits == 32 ? FLT_MANT_DIG : DBL_MANT_DIG, end = bits == 32 ? FLT_MAX_EXP : DBL_MAX_EXP;
    long double limit = ldexpl(1, end);
    result = fmaxl(-limit, fminl(result, limit));
    truth = fmaxl(-limit, fminl(truth, limit));
    int exponent = fmax(2 - end, fmin(logbl(truth), end - 1));
    return ldexpl(fabsl(result - truth), digits - 1 - exponent);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    long double (*function)(int, double, double) = NULL;
#define CHOOSE(name)                                                                                                   \
    if (strcmp(argv[1], #name) == 0)                                                                                   \
        function = call_##name;
    FUNCTIONS(CHOOSE, CHOOSE)
    if (!function)
        return 2;

    int bits = atoi(argv[2]);
    double in[3], out[3];
    while (fread(in, sizeof in, 1, stdin) == 1) {
        out[0] = error_in_ulps(bits, in[2], function(0, in[0], in[1]));
        errno = 0;
        out[1] = function(bits, in[0], in[1]);
        out[2] = errno;
        fwrite(out, sizeof out, 1, stdout);
    }
    return 0;
}
