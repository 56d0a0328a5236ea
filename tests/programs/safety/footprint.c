// Nothing is read or written beyond what the source touches, whatever a parameter declares.
// offloads: odd_only, floor_at, copy_wanted
#include "../support.h"

void odd_only(int n, long out[1 << 20], const long in[1 << 20]) {
    for (int i = 1; i < n; i += 2) out[i] = in[i] >> 1;
}

void floor_at(int n, double limit, double *values) {
    for (int i = 0; i < n; i++)
        if (values[i] < limit) values[i] = limit;
}

void copy_wanted(int n, const char *wanted, const long *in, long *out) {
    for (int i = 0; i < n; i++)
        if (wanted[i]) out[i] = in[i];
}

int main(void) {
    long *in = before_guard_page(make_bytes(4800), 4800, PROT_READ);
    long *out = before_guard_page(make_bytes(4800), 4800, PROT_READ | PROT_WRITE);
    void (*volatile unchecked)(int, long *, const long *) = odd_only;
    unchecked(601, out, in);
    CHECKSUM(out, 600);

    // No value is below the limit, so the source never stores to these read-only pages.
    double *frozen = before_guard_page(make_doubles(900), 7200, PROT_READ), *thawed = make_doubles(900);
    floor_at(900, 0.5, frozen);
    floor_at(900, 1.5, thawed);
    CHECKSUM(frozen, 900), CHECKSUM(thawed, 900);

    char *wanted = calloc(3000, 1);
    memset(wanted + 100, 1, 500);
    copy_wanted(600, wanted, in, out);
    copy_wanted(3000, wanted, in, out);
    CHECKSUM(out, 600);
}
