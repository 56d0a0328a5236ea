// Sections are mapped through members of structs that no clause names, and pointers outlive their sections.
// reference: none
// offloads: through_pointer, in_variable, after_release
// min-threads: 1
// flags: -fopenmp
#include "../support.h"

struct Pair { int length; double *from, *to; struct Pair *next; };

void through_pointer(struct Pair *pair) {
    int n = pair->length;
#pragma omp target teams distribute parallel for map(from: pair->from[:n])
    for (int i = 0; i < n; i++) pair->from[i] = i;
#pragma omp target data map(to: pair->from[:n]) map(from: pair->to[:n])
#pragma omp target teams distribute parallel for
    for (int i = 0; i < pair->length; i++) pair->to[i] = 2 * pair->from[i];
    EXPECT(pair->to[n - 1] == 2 * (n - 1));

    // gcc 12 miscompiles these clauses, so the host's copy of the directive must be without them.
    for (int on_device = 0; on_device < 2; on_device++) {
#pragma omp target map(to: pair[:1], pair->next[:1]) map(from: n) if(on_device)
        n = pair->length + pair->next->length;
        EXPECT(n == 21);
    }
}

void in_variable(struct Pair pair) {
    double *to = pair.to;
#pragma omp target enter data map(to: pair.from[5:5]) map(alloc: pair.to[:10])
#pragma omp target
    pair.to[0] = pair.from[7], pair.length = 3;
#pragma omp target exit data map(release: pair.from[5:5]) map(from: pair.to[:10])
    EXPECT(pair.to == to && to[0] == 7 && pair.length == 3);
}

void after_release(struct Pair pair) {
    double *to = pair.to;
    int is_null = 0;
#pragma omp target enter data map(to: pair, pair.from[:20], pair.to[:20])
#pragma omp target exit data map(delete: pair.from[:20], pair.to[:20])
#pragma omp target update from(pair)
    EXPECT(pair.to == to);
    pair.from = NULL;
#pragma omp target update to(pair)
#pragma omp target map(from: is_null)
    is_null = !pair.from;
#pragma omp target exit data map(delete: pair)
    EXPECT(is_null);
}

int main(void) {
    struct Pair last = {1}, pair = {20, make_doubles(20), make_doubles(20), &last};
    through_pointer(&pair);
    in_variable(pair);
    after_release(pair);
    puts("ok");
}
