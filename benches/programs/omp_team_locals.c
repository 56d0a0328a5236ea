// Each team smooths one row in place, through locals that it shares with two parallel loops.
// class: openmp
// flags: -fopenmp
// passes: heap-to-shared spmd barrier-elim
// tiny: 9
// small: 1000
// medium: 30000
// full: 262144
#include "omp_team_locals.h"
#include "bench.h"

void smooth_rows(int rows, double (*a)[WIDTH]) {
#pragma omp target teams distribute map(a[:rows])
    for (int r = 0; r < rows; r++) {
        double line[WIDTH], first = a[r][0];
#pragma omp parallel for
        for (int c = 0; c < WIDTH; c++) line[c] = a[r][c] - first;
#pragma omp parallel for
        for (int c = 0; c < WIDTH; c++) a[r][c] = 0.5 * (line[c] + line[(c + 1) % WIDTH]);
    }
}

int main(int argc, char **argv) {
    size_t rows = read_sizes(argc, argv, "ROWS")[0];
    void *a = random_array(F64, rows * WIDTH, -1, 1);
    MEASURE(smooth_rows, rows, a);
    report_work(3.0 * rows * WIDTH, 16.0 * rows * WIDTH);
    report_result("a", F64, a, rows * WIDTH);
}
