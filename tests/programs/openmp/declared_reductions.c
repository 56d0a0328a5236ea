// Reductions that the program declares: at file and block scope, with each kind of initializer, on structs and arrays.
// offloads: extremes, local
// flags: -fopenmp
#include "../support.h"

typedef struct { int value, index; } best;
struct span { long low, high; };

static best better(best left, best right) {
    return left.value > right.value || (left.value == right.value && left.index < right.index) ? left : right;
}
static void widen(struct span *wide, const struct span *other) {
    if (other->low < wide->low) wide->low = other->low;
    if (other->high > wide->high) wide->high = other->high;
}
static void make_empty(struct span *span) { *span = (struct span){1 << 30, -1}; }

#pragma omp declare reduction(highest : best : omp_out = better(omp_out, omp_in)) initializer(omp_priv = {-1, .index = 0})
#pragma omp declare reduction(+ : struct span : widen(&omp_out, &omp_in)) initializer(make_empty(&omp_priv))
#pragma omp declare reduction(gather : int, long : omp_out |= omp_in)
#pragma omp declare reduction(+ : best : omp_out.value += omp_in.value, omp_out.index += omp_in.index)

void extremes(int n, const int *a) {
    best top = {-1, 0}, total = {1, 2};
    struct span spans[3] = {{50, 50}, {9000, 0}, {-4, 7}};
    int bits = 1 << 20;
#pragma omp target teams distribute parallel for map(to: a[:n]) reduction(highest: top) reduction(+: spans, total) reduction(gather: bits)
    for (int i = 0; i < n; i++) {
        top = better(top, (best){a[i], i});
        widen(&spans[i % 3], &(struct span){a[i], a[i]});
        bits |= a[i] & 0x155;
        total.value += a[i], total.index++;
    }
    printf("%d %d %d %d %d\n", top.value, top.index, bits, total.value, total.index);
    CHECKSUM(spans, 3);
}

void local(int n, const int *a) {
    int nearest = 5000, sum = 0;
#pragma omp declare reduction(gather : int : omp_out = abs(omp_in) < abs(omp_out) ? omp_in : omp_out) initializer(omp_priv = omp_orig)
#pragma omp target parallel for map(to: a[:n]) reduction(gather: nearest)
    for (int i = 0; i < n; i++)
        if (abs(a[i] + 3) < abs(nearest)) nearest = a[i] + 3;
#pragma omp target map(to: a[:n]) map(sum)
#pragma omp parallel master reduction(+: sum)
    sum += a[0];
    printf("%d %d\n", nearest, sum);
}

int main(void) {
    int *a = make_ints(300, 1000);
    extremes(300, a);
    local(300, a);
}
