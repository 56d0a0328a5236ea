// Scheduled nests of many shapes, on memory that is laid out as the program has it.
// flags: -fopenmp
// offloads: flip, lower_triangle, blur, transpose, find, distances, weigh
// remark: schedule-target
#include <math.h>
#include "../support.h"

// The stride may be negative.
void flip(int rows, long stride, const float *from, float *to) {
#pragma omp target teams loop collapse(2)
    for (int i = rows - 1; i >= 0; i--)
        for (unsigned j = 0; j < 36; j += 3) to[i * 37 + j] = from[i * stride + j];
}

void lower_triangle(int n, const double (*a)[50], double (*c)[n]) {
#pragma omp target teams distribute parallel for collapse(2) map(to: a[:n]) map(c[:n])
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            for (int p = 0; p < 50; p++) c[i][j] += a[i][p] * a[j][p];
}

void blur(int n, const double (*in)[n][n], double (*out)[n][n]) {
#pragma omp target teams distribute parallel for simd collapse(3) schedule(static) map(to: in[:n]) map(out[:n])
    for (int z = 1; z < n - 1; z++)
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++) out[z][y][x] = in[z - 1][y][x] + in[z][y + 1][x] - sqrt(in[z][y][x - 1]);
}

void transpose(size_t rows, size_t columns, const unsigned char *from, unsigned char *to) {
#pragma omp target parallel for map(to: from[:rows * columns]) map(from: to[:rows * columns])
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++) to[j * rows + i] = from[i * columns + j];
}

// Only one element has this value.
int find(int n, const double *a, double wanted) {
    int place = -1;
#pragma omp target teams distribute parallel for map(to: a[:n * n]) map(place)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (a[i * n + j] == wanted) place = i * n + j;
    return place;
}

static double distance(int length, const double *one, const double *other) {
    double sum = 0;
    for (int k = 0; k < length; k++) sum += fabs(one[k] - other[k]);
    return sum;
}

void distances(int n, int length, const double *points, double *result) {
#pragma omp target teams distribute parallel for collapse(2) map(to: points[:n * length]) map(from: result[:n * n])
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) result[i * n + j] = distance(length, points + i * length, points + j * length);
}

// Two loops in one region, of which the second reads what the first wrote.
void weigh(int n, double *a, double *b) {
    double weights[2] = {0.25, 3};
#pragma omp target parallel firstprivate(weights) map(a[:n * n], b[:n * n])
    {
#pragma omp for
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) a[i * n + j] *= weights[0];
#pragma omp for
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) b[i * n + j] += a[(n - 1 - i) * n + j] * weights[1];
    }
}

int main(void) {
    enum { COUNT = 5000 };
    double *a = make_doubles(COUNT), *b = make_doubles(COUNT);
    float *x = make_floats(COUNT), *y = make_floats(COUNT);
    unsigned char *bytes = make_bytes(COUNT), *turned = make_bytes(COUNT);
#pragma omp target data map(to: x[:COUNT]) map(y[:COUNT])
    {
        flip(50, -41, x + 49 * 41, y);
        flip(20, 0, x + 1, y + 2001);
        flip(0, 1, NULL, NULL);
    }
    lower_triangle(70, (void *)a, (void *)b);
    CHECKSUM(b, COUNT);
    blur(17, (void *)a, (void *)b);
    transpose(67, 45, bytes + 1, turned + 3);
    printf("%d %d\n", find(60, a, a[1234]), find(60, a, -1));
    distances(45, 33, a, b);
    distances(9, 0, a, b);
    weigh(40, a, b);
    CHECKSUM(y, COUNT);
    CHECKSUM(turned, COUNT);
    CHECKSUM(a, COUNT);
    CHECKSUM(b, COUNT);
}
