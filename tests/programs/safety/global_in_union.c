// A pointer to a union reaches a global of the type of any member, whichever member it reads.
// offloads: through_union
#include "../support.h"

#define N 200
double latest;

struct Number {
    union {
        double real;
        uint64_t bits;
    };
};

__attribute__((noinline)) void through_union(int n, const struct Number *number, uint64_t *seen) {
    for (int i = 0; i < n; i++) {
        latest = i;
        seen[i] = number->bits;
    }
}

int main(void) {
    uint64_t seen[N];
    struct Number apart = {.bits = 7};
    through_union(N, (struct Number *)&latest, seen);
    CHECKSUM(seen, N);
    through_union(N, &apart, seen);
    CHECKSUM(seen, N);
}
