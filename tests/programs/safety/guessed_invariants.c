// Values that seem not to change in a region, and do. What the passes make of that guess must not lose its check.
// offloads: by_difference, by_error_check, probed_buffer, probed_rows, swapped_members
// stays-on-host: cell_in_buffer, beside_loaded_bound
#include "../support.h"

#define SIDE 32
#define N (SIDE * SIDE)
static int first[N], second[N], notes[N], table[4 * N];

__attribute__((noinline)) void by_difference(int n, int *a, int *changes, const int *watched) {
    for (int i = 0; i < n; i++) {
        int before = *watched;
        a[i] += 5;
        changes[i] = *watched - before;
    }
}

__attribute__((noinline)) int by_error_check(int n, int *a, const int *watched) {
    for (int i = 0; i < n; i++) {
        int before = *watched;
        a[i] += 5;
        if (*watched != before) return -1;
    }
    return 0;
}

__attribute__((noinline)) void beside_loaded_bound(int n, int *a, int *changes, const int *watched) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < table[i]; k++) {
            int before = watched[i];
            a[i] += 5;
            changes[i] += watched[i] - before;
        }
}

__attribute__((noinline)) void through_stepping_pointer(const int *n, int *a) {
    for (int i = 0; i < *n; i++) notes[i]++;
    int head = a[0], *next = a;
    for (int i = 0; i < *n; i++) *next++ = a[0] + head;
}

__attribute__((noinline)) void probed_buffer(int *u, int *v) {
    int *from = u, *to = v;
    for (int t = 0; t < 6; t++) {
        for (int i = 0; i < N; i++) to[i] = from[i] + 1;
        notes[t] = u[5];
        int *old = from;
        from = to, to = old;
    }
}

__attribute__((noinline)) void probed_rows(int **u, int **v) {
    int **from = u, **to = v;
    for (int t = 0; t < 6; t++) {
        for (int i = 0; i < SIDE; i++)
            for (int j = 0; j < SIDE; j++) to[i][j] = from[i][j] + 1;
        notes[t] = u[5][5];
        int **old = from;
        from = to, to = old;
    }
}

struct buffers {
    int *from, *to;
};

__attribute__((noinline)) void swapped_members(struct buffers *both) {
    for (int t = 0; t < 5; t++) {
        for (int i = 0; i < N; i++) both->to[i] = both->from[i] + 1;
        int *old = both->from;
        both->from = both->to, both->to = old;
    }
}

__attribute__((noinline)) void cell_in_buffer(int *u, int *v) {
    int *from = u, *to = v;
    for (int t = 0; t < 6; t++) {
        u[0] = t;
        for (int i = 1; i < N; i++) to[i] = from[i - 1] + table[u[0] + i];
        int *old = from;
        from = to, to = old;
    }
}

union position {
    struct {
        int x, y;
    };
    int axes[2];
};

__attribute__((noinline)) void cell_with_two_names(union position *at) {
    for (int t = 0; t < 6; t++) {
        int y = at->axes[1];
        for (int i = 0; i < N; i++) table[i + at->y] += y;
        at->y += 3;
    }
}

struct row {
    int unused, length;
};

struct holder {
    struct row *row;
};

// The second loop's start is too large for the model, so the size test must not follow a pointer that it has not read.
__attribute__((noinline)) void behind_failed_check(struct holder *holder, int n, unsigned start, unsigned end, long *out) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < holder->row->length; j++) table[i * 16 + j]++;
    for (unsigned k = start; k < end; k++) out[k] = (long)holder->row;
}

#define SHOW(call) \
    call; \
    CHECKSUM(first, N); \
    CHECKSUM(second, N); \
    CHECKSUM(notes, N)

int main(void) {
    int n = N, *rows[2][SIDE];
    long out[4];
    struct buffers both = {first, second};
    memcpy(first, make_ints(N, 50), sizeof first);
    memcpy(table, make_ints(4 * N, 50), sizeof table);
    for (int i = 0; i < SIDE; i++) rows[0][i] = first + SIDE * i, rows[1][i] = second + SIDE * i;
    SHOW(by_difference(N, first, second, &n));
    SHOW(by_difference(N, first, second, first + 3));
    SHOW(printf("%d\n", by_error_check(N, first, &n)));
    SHOW(printf("%d\n", by_error_check(N, first, first + 3)));
    SHOW(beside_loaded_bound(N, first, second, first));
    SHOW(through_stepping_pointer(&n, first));
    SHOW(probed_buffer(first, second));
    SHOW(probed_rows(rows[0], rows[1]));
    SHOW(swapped_members(&both));
    SHOW(cell_in_buffer(first, second));
    cell_with_two_names(&(union position){.y = 2});
    behind_failed_check(&(struct holder){&(struct row){0, 8}}, 8, -1u, 4, out);
    CHECKSUM(table, 4 * N);
}
