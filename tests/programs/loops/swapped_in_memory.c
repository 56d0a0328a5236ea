// Buffers that take turns in a struct, in globals, or in a table of pointers.
// offloads: members, globals, whole_structs, pointers_to_structs, by_parity, by_index, by_three_indices, by_stored_index
// remark: rotate-buffers
// max-bytes-to-device: 32000
// max-bytes-to-host: 38000
#include "../support.h"

enum { N = 200 };

struct field { int n; float *values; };
struct state { int n, step, current; float *now, *next, *buffers[2]; };
struct simulation { float rate; struct state *state; };

static void sweep(int n, const float *from, float *to) {
    for (int i = 1; i < n - 1; i++) to[i] = 0.4f * (from[i - 1] + from[i + 1]);
}

void members(int steps, struct simulation *simulation) {
    for (int t = 0; t < steps; t++) {
        struct state *state = simulation->state;
        for (int i = 1; i < state->n; i++) state->next[i] = simulation->rate * state->now[i - 1];
        float *old = state->now;
        state->now = state->next;
        state->next = old;
        state->step++;
    }
}

float *current, *following;

void globals(int steps, int n) {
    for (int t = 0; t < steps; t++) {
        sweep(n, current, following);
        float *old = current;
        current = following;
        following = old;
    }
}

float *whole_structs(int steps, struct field now, struct field next) {
    for (int t = 0; t < steps; t++) {
        sweep(now.n, now.values, next.values);
        struct field old = now;
        now = next;
        next = old;
    }
    return now.values;
}

void pointers_to_structs(int steps, struct field *now, struct field *next) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < now->n; i++) next->values[i] = now->values[i - 1] + 1;
        struct field *old = now;
        now = next;
        next = old;
    }
}

void by_parity(int steps, int n, float *buffers[2], float *result) {
    for (int t = 0; t < steps; t++) sweep(n, buffers[t & 1], buffers[(t + 1) % 2]);
    for (int i = 0; i < n; i++) result[i] = buffers[steps & 1][i];
}

int by_index(int steps, int n, float *a, float *b) {
    float *buffers[] = {a, b};
    int now = 0;
    for (int t = 0; t < steps; t++) {
        sweep(n, buffers[now], buffers[1 - now]);
        now = 1 - now;
    }
    return now;
}

int by_three_indices(int steps, float grid[3][N]) {
    int before = 0, now = 1, after = 2;
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < N; i++) grid[after][i] = grid[now][i - 1] - 0.5f * grid[before][i];
        before = now, now = after, after = (after + 1) % 3;
    }
    return now;
}

void by_stored_index(int steps, struct state *state) {
    for (int t = 0; t < steps; t++) {
        sweep(state->n, state->buffers[state->current], state->buffers[state->current ^ 1]);
        state->current ^= 1;
    }
}

int main(void) {
    // Without a step, the source reads nothing.
    members(0, NULL);
    static const int step_counts[] = {1, 30, 31};
    for (int run = 0; run < 3; run++) {
        int steps = step_counts[run];
        float *a = make_floats(N), *b = make_floats(N), *result = make_floats(N), *grid = make_floats(3 * N);
        struct state state = {N, 7, run % 2, a, b, {a, b}};
        struct field one = {N, a}, other = {N - 5, b};
        members(steps, &(struct simulation){0.9f, &state});
        current = a, following = b;
        globals(steps, N);
        printf("%d %d %d %d %d\n", state.now == a, state.next == a, state.step, current == a, following == a);
        printf("%d\n", whole_structs(steps, one, other) == a);
        pointers_to_structs(steps, &one, &other);
        by_parity(steps, N, state.buffers, result);
        printf("%d\n", by_index(steps, N, a, b));
        printf("%d\n", by_three_indices(steps, (void *)grid));
        by_stored_index(steps, &state);
        printf("%d\n", state.current);
        CHECKSUM(a, N), CHECKSUM(b, N), CHECKSUM(result, N), CHECKSUM(grid, 3 * N);
    }
}
