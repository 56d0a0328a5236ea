// Heat spreads from one edge of a plate. The time loop stays on the host and launches two kernels a step, while the
// grids stay on the device.
//
//     polygpu run -Rpass=offload examples/heat.c -- 2000 500
#include <stdio.h>
#include <stdlib.h>

void conduct(int steps, int n, double *plate, double *next) {
    for (int step = 0; step < steps; step++) {
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                next[y * n + x] =
                    (plate[(y - 1) * n + x] + plate[(y + 1) * n + x] + plate[y * n + x - 1] + plate[y * n + x + 1]) / 4;
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) plate[y * n + x] = next[y * n + x];
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 64, steps = argc > 2 ? atoi(argv[2]) : 20;
    if (n < 4 || n > 40000) return fputs("usage: heat [SIZE [STEPS]]\n", stderr), 2;
    double *plate = calloc((size_t)n * n, sizeof *plate), *next = calloc((size_t)n * n, sizeof *next);
    if (!plate || !next) return perror("heat"), 1;
    for (int x = 0; x < n; x++) plate[x] = 100;
    conduct(steps, n, plate, next);
    printf("After %d steps, three cells from the hot edge: %.6f degrees\n", steps, plate[3 * n + n / 2]);
}
