// Read-only data is mapped with the default `tofrom`, and a pointer is null by the time that its data is unmapped.
// offloads: from_tables, scale, forget
// min-threads: 1
// flags: -fopenmp
#include "../support.h"

static const double table[4] = {1, 2, 3, 4};
static double values[4] = {5, 6, 7, 8}, *current;
static const struct { int count; double *data; } view = {4, values};

void from_tables(const char *text) {
#pragma omp target data map(table)
#pragma omp target map(text[:4], view.data[:4])
    for (int i = 0; i < 4; i++) view.data[i] += table[i] * text[i];
}

void scale(const double *factors, double *out) {
#pragma omp target teams distribute parallel for map(factors[:4], out[:4])
    for (int i = 0; i < 4; i++) out[i] *= factors[i];
}

void forget(void) {
    current = values;
#pragma omp target data map(current[:4])
    {
#pragma omp target
        current[0] = -1;
        current = NULL;
    }
#pragma omp target exit data map(delete: current[:4])
}

int main(void) {
    from_tables("text");
    scale(table, values);
    scale(before_guard_page(table, sizeof table, PROT_READ), values);
    scale(values, values);
    forget();
    CHECKSUM(values, 4);
}
