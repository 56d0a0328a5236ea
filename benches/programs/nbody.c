// Gravity between all pairs of bodies, with an array of nested structs and three accumulators.
// class: arithmetic
// tiny: 90 2
// small: 700 2
// medium: 10000 2
// full: 65536 2
#include <math.h>

#include "bench.h"
#include "nbody.h"

void advance(Body *bodies, int count, int steps, float dt) {
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < count; i++) {
            Body *self = &bodies[i];
            float ax = 0, ay = 0, az = 0;
            for (int j = 0; j < count; j++) {
                const Body *other = &bodies[j];
                float dx = other->position.x - self->position.x;
                float dy = other->position.y - self->position.y;
                float dz = other->position.z - self->position.z;
                float squared = dx * dx + dy * dy + dz * dz + SOFTENING;
                float pull = other->mass / (squared * sqrtf(squared));
                ax += pull * dx;
                ay += pull * dy;
                az += pull * dz;
            }
            self->velocity.x += dt * ax;
            self->velocity.y += dt * ay;
            self->velocity.z += dt * az;
        }
        for (Body *body = bodies; body < bodies + count; body++) {
            body->position.x += dt * body->velocity.x;
            body->position.y += dt * body->velocity.y;
            body->position.z += dt * body->velocity.z;
        }
    }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "BODIES STEPS");
    size_t count = size[0], floats = count * sizeof(Body) / sizeof(float);
    Body *bodies = random_array(F32, floats, 0.1, 1);
    // The total mass grows with the count. This step keeps a kick well above the tolerance of the comparison.
    MEASURE(advance, bodies, count, size[1], 0.1f / count);
    report_work(18.0 * count * count * size[1], 2.0 * sizeof(Body) * count * size[1]);
    report_result("bodies", F32, bodies, floats);
}
