// `while`, `do`, moving pointers, `continue`, and a `break` that is only the loop's condition.
// offloads: count_down, between, with_break, at_least_once, skip_some
#include "../support.h"

void count_down(size_t n, float *to, const float *from) {
    while (n--) *to++ = *from++ * 3;
}

void between(int *first, int *last) {
    for (int *p = first; p != last; ++p) *p = *p * *p + 1;
}

void with_break(int n, int *a) {
    int i = 0;
    for (;;) {
        if (i >= n) break;
        a[i] ^= i;
        i += 1;
    }
}

void at_least_once(int n, int *a) {
    int i = 0;
    do a[i] += 2 * i;
    while (++i < n);
}

void skip_some(int n, int *a) {
    for (int i = 0; i < n; i++) {
        if (i % 3 == 1) continue;
        a[i] -= 5;
    }
}

int main(void) {
    float *to = make_floats(900), *from = make_floats(900);
    int *a = make_ints(900, 1000);
    count_down(899, to, from);
    between(a + 7, a + 800);
    with_break(900, a);
    at_least_once(850, a);
    at_least_once(0, a + 3);
    skip_some(900, a);
    CHECKSUM(to, 900), CHECKSUM(a, 900);
}
