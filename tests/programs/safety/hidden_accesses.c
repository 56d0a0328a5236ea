// Scalars that a region might copy, and accesses to them that are easy to miss or to make twice.
// offloads: after_comma, after_comma_in_helper, before_unevaluated_write, counted_warnings, through_may_alias
#include "../support.h"

#define N 200
static double cells[N];
double latest;

static int after_comma(int n) {
    int last = 0;
    for (int i = 0; i < n; i++) {
        cells[i] += 1;
        *((void)0, &last) = i;
    }
    return last;
}

static void set(int *place, int value) { *((void)0, place) = value; }

static int after_comma_in_helper(int n) {
    int last = 0;
    for (int i = 0; i < n; i++) {
        cells[i] += 1;
        set(&last, i);
    }
    return last;
}

static int before_unevaluated_write(int n) {
    int last = 0;
    for (int i = 0; i < n; i++) {
        cells[i] += 1;
        last = i;
    }
    (void)__builtin_constant_p(last = 1);
    return last;
}

// It is both a call that the host could make and one that can be inlined.
static void warn_if_negative(int value) {
    if (value < 0) {
        fprintf(stderr, "negative\n");
        return;
    }
}

static int counted_warnings(int steps, int n) {
    int count = 0;
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) cells[i] += count;
        warn_if_negative(count++);
    }
    return count;
}

typedef uint64_t __attribute__((may_alias)) any_bits;

void through_may_alias(int n, const any_bits *bits, uint64_t *seen) {
    for (int i = 0; i < n; i++) {
        latest = i;
        seen[i] = *bits;
    }
}

int main(void) {
    uint64_t seen[N], apart = 7;
    printf("%d\n", after_comma(N));
    printf("%d\n", after_comma_in_helper(N));
    printf("%d\n", before_unevaluated_write(N));
    printf("%d\n", counted_warnings(4, N));
    CHECKSUM(cells, N);
    through_may_alias(N, (any_bits *)&latest, seen);
    CHECKSUM(seen, N);
    through_may_alias(N, &apart, seen);
    CHECKSUM(seen, N);
}
