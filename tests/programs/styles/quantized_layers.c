// Two layers of a network on 8-bit integers, with a clamp after each.
// offloads: infer
// max-launches: 2
// max-global-load-bytes: 900000
#include "../support.h"

static inline uint8_t clamp(int32_t value) { return value < 0 ? 0 : value > 255 ? 255 : (uint8_t)value; }

static void layer(unsigned batch, unsigned inputs, unsigned outputs, const uint8_t *in, const int8_t *weight, uint8_t *out) {
    for (unsigned b = 0; b < batch; b++)
        for (unsigned o = 0; o < outputs; o++) {
            int32_t sum = 0;
            for (unsigned i = 0; i < inputs; i++) sum += in[b * inputs + i] * weight[o * inputs + i];
            out[b * outputs + o] = clamp(sum >> 9);
        }
}

void infer(unsigned repeats, unsigned batch, uint8_t *state, const int8_t *up, const int8_t *down, uint8_t *hidden) {
    for (unsigned repeat = 0; repeat < repeats; repeat++) {
        layer(batch, 96, 160, state, up, hidden);
        layer(batch, 160, 96, hidden, down, state);
    }
}

int main(void) {
    uint8_t *state = make_bytes(200 * 96), *hidden = make_bytes(200 * 160);
    int8_t *up = make_bytes(160 * 96), *down = make_bytes(96 * 160);
    infer(1, 200, state, up, down, hidden);
    CHECKSUM(state, 200 * 96);
    CHECKSUM(hidden, 200 * 160);
}
