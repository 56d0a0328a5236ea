// Time-tiled stencils with every kind of border, with locals and members, and with arithmetic that the meaningless
// values at the rim of a tile must not reach.
// offloads: clamped, guarded, insulated, struck, red_black, reacting, members, backwards, roots, quotients
// offloads: in_turn, toggled, resumed
// remark: time-tile
// max-launches: 80
#include <math.h>

#include "../support.h"

#define FOR(index, from, to) for (int index = (from); index < (to); index++)
#define INSIDE FOR(i, 1, m - 1) FOR(j, 1, n - 1)
#define AROUND(u) (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1])

void clamped(int steps, int m, int n, float u[m][n], float v[m][n]) {
    FOR(t, 0, steps) {
        FOR(i, 0, m) FOR(j, 0, n)
            v[i][j] = 0.25f * (u[i > 0 ? i - 1 : 0][j] + u[i + 1 < m ? i + 1 : i][j] + u[i][j > 0 ? j - 1 : 0] +
                               u[i][j + 1 < n ? j + 1 : j]);
        FOR(i, 0, m) FOR(j, 0, n) u[i][j] = v[i][j];
    }
}

void guarded(int steps, int m, int n, float u[m][n], float v[m][n]) {
    FOR(t, 0, steps) {
        FOR(i, 0, m) FOR(j, 0, n) v[i][j] = 0.5f * ((i > 0 ? u[i - 1][j] : 1) + (j < n - 1 ? u[i][j + 1] : 2));
        FOR(i, 0, m) FOR(j, 0, n) {
            if (i == 0 || j == 0 || i == m - 1 || j == n - 1) u[i][j] = v[i][j];
            else u[i][j] = 0.25f * AROUND(v);
        }
    }
}

void insulated(int steps, int m, int n, float u[m][n], float v[m][n]) {
    FOR(t, 0, steps) {
        INSIDE v[i][j] = 0.25f * AROUND(u);
        INSIDE u[i][j] = v[i][j];
        FOR(j, 1, n - 1) u[0][j] = u[1][j];
        FOR(i, 1, m - 1) u[i][n - 1] = u[i][n - 2];
    }
}

void struck(int steps, int m, int n, float u[m][n], float v[m][n], const float *pulse) {
    FOR(t, 0, steps) {
        INSIDE v[i][j] += 0.1f * (AROUND(u) - 4 * u[i][j]);
        INSIDE u[i][j] += v[i][j];
        if (t < 4) u[m / 2][n / 2] += pulse[t];
    }
}

void red_black(int steps, int m, int n, float u[m][n]) {
    FOR(t, 0, steps) {
        INSIDE if ((i + j) % 2 == 0) u[i][j] = 0.25f * AROUND(u);
        INSIDE if ((i + j) % 2 == 1) u[i][j] = 0.25f * AROUND(u);
    }
}

void reacting(int steps, int m, int n, float u[m][n], float v[m][n], float du[m][n], float dv[m][n]) {
    FOR(t, 0, steps) {
        INSIDE {
            float rate = 0.01f * u[i][j] * v[i][j] * v[i][j];
            du[i][j] = 0.2f * AROUND(u) - rate;
            dv[i][j] = 0.1f * AROUND(v) + rate + 0.001f * (i - t);
        }
        INSIDE u[i][j] = du[i][j], v[i][j] = dv[i][j];
    }
}

struct wave {
    float height, speed;
};

void members(int steps, int n, struct wave *w) {
    FOR(t, 0, steps) {
        FOR(i, 1, n - 1) w[i].speed += 0.1f * (w[i - 1].height - 2 * w[i].height + w[i + 1].height);
        FOR(i, 1, n - 1) w[i].height += w[i].speed;
    }
}

void backwards(int steps, int n, float *u, float *v) {
    for (int t = steps; t > 0; t--) {
        for (int i = n - 2; i >= 0; i--) v[i + 1] = 0.5f * (u[i] + u[i + 1]);
        FOR(i, 1, n) u[i] = v[i] + 0.01f * t;
    }
}

void roots(int steps, int m, int n, float u[m][n], float v[m][n]) {
    FOR(t, 0, steps) {
        INSIDE v[i][j] = 1 + sqrtf(AROUND(u) - 3.5f);
        INSIDE u[i][j] = v[i][j];
    }
}

void quotients(int steps, int m, int n, int u[m][n], int v[m][n]) {
    FOR(t, 0, steps) {
        INSIDE v[i][j] = 1 + AROUND(u) / u[i - 1][j + 1] % 100;
        INSIDE u[i][j] = v[i][j];
    }
}

void in_turn(int steps, int m, int n, float u[3][m][n]) {
    FOR(t, 0, steps)
        INSIDE u[(t + 2) % 3][i][j] = 1.6f * u[(t + 1) % 3][i][j] - u[t % 3][i][j] + 0.1f * AROUND(u[(t + 1) % 3]);
}

void toggled(int steps, int m, int n, float u[2][m][n], int current) {
    FOR(t, 0, steps) {
        INSIDE u[1 - current][i][j] = 0.25f * AROUND(u[current]);
        current = 1 - current;
    }
}

void resumed(int first, int last, int m, int n, float u[2][m][n]) {
    for (int t = first; t <= last; t++) INSIDE u[(t + 1) & 1][i][j] = 0.25f * AROUND(u[t & 1]);
}

int main(void) {
    enum { COUNT = 64 * 520 };
    int shapes[][3] = {{0, 4, 4}, {1, 2, 2}, {2, 3, 250}, {9, 64, 520}};
    FOR(k, 0, 4) {
        int steps = shapes[k][0], m = shapes[k][1], n = shapes[k][2];
        float *all = make_floats(4 * COUNT);
        void *a = all, *b = all + COUNT, *c = all + 2 * COUNT, *d = all + 3 * COUNT;
#define CHECKED(call) (call, checksum(#call, all, 4 * COUNT * sizeof *all))
        CHECKED(roots(steps, m, n, a, b));
        CHECKED(clamped(steps, m, n, a, b));
        CHECKED(guarded(steps, m, n, a, b));
        CHECKED(insulated(steps, m, n, a, b));
        CHECKED(struck(steps, m, n, a, b, c));
        CHECKED(red_black(steps, m, n, a));
        CHECKED(reacting(steps, m, n, a, b, c, d));
        CHECKED(members(5 * steps, 3 * n, a));
        CHECKED(backwards(5 * steps, 3 * n, a, b));
        CHECKED(in_turn(steps, m, n, a));
        CHECKED(toggled(steps, m, n, a, k % 2));
        CHECKED(resumed(k - 2, k - 3 + steps, m, n, a));
        int *counts = make_ints(2 * COUNT, 100);
        FOR(i, 0, 2 * COUNT) counts[i]++;
        quotients(steps, m, n, (void *)counts, (void *)(counts + COUNT));
        CHECKSUM(counts, 2 * COUNT);
    }
}
