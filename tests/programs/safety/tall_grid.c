// More rows than one launch has blocks for along y.
// offloads: scale_rows
// max-launches: 3
#include "../support.h"

void scale_rows(long rows, int columns, unsigned char cell[rows][columns]) {
    for (long row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) cell[row][column] += row * column + (row >> 16);
}

int main(void) {
    enum { ROWS = 2200000, COLUMNS = 2 };
    unsigned char *cell = make_bytes(ROWS * COLUMNS);
    scale_rows(ROWS, COLUMNS, (void *)cell);
    CHECKSUM(cell, ROWS * COLUMNS);
}
