// Local arrays that kernels share, whose accesses do not agree on where a row ends.
// offloads: filled_flat, read_flat, as_union, with_free_rows
#include "../support.h"

static int cells[1024];

__attribute__((noinline)) void filled_flat(int steps) {
    for (int t = 0; t < steps; t++) {
        int square[12][12], *all = &square[0][0];
        for (int k = 0; k < 144; k++) all[k] = cells[k];
        for (int i = 0; i < 12; i++)
            for (int j = 0; j < 12; j++) cells[i * 12 + j] += square[j][i] * i;
    }
}

__attribute__((noinline)) void read_flat(int steps) {
    for (int t = 0; t < steps; t++) {
        int rows[80][4], *all = rows[0];
        for (int i = 0; i < 80; i++)
            for (int j = 0; j < 4; j++) rows[i][j] = cells[i * 4 + j];
        for (int i = 0; i < 80; i++) cells[i * 4] += rows[i][1] + all[77];
    }
}

__attribute__((noinline)) void as_union(int steps) {
    for (int t = 0; t < steps; t++) {
        union {
            int words[160];
            struct {
                int a, b, c, d;
            } records[40];
        } both;
        for (int i = 0; i < 160; i++) both.words[i] = cells[i];
        for (int i = 0; i < 40; i++) cells[i] += both.records[i].b - both.records[i].d;
    }
}

// Its rows overlap if they are wider than 16.
__attribute__((noinline)) void with_free_rows(int steps, int width) {
    for (int t = 0; t < steps; t++) {
        int rows[512];
        for (int i = 0; i < 20; i++)
            for (int j = 0; j < width; j++) rows[i * 16 + j] = cells[j] + i;
        for (int i = 0; i < 20; i++)
            for (int j = 0; j < width; j++) cells[i * 32 + j] += rows[i * 16 + j];
    }
}

#define SHOW(call) \
    call; \
    CHECKSUM(cells, 1024)

int main(void) {
    memcpy(cells, make_ints(1024, 50), sizeof cells);
    SHOW(filled_flat(3));
    SHOW(read_flat(3));
    SHOW(as_union(3));
    SHOW(with_free_rows(3, 16));
    SHOW(with_free_rows(3, 17));
}
