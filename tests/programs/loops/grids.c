// Subscripts that are affine only with some help: periodic borders, one loop over a whole matrix, tables of
// neighbours, buffers that alternate, a variable step, and halves of one array.
// offloads: torus, rotate, add_bias, neighbours, alternate, every_other, reverse, tint, shifted
// min-offloaded: 9
#include "../support.h"

void torus(int w, int h, const float *from, float *to) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) to[y * w + x] = from[(y + h - 1) % h * w + x] - from[y * w + (x + 1) % w];
}

void rotate(int n, int by, const float *from, float *to) {
    for (int i = 0; i < n; i++) to[i] += from[(i + by) % n];
}

void add_bias(int rows, int columns, const float *bias, float *a) {
    for (int i = 0; i < rows * columns; i++) a[i] += bias[i % columns] * bias[i / columns];
}

static const int right[] = {1, -1, 0, 0}, down[] = {0, 0, 1, -1};

void neighbours(int w, int h, const float *from, float *to) {
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++)
            for (int k = 0; k < 4; k++) to[y * w + x] += from[(y + down[k]) * w + x + right[k]];
}

int alternate(int steps, int n, float buffers[2][n]) {
    int current = 0;
    for (int step = 0; step < steps; step++, current ^= 1)
        for (int i = 1; i < n - 1; i++) buffers[current ^ 1][i] = buffers[current][i - 1] + buffers[current][i + 1];
    return current;
}

void every_other(int first, int step, float *a) {
    for (int i = first; i >= 0; i -= step) a[i] += i;
}

void reverse(int n, float *a) {
    for (int i = 0, j = n - 1; i < j; i++, j--) {
        float held = a[i];
        a[i] = a[j], a[j] = held;
    }
}

void tint(int w, int h, float *rgb) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) rgb[3 * (y * w + x) + 1] *= rgb[3 * (y * w + x)];
}

void shifted(unsigned w, unsigned h, const float *from, float *to) {
    for (unsigned y = 0; y < h; y++)
        for (unsigned x = 0; x < w; x++)
            for (int by = -1; by <= 1; by++)
                if (y + by < h) to[y * w + x] += from[(y + by) * w + x];
}

int main(void) {
    float *a = make_floats(1200), *b = make_floats(1200);
    torus(40, 30, a, b);
    torus(1, 1, a, b);
    rotate(300, 7, a, b);
    // These two go round too often, or backwards, for the model.
    rotate(300, 1000, a, b);
    rotate(300, -700, a + 400, b);
    add_bias(30, 40, a, b);
    add_bias(-30, -40, a + 100, b);
    neighbours(40, 30, a, b);
    printf("%d\n", alternate(5, 600, (void *)a));
    every_other(1000, 7, b);
    every_other(-1, 0, b);
    reverse(1199, b);
    tint(20, 20, b);
    shifted(40, 30, a, b);
    CHECKSUM(a, 1200), CHECKSUM(b, 1200);
}
