// A directive proves independence where the model cannot, and each loop inside it still becomes parallel.
// flags: -fopenmp
// offloads: relax_marked, shift_rows, from_struct
// min-threads: 450
// remark: schedule-target
#include "../support.h"

// No marked row is next to another.
void relax_marked(int n, const int *marked, double (*a)[n]) {
#pragma omp target teams distribute parallel for map(to: marked[:n]) map(a[:n])
    for (int i = 1; i < n; i++)
        for (int j = 0; j < n; j++)
            if (marked[i]) a[i][j] += a[i - 1][j];
}

// The distance is at least the number of rows.
void shift_rows(int rows, int distance, double (*a)[40]) {
#pragma omp target teams distribute parallel for map(a[:rows + distance])
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < 40; j++) a[i + distance][j] = a[i][j] * 3;
}

struct Matrix {
    int rows, columns;
    double scale, *data;
};

// The host must read these sizes and this pointer from the device's copy.
void from_struct(struct Matrix *m) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < m->rows; i++)
        for (int j = 0; j < m->columns; j++) m->data[i * m->columns + j] *= m->scale;
}

int main(void) {
    double *a = make_doubles(64 * 64);
    int marked[64];
    for (int i = 0; i < 64; i++) marked[i] = i % 2;
    relax_marked(64, marked, (void *)a);
    shift_rows(30, 45, (void *)a);
    struct Matrix m = {60, 50, 1.5, a};
#pragma omp target data map(to: m) map(m.data[:3000])
    from_struct(&m);
    CHECKSUM(a, 64 * 64);
}
