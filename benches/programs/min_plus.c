// Extends shortest paths by one edge: an integer product with min and + for + and *, and a comparison for the min.
// class: product
// tiny: 67
// small: 260
// medium: 800
// full: 3072
#include "bench.h"

void extend_paths(int n, const int *distance, const int *edge, int *extended) {
    for (int from = 0; from < n; from++)
        for (int to = 0; to < n; to++) {
            int best = distance[from * n + to];
            for (int via = 0; via < n; via++) {
                int length = distance[from * n + via] + edge[via * n + to];
                if (length < best) best = length;
            }
            extended[from * n + to] = best;
        }
}

int main(int argc, char **argv) {
    size_t n = read_sizes(argc, argv, "VERTICES")[0];
    int *distance = random_array(I32, n * n, 1, 100000);
    int *edge = random_array(I32, n * n, 1, 100000);
    int *extended = random_array(I32, n * n, 1, 100000);
    MEASURE(extend_paths, n, distance, edge, extended);
    report_work(2.0 * n * n * n, 12.0 * n * n);
    report_result("extended", I32, extended, n * n);
}
