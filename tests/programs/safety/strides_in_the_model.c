// Strides on which isl's own dataflow analysis writes out of bounds, and its code generator drops a condition.
// offloads: neighbours, middle_row
#include "../support.h"

void neighbours(int n, double *a, double *b, const double c[][400]) {
    for (int i = n - 1; i >= 0; i--) a[i] = c[i][1] / 3;
    for (int i = n / 2 - 1; i >= 0; i -= 2) {
        for (int j = 0; j < n; j += 2) b[i] = a[n - 1 - i] * c[i][j];
        a[i ^ 1] -= a[2 * i + 1];
    }
}

void middle_row(int planes, int n, double a[][10][10]) {
    for (int k = 0; k < planes; k++)
        for (int i = 0; i < n; i++)
            for (int j = i > 2 ? i - 2 : 0; j < (i + 3 < n ? i + 3 : n); j += 3)
                if (i + i == n) a[k][i][j] -= k;
}

int main(void) {
    double *a = make_doubles(100 * 100), *b = make_doubles(400), *c = make_doubles(400 * 400);
    for (int n = 0; n <= 10; n++) {
        neighbours(n, a, b, (void *)c);
        neighbours(390 + n, a, b, (void *)c);
        middle_row(100, n, (void *)a);
        CHECKSUM(a, 100 * 100), CHECKSUM(b, 400);
    }
}
