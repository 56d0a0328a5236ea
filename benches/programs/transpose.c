// Transposes a matrix into another, with unsigned counters.
// class: memory
// tiny: 70 45
// small: 600 500
// medium: 4000 4000
// full: 8192 8192
#include "bench.h"

void transpose(unsigned rows, unsigned columns, const float *in, float *out) {
    for (unsigned r = 0; r < rows; ++r)
        for (unsigned c = 0; c < columns; ++c) out[c * rows + r] = in[r * columns + c];
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "ROWS COLUMNS");
    size_t count = (size_t)size[0] * size[1];
    float *in = random_array(F32, count, -1, 1);
    float *out = random_array(F32, count, -1, 1);
    MEASURE(transpose, size[0], size[1], in, out);
    report_work(0, 8.0 * count);
    report_result("out", F32, out, count);
}
