// Three passes over each row, two of them sums or maxima that keep their order. The rows are loaded whole, by blocks.
// offloads: softmax
// tolerance: 1e-12
// max-launches: 4
// max-global-load-bytes: 3600000
#include <math.h>
#include "../support.h"

void softmax(long rows, long columns, double *x) {
    for (double *row = x; rows > 0; rows--, row += columns) {
        double top = row[0], total = 0;
        for (long c = 1; c < columns; c++)
            if (row[c] > top) top = row[c];
        for (long c = 0; c < columns; c++) total += row[c] = exp(row[c] - top);
        for (long c = 0; c < columns; c++) row[c] /= total;
    }
}

int main(void) {
    double *x = make_doubles(300 * 400);
    softmax(300, 400, x);
    PRINT_ALL(x, 900);
    PRINT_ALL(x + 299 * 400, 400);
}
