#include "baseline.h"

// Through a padded tile, so that loads and stores both coalesce.
KERNEL transpose(int rows, int columns, const float *in, float *out) {
    __shared__ float tile[32][33];
    int first_row = blockIdx.y * 32, first_column = blockIdx.x * 32, x = threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += 8)
        if (first_row + y < rows && first_column + x < columns)
            tile[y][x] = in[(first_row + y) * columns + first_column + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        if (first_column + y < columns && first_row + x < rows)
            out[(first_column + y) * rows + first_row + x] = tile[x][y];
}

extern "C" void baseline(unsigned rows, unsigned columns, const float *host_in, float *host_out) {
    auto in = input(host_in, rows * columns), out = output(host_out, rows * columns);
    DeviceTimer timer;
    LAUNCH(transpose, threads(columns, blocks(rows, 4)), rows, columns, in, out);
}
