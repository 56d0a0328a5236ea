// Sums of subnormals are exact, and arrays too large for private copies are reduced in place.
// offloads: subnormals, large_arrays
// flags: -fopenmp
#include <math.h>
#include "../support.h"

void subnormals(void) {
    float sum = 0, difference = 0, kept = 0x1p-140f, cancelled = 0x1.000002p-110f;
#pragma omp target teams distribute parallel for reduction(+: sum) map(difference, kept, cancelled)
    for (int i = 0; i < 256; i++) {
        sum += 0x1p-148f;
#pragma omp atomic
        difference -= 0x1p-147f;
#pragma omp atomic
        kept += 0;
#pragma omp atomic
        cancelled += i == 7 ? -0x1p-110f : 0;
    }
    printf("%a %a %a %a\n", sum, difference, kept, cancelled);
}

void large_arrays(int bins, int *counts, int *least, double *most, double *chosen) {
#pragma omp target teams distribute parallel for reduction(+: counts[:bins]) reduction(min: least[:bins]) \
    reduction(max: most[:bins], chosen[:bins])
    for (int i = 0; i < 256; i++) {
        int bin = i % 11 * 100, value = i * 37 % 101 - 50;
        counts[bin] = counts[bin] + 1;
        if (value < least[bin]) least[bin] = value;
        most[bin] = fmax(value, most[bin]);
        chosen[bin] = chosen[bin] < value ? value : chosen[bin];
    }
    for (int bin = 0; bin < bins; bin += 100) printf("%d %d %g %g\n", counts[bin], least[bin], most[bin], chosen[bin]);
}

int main(void) {
    static int counts[1200], least[1200];
    static double most[1200], chosen[1200];
    subnormals();
    large_arrays(1200, counts, least, most, chosen);
}
