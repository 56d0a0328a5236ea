// A pragma on a loop inside a tile says nothing of iterations in different tiles.
// offloads: lagging, by_colours, both_promised
// remark: untile
#include "../support.h"

enum { TILE = 64, N = 1000 };

void lagging(int n, int lag, unsigned *a) {
    for (int tile = 0; tile < n; tile += TILE)
#pragma polygpu independent
        for (int i = tile; i < tile + TILE && i < n; i++) a[i + lag] = 3 * a[i] + 1;
}

void by_colours(int n, const int *place, const unsigned *from, unsigned *to) {
    for (int tile = 0; tile < n; tile += TILE)
#pragma polygpu independent
        for (int i = tile; i < tile + TILE && i < n; i++) to[place[i]] = 3 * to[place[i]] + from[i];
}

void both_promised(int n, int lag, unsigned *a) {
#pragma polygpu independent
    for (int tile = 0; tile < n; tile += TILE)
#pragma polygpu independent
        for (int i = tile; i < tile + TILE && i < n; i++) a[i + lag] = 3 * a[i] + 1;
}

int main(void) {
    unsigned *a = make_ints(2 * N, 100), *bins = make_ints(TILE, 100);
    int place[N];
    for (int i = 0; i < N; i++) place[i] = 7 * i % TILE;
    lagging(N, TILE, a);
    by_colours(N, place, a, bins);
    both_promised(N, N, a);
    CHECKSUM(a, 2 * N);
    CHECKSUM(bins, TILE);
}
