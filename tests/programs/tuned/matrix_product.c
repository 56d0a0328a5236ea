// Scaling, accumulation and activation make one kernel, and its operands are reused from shared memory and registers.
// Tiles of 32 x 32 results would load 3.1 MB of operands.
// offloads: dense
// max-launches: 1
// max-global-load-bytes: 2200000
#include "../support.h"

void dense(int rows, int columns, int depth, const float *a, const float *b, float *c, float keep) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) {
            float sum = keep * c[i * columns + j];
            for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * columns + j];
            c[i * columns + j] = sum < 216 ? 0.01f * sum : sum;
        }
}

int main(void) {
    float *a = make_floats(256 * 96), *b = make_floats(96 * 512), *c = make_floats(256 * 512);
    dense(256, 512, 96, a, b, c, 0.5f);
    CHECKSUM(c, 256 * 512);
}
