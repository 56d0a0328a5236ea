// The area of a circle, summed in an OpenMP target region.
//
//     polygpu run -fopenmp examples/offload.c
#include <math.h>
#include <stdio.h>

int main(void) {
    enum { STRIPS = 100000 };
    double area = 0;
#pragma omp target teams distribute parallel for reduction(+ : area)
    for (int strip = 0; strip < STRIPS; strip++) {
        double x = (strip + 0.5) / STRIPS;
        area += 4 * sqrt(1 - x * x) / STRIPS;
    }
    printf("%.6f\n", area);
}
