// Distances between two sets of points, through a helper that walks pointers: a contraction with a square root after it.
// offloads: distances
// max-launches: 1
// max-global-load-bytes: 1000000
#include <math.h>
#include "../support.h"

typedef struct { size_t count, dimensions; float *coordinates; } Cloud;

static float distance(const float *p, const float *q, size_t dimensions) {
    float total = 0;
    while (dimensions--) {
        float step = *p++ - *q++;
        total += step * step;
    }
    return sqrtf(total);
}

void distances(const Cloud *from, const Cloud *to, float *table) {
    for (size_t i = 0; i != from->count; ++i)
        for (size_t j = 0; j != to->count; ++j)
            table[i * to->count + j] = distance(from->coordinates + i * from->dimensions,
                                                to->coordinates + j * from->dimensions, from->dimensions);
}

int main(void) {
    Cloud from = {210, 48, make_floats(210 * 48)}, to = {180, 48, make_floats(180 * 48)};
    float *table = make_floats(210 * 180);
    distances(&from, &to, table);
    CHECKSUM(table, 210 * 180);
}
