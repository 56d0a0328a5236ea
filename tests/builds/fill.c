#include "field.h"

void fill(int n, double *values) {
    for (int i = 0; i < n; i++) values[i] = i * 0.5;
}
