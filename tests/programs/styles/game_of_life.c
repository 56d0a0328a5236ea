// A cellular automaton on bytes, with loops over the neighbours and a copy back after each generation.
// offloads: live
// max-launches: 12
#include "../support.h"

struct World { int width, height; unsigned char *cells, *scratch; };

void live(struct World *world, int generations) {
    const int width = world->width, height = world->height;
    while (generations-- > 0) {
        for (int y = 1; y + 1 < height; y++)
            for (int x = 1; x + 1 < width; x++) {
                int around = 0;
                for (int dy = -1; dy <= 1; dy++)
                    for (int dx = -1; dx <= 1; dx++) around += world->cells[(y + dy) * width + x + dx] & 1;
                world->scratch[y * width + x] = around == 3 || (around == 4 && (world->cells[y * width + x] & 1));
            }
        for (int y = 1; y + 1 < height; y++)
            for (int x = 1; x + 1 < width; x++) world->cells[y * width + x] = world->scratch[y * width + x];
    }
}

int main(void) {
    struct World world = {170, 90, make_bytes(170 * 90), make_bytes(170 * 90)};
    live(&world, 14);
    CHECKSUM(world.cells, 170 * 90);
    CHECKSUM(world.scratch, 170 * 90);
}
