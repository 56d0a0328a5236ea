// A sequential outer loop runs on the host while the data stays on the device: each grid crosses once each way.
// The limits leave room for the padding of device rows.
// offloads: diffuse
// max-launches: 18
// max-bytes-to-device: 20000
// max-bytes-to-host: 40000
#include "../support.h"

void diffuse(int steps, int n, float now[n][n], float next[n][n]) {
    for (int step = 0; step < steps; step++) {
        for (int y = 1; y + 1 < n; y++)
            for (int x = 1; x + 1 < n; x++)
                next[y][x] = 0.6f * now[y][x] + 0.1f * (now[y - 1][x] + now[y][x - 1] + now[y][x + 1] + now[y + 1][x]);
        for (int y = 1; y + 1 < n; y++)
            for (int x = 1; x + 1 < n; x++) now[y][x] = next[y][x];
    }
}

int main(void) {
    float(*now)[67] = make_floats(67 * 67), (*next)[67] = make_floats(67 * 67);
    diffuse(9, 67, now, next);
    CHECKSUM(now, 67), CHECKSUM(next, 67);
}
