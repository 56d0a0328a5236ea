// Unsigned and narrow values wrap, in subscripts, conditions and counters.
// offloads: mark_range
#include "../support.h"

void mark_range(unsigned n, unsigned first, unsigned count, short *marks) {
    for (unsigned i = 0; i < n; i++)
        if (i - first < count) marks[i] += 3;
}

void ring(int n, unsigned short position, const short *table, short *out) {
    for (int i = 0; i < n; i++) out[i] = table[(unsigned short)(position + i)];
}

void through_zero(unsigned char first, unsigned char last, short *marks) {
    for (unsigned char i = first; i != last; i++) marks[i] *= 2;
}

void shifted(unsigned n, unsigned shift, short *marks) {
    for (unsigned i = 5; i < n; i++) marks[i + shift] += 1;
}

int main(void) {
    short *table = before_guard_page(make_bytes(131072), 131072, PROT_READ), *marks = calloc(1000, sizeof *marks);
    mark_range(1000, 0, 200, marks);
    mark_range(1000, 700, 200, marks);
    mark_range(1000, 0xfffffff0u, 50, marks);
    through_zero(10, 240, marks);
    through_zero(200, 100, marks);
    shifted(900, 20, marks);
    shifted(900, 0xfffffffbu, marks);
    CHECKSUM(marks, 1000);
    ring(1000, 100, table, marks);
    CHECKSUM(marks, 1000);
    ring(1000, 65000, table, marks);
    CHECKSUM(marks, 1000);
}
