// Invariant loads that the source reaches only under conditions on other invariant loads, or on a pointer.
// offloads: adjust, maybe_weighted
// min-offloaded: 5
// remark: invariant-load
#include "../support.h"

struct Settings { int enabled; const struct Limits { int strict; const int *ceiling; } *limits; };

void adjust(int n, int *value, const struct Settings *settings) {
    for (int i = 0; i < n; i++) {
        int v = value[i] + i;
        if (settings->enabled && settings->limits->strict > 2) v -= *settings->limits->ceiling;
        value[i] = v;
    }
}

void maybe_weighted(int n, int *value, const int *weight) {
    for (int i = 0; i < n; i++) value[i] += weight ? *weight * i : 1;
}

int main(void) {
    int *value = make_ints(700, 100), ceiling = 17;
    struct Limits lax = {1, NULL}, strict = {3, &ceiling};
    adjust(700, value, &(struct Settings){0, NULL});
    adjust(700, value, &(struct Settings){1, &lax});
    adjust(700, value, &(struct Settings){1, &strict});
    maybe_weighted(700, value, NULL);
    maybe_weighted(700, value, &ceiling);
    CHECKSUM(value, 700);
}
