// Two and three dimensions recovered from flat subscripts, with int and size_t counters.
// offloads: transpose, smooth_planes
#include "../support.h"

void transpose(size_t rows, size_t columns, const float *in, size_t in_pitch, float *out, size_t out_pitch) {
    for (size_t r = 0; r < rows; r++)
        for (size_t c = 0; c < columns; c++) out[c * out_pitch + r] = in[r * in_pitch + c];
}

void smooth_planes(int nz, int ny, int nx, const double *in, double *out) {
    for (int z = 1; z < nz - 1; z++)
        for (int y = 0; y < ny; y++)
            for (int x = 1; x < nx; x++)
                out[(z * ny + y) * nx + x] = in[((z - 1) * ny + y) * nx + x] - in[((z + 1) * ny + y) * nx + x - 1];
}

int main(void) {
    float *in = make_floats(37 * 60), *out = make_floats(53 * 41);
    transpose(37, 53, in, 60, out, 41);
    CHECKSUM(out, 53 * 41);
    double *before = make_doubles(9 * 11 * 35), *after = make_doubles(9 * 11 * 35);
    smooth_planes(9, 11, 35, before, after);
    CHECKSUM(after, 9 * 11 * 35);
}
