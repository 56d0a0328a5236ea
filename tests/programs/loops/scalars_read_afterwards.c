// Counters, temporaries and moving pointers hold afterwards what C says, also when a loop runs no times.
// offloads: sweep, fill
#include "../support.h"

void sweep(int rows, int columns, float a[rows][columns]) {
    int r = 91, c = 92;
    float previous = 0.5f;
    for (r = 1; r < rows; r += 2)
        for (c = columns - 1; c >= r; c--) {
            previous = a[r][c];
            a[r][c] = previous * previous;
        }
    printf("%d %d %a\n", r, c, previous);
}

long *fill(long *cursor, int n) {
    for (int i = 0; i < n; i++) *cursor++ = 3L * i;
    return cursor;
}

int main(void) {
    float *a = make_floats(60 * 80);
    int shapes[][2] = {{60, 80}, {80, 30}, {1, 50}, {40, 1}};
    for (int k = 0; k < 4; k++) sweep(shapes[k][0], shapes[k][1], (void *)a);
    CHECKSUM(a, 60 * 80);
    long *longs = make_bytes(500 * sizeof *longs);
    printf("%td %td\n", fill(longs, 400) - longs, fill(longs + 450, 0) - longs);
    CHECKSUM(longs, 500);
}
