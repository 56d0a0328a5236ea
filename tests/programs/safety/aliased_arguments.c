// One region with arguments that are apart, overlap by a byte or an element, or are the same.
// offloads: difference, widen
#include "../support.h"

void difference(int n, float *out, const float *left, const float *right) {
    for (int i = 0; i < n; i++) out[i] = left[i] - 0.5f * right[i];
}

void widen(int n, int *out, const unsigned char *in) {
    for (int i = 0; i < n; i++) out[i] = in[i] + 1;
}

int main(void) {
    float *pool = make_floats(3000);
    int offsets[][3] = {{0, 1000, 2000}, {0, 1000, 1000}, {1, 0, 2000}, {0, 1, 2000}, {500, 500, 500}, {999, 0, 2000}};
    for (int k = 0; k < 6; k++) {
        difference(1000, pool + offsets[k][0], pool + offsets[k][1], pool + offsets[k][2]);
        CHECKSUM(pool, 3000);
    }
    unsigned char *bytes = make_bytes(4000);
    widen(400, (int *)bytes, bytes + 1600);
    CHECKSUM(bytes, 4000);
    widen(400, (int *)(bytes + 400), bytes + 1);
    CHECKSUM(bytes, 4000);
}
