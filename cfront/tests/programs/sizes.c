#include "show.h"

static int a[500];

static void sized(int n) {
    for (int i = 0; i < n; i++) a[i] += i;
}

int main(void) {
    SCRAMBLE(a);
    sized(500), sized(99), sized(100);
    for (long i = 0; i < 500; i++) a[i] ^= 1;
    SHOW(a);
}
