// Electromagnetic waves in a lossy medium on a staggered grid, with global arrays, global sizes and loop macros.
// class: stencil
// tiny: 21 70 3
// small: 130 260 8
// medium: 2000 2000 150
// full: 4096 4096 200
#include <stdio.h>

#include "bench.h"
#include "fdtd_2d.h"

#define FOR(index, from, to) for (int index = (from); index < (to); index++)

float ez[MAX_SIDE][MAX_SIDE], hx[MAX_SIDE][MAX_SIDE], hy[MAX_SIDE][MAX_SIDE], damping[MAX_SIDE][MAX_SIDE];
int height, width;

void propagate(int steps) {
    FOR(step, 0, steps) {
        FOR(y, 0, height - 1)
            FOR(x, 0, width - 1) {
                hx[y][x] -= COURANT * (ez[y + 1][x] - ez[y][x]);
                hy[y][x] += COURANT * (ez[y][x + 1] - ez[y][x]);
            }
        FOR(y, 1, height - 1)
            FOR(x, 1, width - 1) {
                float curl = (hy[y][x] - hy[y][x - 1]) - (hx[y][x] - hx[y - 1][x]);
                ez[y][x] = damping[y][x] * ez[y][x] + COURANT * curl;
            }
    }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "HEIGHT WIDTH STEPS");
    height = size[0];
    width = size[1];
    if (height > MAX_SIDE || width > MAX_SIDE) {
        fprintf(stderr, "a side is at most %d\n", MAX_SIDE);
        return 2;
    }
    size_t count = (size_t)height * MAX_SIDE;
    randomize(F32, ez, count, -1, 1);
    randomize(F32, hx, count, -1, 1);
    randomize(F32, hy, count, -1, 1);
    randomize(F32, damping, count, 0.995, 1);
    MEASURE(propagate, size[2]);
    report_work(12.0 * height * width * size[2], 28.0 * height * width * size[2]);
    report_result("ez", F32, ez, count);
    report_result("hx", F32, hx, count);
    report_result("hy", F32, hy, count);
}
