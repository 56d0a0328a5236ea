#include "baseline.h"
#include "fdtd_2d.h"

KERNEL update_magnetic(int height, int width, const float *ez, float *hx, float *hy) {
    int x = thread_x(), y = thread_y(), here = y * MAX_SIDE + x;
    if (y >= height - 1 || x >= width - 1) return;
    float centre = ez[here];
    hx[here] -= COURANT * (ez[here + MAX_SIDE] - centre);
    hy[here] += COURANT * (ez[here + 1] - centre);
}

KERNEL update_electric(int height, int width, const float *hx, const float *hy, const float *damping, float *ez) {
    int x = thread_x(), y = thread_y(), here = y * MAX_SIDE + x;
    if (y < 1 || y >= height - 1 || x < 1 || x >= width - 1) return;
    float curl = (hy[here] - hy[here - 1]) - (hx[here] - hx[here - MAX_SIDE]);
    ez[here] = damping[here] * ez[here] + COURANT * curl;
}

extern "C" void baseline(int steps) {
    size_t count = (size_t)height * MAX_SIDE;
    auto electric = updated(*ez, count), magnetic_x = updated(*hx, count), magnetic_y = updated(*hy, count);
    auto loss = input(*damping, count);
    DeviceTimer timer;
    for (int step = 0; step < steps; step++) {
        LAUNCH(update_magnetic, threads(width, height), height, width, electric, magnetic_x, magnetic_y);
        LAUNCH(update_electric, threads(width, height), height, width, magnetic_x, magnetic_y, loss, electric);
    }
}
