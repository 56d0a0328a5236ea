// A time loop inside one target region is tiled, on arrays whose rows are neither aligned nor padded.
// flags: -fopenmp
// offloads: relax
// remark: time-tile
// max-launches: 10
#include "../support.h"

// The cells past the end of each row must be left alone.
void relax(int steps, int m, int n, int pitch, double *u, double *v) {
#pragma omp target map(u[:m * pitch], v[:m * pitch])
    for (int t = 0; t < steps; t++) {
#pragma omp parallel for collapse(2)
        for (int i = 1; i < m - 1; i++)
            for (int j = 1; j < n - 1; j++)
                v[i * pitch + j] = 0.25 * (u[(i - 1) * pitch + j] + u[(i + 1) * pitch + j] + u[i * pitch + j - 1] +
                                           u[i * pitch + j + 1]);
#pragma omp parallel for collapse(2)
        for (int i = 1; i < m - 1; i++)
            for (int j = 1; j < n - 1; j++) u[i * pitch + j] = v[i * pitch + j];
    }
}

int main(void) {
    int shapes[][4] = {{0, 5, 5, 5}, {1, 3, 3, 3}, {3, 21, 241, 241}, {15, 70, 520, 523}};
    for (int k = 0; k < 4; k++) {
        int count = shapes[k][1] * shapes[k][3];
        double *u = make_doubles(count), *v = make_doubles(count);
        relax(shapes[k][0], shapes[k][1], shapes[k][2], shapes[k][3], u, v);
        CHECKSUM(u, count), CHECKSUM(v, count);
    }
}
