#include "omp_team_locals.h"
#include "baseline.h"

// A block for each row.
KERNEL smooth_rows(double *a) {
    __shared__ double line[WIDTH];
    int c = threadIdx.x;
    double *row = a + size_t(blockIdx.x) * WIDTH;
    line[c] = row[c] - row[0];
    __syncthreads();
    row[c] = 0.5 * (line[c] + line[(c + 1) % WIDTH]);
}

extern "C" void baseline(int rows, double (*host_a)[WIDTH]) {
    auto a = updated(*host_a, size_t(rows) * WIDTH);
    DeviceTimer timer;
    LAUNCH(smooth_rows, (Shape{dim3(rows), dim3(WIDTH)}), a);
}
