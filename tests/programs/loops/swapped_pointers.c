// Time loops whose pointers trade places: each array crosses the bus once in each direction.
// offloads: through_a_temporary, through_a_helper, wave, two_pairs, counting_down, with_rows, ending_in_place
// remark: rotate-buffers
// remark: time-tile
// max-bytes-to-device: 96000
// max-bytes-to-host: 110000
#include "../support.h"

enum { N = 300, ROWS = 12, COLUMNS = 70 };

double *through_a_temporary(int steps, int n, double *now, double *next) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) next[i] = now[i] + 0.2 * (now[i - 1] - 2 * now[i] + now[i + 1]);
        double *old = now;
        now = next;
        next = old;
    }
    return now;
}

static void swap(float **one, float **other) {
    float *kept = *one;
    *one = *other;
    *other = kept;
}

// The loop after the time loop reads whichever buffer is current.
void through_a_helper(int first, int last, int n, float *now, float *next, float *result) {
    for (int t = first; t <= last; t++) {
        for (int i = 1; i < n; i++) next[i] = now[i - 1] + (float)t;
        swap(&now, &next);
    }
    for (int i = 0; i < n; i++) result[i] = 2 * now[i];
}

double *wave(size_t steps, size_t n, double *before, double *now, double *after) {
    for (size_t t = 0; t < steps; t++) {
        for (size_t i = 1; i < n - 1; i++) after[i] = 2 * now[i] - before[i] + 0.1 * (now[i - 1] - 2 * now[i] + now[i + 1]);
        double *spare = before;
        before = now, now = after, after = spare;
    }
    return before;
}

void two_pairs(int steps, int n, float *u, float *v, float *next_u, float *next_v) {
    float *kept;
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n; i++) {
            next_u[i] = u[i - 1] - 0.25f * v[i];
            next_v[i] = v[i - 1] + 0.25f * u[i];
        }
        kept = u, u = next_u, next_u = kept;
        kept = v, v = next_v, next_v = kept;
    }
}

int counting_down(int steps, int n, float *from, float *to) {
    while (steps-- > 0) {
        for (int i = 0; i < n; i++) to[i] = from[n - 1 - i] + 1;
        swap(&from, &to);
    }
    return steps;
}

void with_rows(int steps, int rows, int columns, float (*now)[columns], float (*next)[columns]) {
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < rows - 1; y++)
            for (int x = 1; x < columns - 1; x++) next[y][x] = 0.25f * (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]);
        float(*old)[columns] = now;
        now = next;
        next = old;
    }
}

// `now` starts as `a`, which the region also names.
void ending_in_place(int steps, int n, float *a, float *spare) {
    float *now = a, *next = spare;
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) next[i] = now[i] + now[n - 1 - i];
        swap(&now, &next);
    }
    if (now != a)
        for (int i = 0; i < n; i++) a[i] = now[i];
}

int main(void) {
    static const int step_counts[] = {0, 1, 2, 40, 41};
    for (int run = 0; run < 5; run++) {
        int steps = step_counts[run];
        double *a = make_doubles(N), *b = make_doubles(N), *c = make_doubles(N);
        float *p = make_floats(N), *q = make_floats(N), *r = make_floats(N), *s = make_floats(N);
        float *grid = make_floats(ROWS * COLUMNS), *spare = make_floats(ROWS * COLUMNS);
        printf("%d\n", through_a_temporary(steps, N, a, b) == a);
        double *oldest = wave(steps, N, a, b, c);
        printf("%d %d\n", oldest == a, oldest == b);
        through_a_helper(-3, steps - 4, N, p, q, r);
        two_pairs(steps, N, p, q, r, s);
        printf("%d\n", counting_down(steps, N, p, q));
        ending_in_place(steps, N, r, s);
        with_rows(steps, ROWS, COLUMNS, (void *)grid, (void *)spare);
        // With one buffer for both, each element depends on the one before it.
        through_a_temporary(steps + 2, N, c, c);
        CHECKSUM(a, N), CHECKSUM(b, N), CHECKSUM(c, N), CHECKSUM(p, N), CHECKSUM(q, N), CHECKSUM(r, N), CHECKSUM(s, N);
        CHECKSUM(grid, ROWS * COLUMNS), CHECKSUM(spare, ROWS * COLUMNS);
    }
}
