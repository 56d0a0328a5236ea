// Affine loops inside loops and conditions on data get threads of their own, where that keeps the results. A batch of
// nests whose sizes are data is offloaded nest by nest.
// offloads: aggregate, padded_ids, batch
// min-threads: 700
// remark: raise-loops
#include "../fences.h"

void aggregate(int n, int width, const int *start, const int *other, const double *in, double *out) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < width; j++) out[i * width + j] = 0;
        for (int e = start[i]; e < start[i + 1]; e++) {
            if (other[e] == i) continue;
            const double *row = in + other[e] * width;
            for (int j = 0; j < width; j++) out[i * width + j] += row[j];
        }
    }
}

void padded_ids(int n, int width, const int *id, const double *table, double *out) {
    for (int i = 0; i < n; i++)
        if (id[i] >= 0)
            for (int j = 0; j < width; j++) out[i * width + j] = table[id[i] * width + j];
}

/* These two must keep their order. */
void running_sums(int n, int width, const int *start, const double *in, double *out) {
    for (int i = 0; i < n; i++)
        for (int e = start[i]; e < start[i + 1]; e++)
            for (int j = 1; j < width; j++) out[i * width + j] += out[i * width + j - 1] * in[e];
}

void read_first(int n, int width, const int *start, const double *in, double *out) {
    for (int i = 0; i < n; i++)
        for (int e = start[i]; e < start[i + 1]; e++) {
            double first = out[i * width];
            for (int j = 0; j < width; j++) out[i * width + j] = in[e] - first;
        }
}

void batch(int count, const int *size, double **a) {
    for (int b = 0; b < count; b++)
        for (int i = 0; i < size[b]; i++)
            for (int j = 0; j < size[b]; j++) a[b][i * size[b] + j] += i - j;
}

int main(void) {
    enum { N = 40, WIDTH = 30 };
    int *start = make_starts(N, 5), *other = make_ints(start[N], N), *id = make_ints(N, N);
    double *in = fenced_doubles(N * WIDTH, PROT_READ), *out = make_doubles(N * WIDTH), **a = make_rows(2, N * N, 0);
    aggregate(N, WIDTH, start, other, in, out);
    CHECKSUM(out, N * WIDTH);
    for (int i = 0; i < N; i += 3) id[i] = -1;
    padded_ids(N, WIDTH, id, in, out);
    CHECKSUM(out, N * WIDTH);
    running_sums(N, WIDTH, start, in, out);
    CHECKSUM(out, N * WIDTH);
    read_first(N, WIDTH, start, in, out);
    CHECKSUM(out, N * WIDTH);
    batch(2, (int[]){N, 7}, a);
    checksum_rows("batch", a, 2, N * N, 0);
}
