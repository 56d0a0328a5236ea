// Bounds, pitches and base pointers behind chains of loads, some of them written twice.
// offloads: add_scaled
// max-launches: 1
// remark: invariant-load
#include "../support.h"

struct Extent { int height, width; };
struct Storage { size_t pitch; double *cells; };
struct Grid { const struct Extent *extent; struct Storage storage; double scale; };

void add_scaled(struct Grid *sum, const struct Grid *term) {
    for (int y = 0; y < sum->extent->height; y++)
        for (int x = 0; x < sum->extent->width; x++)
            sum->storage.cells[y * sum->storage.pitch + x] +=
                term->scale * term->storage.cells[y * term->storage.pitch + x] / term->scale + sum->extent->width;
}

int main(void) {
    struct Extent extent = {33, 47};
    struct Grid sum = {&extent, {50, make_doubles(33 * 50)}, 1};
    struct Grid term = {NULL, {64, make_doubles(33 * 64)}, 0.7};
    add_scaled(&sum, &term);
    CHECKSUM(sum.storage.cells, 33 * 50);
}
