// Tile loops whose counters are used as values. Each then follows from the counters inside it.
// offloads: label_tiles, label_two_nests
// remark: untile
#include "../support.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))

void label_tiles(int n, int m, int *a) {
    for (int top = 0; top < n; top += 32)
        for (int left = 0; left < m; left += 4)
            for (int i = top; i < MIN(top + 32, n); i++)
                for (int j = left; j < MIN(left + 4, m); j++) a[i * m + j] = 1000 * top + left;
}

// Without their own tile loops, the two nests would need different formulas for `top`.
void label_two_nests(int n, int m, int *a, int *b) {
    for (int top = 0; top < n; top += 32) {
        for (int left = 0; left < m; left += 4)
            for (int i = top; i < MIN(top + 32, n); i++)
                for (int j = left; j < MIN(left + 4, m); j++) a[i * m + j] = 1000 * top + left;
        for (int left = 0; left < m; left += 8)
            for (int i = top; i < MIN(top + 32, n); i++)
                for (int j = left; j < MIN(left + 8, m); j++) b[i * m + j] = top - left;
    }
}

int main(void) {
    int *a = make_ints(70 * 45, 9), *b = make_ints(70 * 45, 9), *c = make_ints(70 * 45, 9);
    label_tiles(70, 45, a);
    label_two_nests(70, 45, b, c);
    CHECKSUM(a, 70 * 45), CHECKSUM(b, 70 * 45), CHECKSUM(c, 70 * 45);
}
