// A leapfrog scheme with three time levels that rotate, and a speed that varies in space.
// offloads: propagate
// max-launches: 10
#include "../support.h"

#define NX 150
#define NY 130

static float level[3][NY][NX], speed[NY][NX];

void propagate(int steps) {
    for (int t = 1; t <= steps; t++) {
        float(*before)[NX] = level[(t - 1) % 3], (*now)[NX] = level[t % 3], (*next)[NX] = level[(t + 1) % 3];
        for (int y = 1; y < NY - 1; y++)
            for (int x = 1; x < NX - 1; x++) {
                float curvature = now[y][x - 1] + now[y][x + 1] + now[y - 1][x] + now[y + 1][x] - 4 * now[y][x];
                next[y][x] = 2 * now[y][x] - before[y][x] + 0.1f * speed[y][x] * curvature;
            }
    }
}

int main(void) {
    memcpy(level, make_floats(3 * NX * NY), sizeof level);
    memcpy(speed, make_floats(NX * NY), sizeof speed);
    propagate(21);
    CHECKSUM(level, 3);
}
