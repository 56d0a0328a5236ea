// A loop that misses its bound is ended by its error check, which a count of its trips must not lose.
// offloads: by_variable_step, by_pointer, printing
#include "../support.h"
#include <signal.h>
#include <sys/wait.h>

#define N 200
static int rows[N][N];
static double cells[2 * N];

#define CHECK(condition) \
    if (!(condition)) exit(3)

__attribute__((noinline)) void by_variable_step(int n, int step) {
    for (int i = 0; i < n; i += step) {
        CHECK(i >= 0);
        for (int j = 0; j < N; j++) rows[i][j] += j;
    }
}

__attribute__((noinline)) void by_pointer(double *cell, double *end) {
    for (; cell != end; cell += 2) {
        CHECK(cell < cells + 2 * N);
        *cell += 1;
    }
}

__attribute__((noinline)) void tested_last(int i, int end) {
    do {
        CHECK(i < N);
        cells[i] += 1;
    } while (++i != end);
}

// With a step of 0, it prints until a signal ends it.
__attribute__((noinline)) void printing(int n, int step) {
    for (int t = 0; t < n; t += step) {
        for (int i = 0; i < N; i++) cells[i] += i;
        printf("%g\n", cells[3]);
    }
}

static void print_into_closed_pipe(int step) {
    int ends[2];
    if (pipe(ends) || dup2(ends[1], STDOUT_FILENO) < 0 || close(ends[0])) abort();
    signal(SIGPIPE, SIG_DFL);
    printing(4, step);
}

// Each child opens the device for itself, so these come before the parent's own regions.
#define PRINT_STATUS(call) \
    do { \
        int status; \
        fflush(stdout); \
        if (!fork()) { \
            unsetenv("POLYGPU_STATS"); \
            call; \
            _exit(0); \
        } \
        wait(&status); \
        printf(#call ": %d\n", status); \
    } while (0)

int main(void) {
    PRINT_STATUS(by_variable_step(1, -1));
    PRINT_STATUS(by_pointer(cells, cells + 7));
    PRINT_STATUS(by_pointer(cells + 8, cells + 2));
    PRINT_STATUS(by_pointer(cells, (double *)((char *)(cells + 8) - 4)));
    PRINT_STATUS(print_into_closed_pipe(0));
    PRINT_STATUS(tested_last(5, 5));
    by_variable_step(N, 3);
    by_pointer(cells, cells + 2 * N);
    tested_last(0, N);
    printing(4, 2);
    CHECKSUM(rows, N);
    CHECKSUM(cells, 2 * N);
}
