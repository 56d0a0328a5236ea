// A flat subscript has two dimensions only while each row stays within the pitch.
// offloads: accumulate
#include "../support.h"

void accumulate(int height, int width, long pitch, int skew, unsigned *cells) {
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) cells[y * pitch + x + skew] = cells[y * pitch + x + skew] * 7 + (unsigned)y;
}

int main(void) {
    unsigned *cells = make_ints(4000, 100);
    int cases[][2] = {{40, 0}, {45, 3}, {45, 20}, {45, -20}, {39, 0}, {1, 0}, {0, 5}, {-40, 0}, {-13, 2}};
    for (int k = 0; k < 9; k++) {
        accumulate(30, 40, cases[k][0], cases[k][1], cells + 2000);
        CHECKSUM(cells, 4000);
    }
}
