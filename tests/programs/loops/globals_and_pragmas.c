// Global and static arrays, a global bound, a constant table, counters declared early, and `#pragma scop`.
// offloads: filter
#include "../support.h"

#define ROWS 70
#define COLUMNS 50
float image[ROWS][COLUMNS + 2];
static float result[ROWS][COLUMNS];
static const float taps[3] = {0.25f, 0.5f, 0.125f};
int used_rows = ROWS - 3;

static void filter(void) {
    int r, c, t;
#pragma scop
    for (r = 0; r < used_rows; r++)
        for (c = 0; c < COLUMNS; c++) {
            result[r][c] = 0;
            for (t = 0; t < 3; t++) result[r][c] += taps[t] * image[r][c + t];
        }
#pragma endscop
}

int main(void) {
    memcpy(image, make_floats(ROWS * (COLUMNS + 2)), sizeof image);
    filter();
    CHECKSUM(result, ROWS);
}
