// What a device cannot do stays on the host, with a remark, and computes what C says.
// stays-on-host: search, report, watched, extended, through_pointer, jump_out, recursive
// missed: offload|scop
#include "../support.h"

int search(int n, int *a, int wanted) {
    for (int i = 0; i < n; i++) {
        if (a[i] == wanted) return i;
        a[i]++;
    }
    return -1;
}

void report(int n, const int *a) {
    for (int i = 0; i < n; i++)
        if (a[i] % 200 == 0) printf("%d\n", i);
}

void watched(int n, volatile int *a) {
    for (int i = 0; i < n; i++) a[i] += 2;
}

void extended(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] += (int)((1 + 0x1p-60L * a[i] - 1) * 0x1p60L);
}

void through_pointer(int n, int *a, int (*change)(int)) {
    for (int i = 0; i < n; i++) a[i] = change(a[i] - 900);
}

void jump_out(int n, int *a) {
    for (int i = 0; i < n; i++)
        if ((a[i] ^= 1) > 1100) goto done;
    a[0] = -1;
done:;
}

static int digits(int value) { return value < 10 ? 1 : 1 + digits(value / 10); }

void recursive(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] += digits(a[i]);
}

int main(void) {
    int *a = make_ints(600, 1000);
    printf("%d\n", search(600, a, a[444]));
    report(600, a);
    watched(600, a);
    extended(600, a);
    through_pointer(600, a, abs);
    jump_out(600, a);
    recursive(600, a);
    CHECKSUM(a, 600);
}
