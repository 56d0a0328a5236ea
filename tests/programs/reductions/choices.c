// Minima, maxima and their positions have the source's bits, with ties, zeros of both signs, infinities and NaNs.
// offloads: strict, loose, macros, library, positions, last_positions, in_memory, several_candidates, by_index, from_first
// stays-on-host: rounded, one_or_other
// remark: reduction
#include <math.h>

#include "../support.h"

#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void strict(int n, const double *x, double start) {
    double most = start, least = start;
    for (int i = 0; i < n; i++) {
        if (x[i] > most) most = x[i];
        least = x[i] < least ? x[i] : least;
    }
    printf("%a %a\n", most, least);
}

static void loose(int n, const double *x, double start) {
    double most = start, known = NAN;
    for (int i = 0; i < n; i++) {
        if (x[i] >= most) most = x[i];
        if (i % 3 && (isnan(known) || x[i] < known)) known = x[i];
    }
    printf("%a %a\n", most, known);
}

/* A NaN makes this form forget what came before. */
static void macros(int n, const double *x, double start) {
    double most = start;
    for (int i = 0; i < n; i++) most = MAX(most, x[i]);
    printf("%a\n", most);
}

/* C leaves the sign of a zero open here. */
static void library(int n, const double *x, const float *y, double start) {
    double least = start;
    float most = (float)start;
    for (int i = 0; i < n; i++) {
        least = fmin(x[i], least);
        most = fmax(most, fabs(y[i]));
    }
    printf("%a %a\n", least + 0.0, most + 0.0);
}

static void positions(int n, const double *x, const float *y, double start) {
    double most = start;
    float least = (float)start, beside = -1;
    int at = -1;
    long where = -1;
    for (int i = 0; i < n; i++) {
        if (x[i] > most) { most = x[i]; at = i; }
        if (least > y[i] && i % 7) { where = i; beside = (float)x[i]; least = y[i]; }
    }
    printf("%a %d %a %ld %a\n", most, at, least, where, beside);
}

static void last_positions(int n, const double *x, const unsigned char *y, double start) {
    double most = start;
    unsigned char least = 255;
    int at = -1, where = -1;
    for (int i = 0; i < n; i++) {
        if (x[i] >= most) { most = x[i]; at = i; }
        where = y[i] <= least ? i : where;
        least = y[i] < least ? y[i] : least;
    }
    printf("%a %d %d %d\n", most, at, least, where);
}

struct best { double value; int index; };

static void in_memory(int n, const double *x, struct best *best) {
    for (int i = n - 1; i >= 0; i--)
        if (x[i] > best->value) { best->value = x[i]; best->index = i; }
}

static void several_candidates(int n, const double *x, const float *y, double start) {
    double most = start;
    int at = -1;
    for (int i = 0; i < n; i++) {
        if (x[i] > most) { most = x[i]; at = 2 * i; }
        if (y[i] > most) { most = y[i]; at = 2 * i + 1; }
    }
    printf("%a %d\n", most, at);
}

static void by_index(int n, const double *x, const unsigned char *y) {
    int best = 0;
    size_t worst = 0;
    for (int i = 1; i < n; i++) {
        if (x[i] > x[best]) best = i;
        if (y[i] <= y[worst]) worst = i;
    }
    printf("%d %zu\n", best, worst);
}

static void from_first(int n, const double *x, const float *y) {
    double most = 7;
    int i, best = -1, none = -1;
    for (i = 0; i < n; i++) {
        if (i == 0 || x[i] > most) most = x[i];
        if (!i || fabs(y[i]) > fabs(y[best])) best = i;
        if (none < 0 || x[i] <= x[none]) none = i;
    }
    printf("%a %d %d %d\n", most, best, none, i);
}

/* The key is rounded, so a later and smaller value can still win. */
static void rounded(int n, const double *x) {
    float most = 0;
    int at = -1;
    for (int i = 0; i < n; i++)
        if (x[i] > most) { most = (float)x[i]; at = i; }
    printf("%a %d\n", most, at);
}

static void one_or_other(int n, const double *x) {
    double most = -INFINITY, least = INFINITY;
    for (int i = 0; i < n; i++)
        if (x[i] > most) most = x[i];
        else if (x[i] < least) least = x[i];
    printf("%a %a\n", most, least);
}

/* Draws from the first `kinds` values. */
static void run(int n, int kinds, double start) {
    static const double values[] = {-INFINITY, -0.0, 0.0, -1.5, 2.25, NAN, INFINITY};
    double *x = make_doubles(n);
    float *y = make_floats(n);
    unsigned char *bytes = make_bytes(n);
    for (int i = 0; i < n && kinds > 0; i++) {
        x[i] = values[random_bits() % kinds];
        y[i] = (float)-values[random_bits() % kinds];
    }
    struct best best = {start, -1};
    strict(n, x, start);
    loose(n, x, start);
    macros(n, x, start);
    library(n, x, y, start);
    positions(n, x, y, start);
    last_positions(n, x, bytes, start);
    in_memory(n, x, &best);
    printf("%a %d\n", best.value, best.index);
    several_candidates(n, x, y, start);
    by_index(n, x, bytes);
    from_first(n, x, y);
    rounded(n, x);
    one_or_other(n, x);
}

int main(void) {
    int sizes[] = {0, 1, 255, 257, 1025, 3000};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) run(sizes[k], 0, 1.5);
    for (int kinds = 1; kinds <= 7; kinds++) {
        run(1300, kinds, -INFINITY);
        run(300, kinds, kinds % 2 ? NAN : 0.0);
    }
}
