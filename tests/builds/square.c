#include <omp.h>

#include "field.h"

int square(int n, double *values) {
#pragma omp target teams distribute parallel for map(tofrom : values[:n])
    for (int i = 0; i < n; i++) values[i] *= values[i];
    return omp_get_num_devices();
}
