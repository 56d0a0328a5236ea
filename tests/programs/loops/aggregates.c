// Structs, unions, enums and local arrays. Members that a loop does not write keep their values.
// offloads: advance, exponents
#include "../support.h"

enum Kind { RESTING, MOVING = 4, FALLING };
struct Vector { float x, y; };
struct Particle { char tag; struct Vector at, speed; enum Kind kind; double history[3]; };
union Bits { float real; uint32_t whole; };

void advance(int n, struct Particle *p, float step) {
    for (int i = 0; i < n; i++) {
        float change[2] = {p[i].speed.x * step, p[i].speed.y * step};
        if (p[i].kind == FALLING) change[1] -= 9.81f;
        p[i].at.x += change[0];
        p[i].at.y += change[1];
        for (int k = 0; k < 3; k++) p[i].history[k] = p[i].history[k] * 0.5 + change[k % 2];
    }
}

void exponents(int n, const float *x, int *out) {
    for (int i = 0; i < n; i++) {
        union Bits bits;
        bits.real = x[i] * (float)(i + 1);
        out[i] = (int)(bits.whole >> 23) - 127;
    }
}

int main(void) {
    struct Particle *particles = calloc(300, sizeof *particles);
    for (int i = 0; i < 300; i++) {
        particles[i].tag = (char)i;
        particles[i].speed.x = (float)random_real();
        particles[i].speed.y = (float)random_real();
        particles[i].kind = i % 3 ? MOVING : FALLING;
    }
    advance(300, particles, 0.1f);
    CHECKSUM(particles, 300);
    float *x = make_floats(300);
    int *out = make_ints(300, 5);
    exponents(300, x, out);
    CHECKSUM(out, 300);
}
