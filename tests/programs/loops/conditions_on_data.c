// Conditions on loaded values, inside a statement: both branches, one branch, and short-circuit operators.
// offloads: threshold, repair
#include "../support.h"

void threshold(int n, const double *x, double *low, int *sign) {
    for (int i = 0; i < n; i++) {
        if (x[i] > 1.5) sign[i] = 1;
        else sign[i] = -1, low[i] = x[i];
    }
}

void repair(int n, const int *divisor, int *value) {
    for (int i = 0; i < n; i++)
        if (divisor[i] != 0 && value[i] / divisor[i] > 100) value[i] = divisor[i] > 1 ? value[i] % divisor[i] : -7;
}

int main(void) {
    double *x = make_doubles(1000), *low = make_doubles(1000);
    int *sign = make_ints(1000, 9), *divisor = make_ints(1000, 4), *value = make_ints(1000, 500);
    threshold(1000, x, low, sign);
    repair(1000, divisor, value);
    CHECKSUM(low, 1000), CHECKSUM(sign, 1000), CHECKSUM(value, 1000);
}
