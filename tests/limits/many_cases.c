/* Rows trade shifted parts in place. Which write a read sees depends on the order of many bounds. */
#define MAX(a, b) ((a) > (b) ? (a) : (b))

void trade(int n, int half, int rows, int lower, int upper, int width, double (*a)[width]) {
    int j;
    for (int i = 0; i < half; i++) {
        int other = rows - i, from = MAX(i - lower, 0), to = MAX(other - upper, 0);
        for (j = 0; j < n + lower - other; j++) {
            a[other][to + j] = a[i][from + j];
            a[i][j] = a[other][other - lower + j];
        }
        for (; from + j < n - MAX(lower - i, 0); j++) a[other][to + j] = a[i][from + j];
        a[half][i] = a[half][MAX(half - lower, 0) + i];
    }
}
