// The table of edit distances between the prefixes of two sequences: dynamic programming with a wavefront.
// class: sweep
// tiny: 70 90
// small: 400 500
// medium: 5000 5000
// full: 8000 8000
#include "bench.h"

static int smaller(int a, int b) { return a < b ? a : b; }

void fill_table(int m, int n, const int *from, const int *to, int table[m + 1][n + 1]) {
    for (int i = 0; i <= m; i++) table[i][0] = i;
    for (int j = 1; j <= n; j++) table[0][j] = j;
    for (int i = 1; i <= m; i++)
        for (int j = 1; j <= n; j++) {
            int replace = table[i - 1][j - 1] + (from[i - 1] != to[j - 1]);
            table[i][j] = smaller(replace, smaller(table[i - 1][j], table[i][j - 1]) + 1);
        }
}

int main(int argc, char **argv) {
    const int *size = read_sizes(argc, argv, "LENGTH LENGTH");
    size_t m = size[0], n = size[1], count = (m + 1) * (n + 1);
    int *from = random_array(I32, m, 1, 5);
    int *to = random_array(I32, n, 1, 5);
    void *table = random_array(I32, count, 1, 1000);
    MEASURE(fill_table, m, n, from, to, table);
    report_work(5.0 * m * n, 4.0 * count);
    report_result("table", I32, table, count);
}
