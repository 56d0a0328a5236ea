// Prints what ranges.loop computes. With -DREFERENCE it has the same functions in C.
#include "../programs/support.h"

void observe(int value) { printf("observed %d\n", value); }

int chained(int n, int *a);
int double_until(int n, int *a, int limit);
void add_middle(int n, int *a, const int *middle);

#ifdef REFERENCE
int chained(int n, int *a) {
    static const int weights[] = {3, 5, 7, 11};
    int end;
    for (end = 0; end < n; end += 2) a[end] = end;
    for (int i = 0; i < n; i++) a[i] += 1;
    observe(end);
    for (int i = 0; i < n; i++) a[i] = a[i] * weights[i & 3] + (end == n ? end : -1);
    return end;
}

int double_until(int n, int *a, int limit) {
    int round = 0;
    for (; a[0] < limit; round++)
        for (int i = 0; i < n; i++) a[i] *= 2;
    return round;
}

void add_middle(int n, int *a, const int *middle) {
    for (int i = 0; i < n; i++) a[i] += *middle;
}
#endif

int main(void) {
    int *a = make_ints(500, 100), apart = 9;
    printf("%d\n", chained(500, a));
    CHECKSUM(a, 500);
    printf("%d\n", chained(301, a));
    printf("%d\n", double_until(500, a, 50));
    add_middle(500, a, &apart);
    CHECKSUM(a, 500);
    add_middle(500, a, a + 250);
    CHECKSUM(a, 500);
}
