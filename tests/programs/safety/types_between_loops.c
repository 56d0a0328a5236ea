// A type that an expression defines between two loops is still known after them.
// offloads: tag, enumerator
#include "../support.h"

enum { LIMIT = 1 };

int tag(int n, float *a, float *b) {
    for (int i = 0; i < n; i++) a[i] += 1;
    int bytes = sizeof(struct pair { int first, second; });
    for (int i = 0; i < n; i++) b[i] += bytes;
    return (struct pair){3, 4}.second;
}

int enumerator(int n, float *a, float *b) {
    for (int i = 0; i < n; i++) a[i] *= 2;
    n -= sizeof(enum { LIMIT = 7 });
    for (int i = 0; i < n; i++) b[i] -= a[i];
    return LIMIT;
}

int main(void) {
    float *a = make_floats(500), *b = make_floats(500);
    printf("%d\n", tag(500, a, b));
    printf("%d\n", enumerator(500, a, b));
    CHECKSUM(b, 500);
}
