#include "baseline.h"
#include "nbody.h"

// The C program's square root and division, not the faster and less exact rsqrtf.
KERNEL kick(Body *bodies, int count, float dt) {
    int i = thread_x();
    if (i >= count) return;
    Vector self = bodies[i].position, a = {0, 0, 0};
    for (int j = 0; j < count; j++) {
        Vector other = bodies[j].position;
        float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
        float squared = dx * dx + dy * dy + dz * dz + SOFTENING;
        float pull = bodies[j].mass / (squared * sqrtf(squared));
        a = {a.x + pull * dx, a.y + pull * dy, a.z + pull * dz};
    }
    Vector &v = bodies[i].velocity;
    v = {v.x + dt * a.x, v.y + dt * a.y, v.z + dt * a.z};
}

KERNEL drift(Body *bodies, int count, float dt) {
    int i = thread_x();
    if (i >= count) return;
    Vector &p = bodies[i].position, v = bodies[i].velocity;
    p = {p.x + dt * v.x, p.y + dt * v.y, p.z + dt * v.z};
}

extern "C" void baseline(Body *host_bodies, int count, int steps, float dt) {
    auto bodies = updated(host_bodies, count);
    DeviceTimer timer;
    for (int step = 0; step < steps; step++) {
        LAUNCH(kick, threads(count), bodies, count, dt);
        LAUNCH(drift, threads(count), bodies, count, dt);
    }
}
