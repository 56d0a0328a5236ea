/* Where variables live, and what they hold after a region. */
#include "show.h"

static int out[50];
static _Thread_local int per_thread = 4;
static int scaled(int value);
static void halves(int value, int *low, int *high) { *low = value & 15, *high = value >> 4; }
static void keep(int **where, int *what) { *where = what; }

static void hidden_globals(void) {
    int scale = 1000, calls = 0;
    for (int i = 0; i < 50; i++) out[i] = scaled(i) + scale + per_thread++ + calls;
    SHOW(out);
}

int scale = 3;
static int calls;
static int scaled(int value) { return calls++, value * scale; }

static void results(int n) {
    register int i, j = -1;
    int low, high = -2, unset, aliased = 0, *alias;
    signed char narrow = 0;
    _Bool flag = 0;
    float real = 0;
    int *cursor = out;
    static int total;
    keep(&alias, &aliased);
    for (i = 0; i < n; i++) {
        for (j = 0; j < i; j++) narrow -= 7, cursor = out + j;
        halves(out[i], &low, &high);
        if (i == 2) unset = low;
        flag = low & 4, real += 0.5f, total++;
        aliased++, *alias *= 2;
    }
    printf("%d %d %d %d %d %a %td %d %d\n", i, j, high, narrow, flag, real, cursor - out, total, aliased);
    if (n > 2) printf("%d\n", unset);
}

static void declarations(void) {
    for (int i = 0; i < 50; i++) out[i] += i;
    int inner = out[3] & 7, scratch[50];
    for (int i = 0; i < 50; i++) scratch[i] = out[i] + inner;
    for (int i = 0; i < 50; i++) out[i] = scratch[49 - i];
    long outer = out[4];
    for (int i = 0; i < 50; i++) out[i] ^= outer;
    enum { LATER = 2 };
    for (int i = 0; i < 50; i++) out[i] /= LATER;
    printf("%zu %d\n", sizeof outer, LATER);
    SHOW(out);
}

int main(void) {
    SCRAMBLE(out);
    hidden_globals();
    printf("%d %d\n", calls, per_thread);
    results(0), results(9);
    declarations();
}
