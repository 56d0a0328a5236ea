// Loops that data ends, under a condition on parameters or counters. Where it fails, no test would end their rounds.
// offloads: on_request, every_third_step, after_swaps
// remark: convergence
#include "../support.h"

enum { N = 100 };

void on_request(int n, int shrinks, double *a) {
    for (int i = 0; i < n; i++) a[i] += 1;
    if (shrinks)
        while (a[0] > 0.1)
            for (int i = 0; i < n; i++) a[i] *= 0.5;
}

int every_third_step(int steps, int n, double *a) {
    int rounds = 0;
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) a[i] += t;
        if (t % 3 == 1) do {
                for (int i = 0; i < n; i++) a[i] *= 0.5;
                rounds++;
            } while (a[0] > 0.1);
    }
    return rounds;
}

// The last loop has a version for each buffer, of which one runs.
void after_swaps(int steps, int n, double *now, double *next) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n; i++) next[i] = now[i - 1];
        double *old = now;
        now = next;
        next = old;
    }
    while (now[1] > 0.1)
        for (int i = 0; i < n; i++) now[i] *= 0.5;
}

int main(void) {
    for (int run = 0; run < 2; run++) {
        double *a = make_doubles(N), *b = make_doubles(N), *c = make_doubles(N), *d = make_doubles(N);
        on_request(N, run, a);
        printf("%d\n", every_third_step(5 + run, N, b));
        after_swaps(2 + run, N, c, d);
        CHECKSUM(a, N), CHECKSUM(b, N), CHECKSUM(c, N), CHECKSUM(d, N);
    }
}
