// Every form of `atomic`, on every width, with operands of other types.
// offloads: updates, captures
// flags: -fopenmp
#include "../support.h"

struct totals { signed char tiny; unsigned short small; int sum, mask, mixed; long product; float real; double wide, top; _Bool any; };

void updates(int n, struct totals *t) {
#pragma omp target teams distribute parallel for map(t[:1])
    for (int i = 0; i < n; i++) {
#pragma omp atomic
        t->tiny++;
#pragma omp atomic update
        t->small -= i;
#pragma omp atomic seq_cst
        t->sum = i * 2 + t->sum;
#pragma omp atomic
        t->mask = t->mask ^ (i << 3);
#pragma omp atomic
        t->mixed += 2.5;
#pragma omp atomic
        t->product *= i % 50 ? 1 : 3;
#pragma omp atomic
        t->real += 0.5;
#pragma omp atomic
        t->wide = t->wide - i;
#pragma omp atomic
        t->top = 3 - t->top;
#pragma omp atomic
        t->any |= i == 77;
    }
}

void captures(int n, int *seen) {
    int up = 0, down = n, swapped = -1, flag = 0;
    long total = 0;
    unsigned shifted = 1;
#pragma omp target teams distribute parallel for map(seen[:n], swapped, flag, shifted) reduction(+: total)
    for (int i = 0; i < n; i++) {
        int ticket;
        double other;
#pragma omp atomic capture
        ticket = up++;
#pragma omp atomic
        seen[ticket] += 1;
#pragma omp atomic capture
        { down -= 1; other = down; }
#pragma omp atomic
        seen[(int)other] += 10;
#pragma omp atomic capture
        { ticket = swapped; swapped = i; }
        total += ticket;
#pragma omp atomic write
        flag = 4.75;
#pragma omp atomic read
        ticket = flag;
        total += ticket;
        if (i < 20) {
#pragma omp atomic capture
            ticket = shifted <<= 1;
            total += ticket;
        }
    }
    printf("%ld %u\n", total + swapped, shifted);
}

int main(void) {
    struct totals t = {.product = 1, .top = 1};
    int *seen = calloc(301, sizeof *seen);
    updates(301, &t);
    printf("%d %d %d %d %d %ld %g %g %g %d\n", t.tiny, t.small, t.sum, t.mask, t.mixed, t.product, t.real, t.wide, t.top, t.any);
    captures(301, seen);
    CHECKSUM(seen, 301);
}
