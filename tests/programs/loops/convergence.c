// Loops that run until a residual is small. The arrays cross the bus once, and the host reads a flag in each round.
// offloads: copying_back, swapping, testing_last, with_history, checking_seldom, in_each_time_step, conjugate_gradients
// offloads: returning, returning_nothing
// remark: convergence
// max-bytes-to-device: 17000
// max-bytes-to-host: 31000
#include "../support.h"
#include <math.h>

enum { N = 100 };

int copying_back(int n, int limit, double tolerance, double *u, double *next, double *residual) {
    double error = 1;
    int rounds = 0;
    while (error > tolerance && rounds < limit) {
        error = 0;
        for (int i = 1; i < n - 1; i++) {
            next[i] = 0.3 * (u[i - 1] + u[i + 1]);
            error = fmax(error, fabs(next[i] - u[i]));
        }
        for (int i = 1; i < n - 1; i++) u[i] = next[i];
        rounds++;
    }
    *residual = error;
    return rounds;
}

// It may be left before the swap or after it.
double *swapping(int n, int limit, double tolerance, double *now, double *next, int *rounds) {
    int round;
    for (round = 0; round < limit; round++) {
        double sum = 0;
        for (int i = 1; i < n - 1; i++) next[i] = 0.3 * (now[i - 1] + now[i + 1]);
        for (int i = 1; i < n - 1; i++) sum += (next[i] - now[i]) * (next[i] - now[i]);
        if (sqrt(sum) < tolerance) break;
        double *old = now;
        now = next;
        next = old;
    }
    *rounds = round;
    return now;
}

long testing_last(int n, int *labels[2]) {
    long round = 0;
    int changed;
    do {
        int *from = labels[round % 2], *to = labels[(round + 1) % 2];
        changed = 0;
        for (int i = 0; i < n; i++) {
            to[i] = i % 16 > 0 && from[i - 1] < from[i] ? from[i - 1] : from[i];
            changed |= to[i] != from[i];
        }
        round++;
    } while (changed);
    return round;
}

// Only the elements of the rounds that run may come back.
void with_history(int n, int limit, float *a, float *history, float *late) {
    for (int round = 0; round < limit; round++) {
        for (int i = 0; i < n; i++) a[i] *= 0.5f;
        history[round] = a[0];
        if (a[0] < 0.1f) break;
        for (int i = 0; i < n; i++) late[i] = a[i];
    }
    for (int i = 0; i < n; i++) a[i] += late[i];
}

int checking_seldom(int n, double *u, double *next) {
    int round = 0;
    for (;;) {
        for (int i = 1; i < n; i++) next[i] = 0.7 * u[i - 1];
        for (int i = 1; i < n; i++) u[i] = next[i];
        if (++round % 5 == 0) {
            double largest = 0;
            for (int i = n / 2; i < n; i++) largest = u[i] > largest ? u[i] : largest;
            if (largest < 0.05) break;
        }
    }
    return round;
}

int in_each_time_step(int steps, int n, double *pressure, double *next, double *source) {
    int total = 0;
    for (int t = 0; t < steps; t++) {
        double change;
        do {
            change = 0;
            for (int i = 1; i < n - 1; i++) next[i] = 0.2 * (pressure[i - 1] + pressure[i + 1]) + source[i];
            for (int i = 1; i < n - 1; i++) {
                change = fmax(change, fabs(next[i] - pressure[i]));
                pressure[i] = next[i];
            }
            total++;
        } while (change > 0.01);
        for (int i = 0; i < n; i++) source[i] = 0.5 * source[i] + 0.1 * pressure[i];
    }
    return total;
}

int returning(int n, int limit, double *a) {
    for (int round = 0; round < limit; round++) {
        for (int i = 0; i < n; i++) a[i] *= 0.5;
        if (a[n - 1] < 0.2) return round;
    }
    return -1;
}

void returning_nothing(int n, double *a) {
    while (1) {
        for (int i = 0; i < n; i++) a[i] *= 3;
        if (a[0] > 10) {
            puts("large enough");
            return;
        }
    }
}

static double dot(int n, const double *x, const double *y) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}

int conjugate_gradients(int n, double *x, double *r, double *p, double *q) {
    double rho = dot(n, r, r);
    int round;
    for (round = 0; round < 50 && sqrt(rho) > 1e-3; round++) {
        for (int i = 0; i < n; i++) q[i] = 4 * p[i] - (i > 0 ? p[i - 1] : 0) - (i < n - 1 ? p[i + 1] : 0);
        double alpha = rho / dot(n, p, q);
        for (int i = 0; i < n; i++) x[i] += alpha * p[i], r[i] -= alpha * q[i];
        double last = rho;
        rho = dot(n, r, r);
        for (int i = 0; i < n; i++) p[i] = r[i] + rho / last * p[i];
    }
    return round;
}

int main(void) {
    static const int limits[] = {0, 1, 4, 1000};
    for (int run = 0; run < 4; run++) {
        double *a = make_doubles(N), *b = make_doubles(N), *c = make_doubles(N), *d = make_doubles(N), residual;
        int limit = limits[run], rounds = copying_back(N, limit, 1e-3, a, b, &residual);
        printf("%d %a\n", rounds, residual);
        printf("%d\n", swapping(N, limit, run == 2 ? 100 : 1e-2, c, d, &rounds) == c);
        printf("%d\n", rounds);
        CHECKSUM(a, N), CHECKSUM(b, N), CHECKSUM(c, N), CHECKSUM(d, N);
    }
    int *labels[] = {make_ints(N, 1000), make_ints(N, 1000)};
    printf("%ld\n", testing_last(N, labels));
    CHECKSUM(labels[0], N), CHECKSUM(labels[1], N);

    float *values = make_floats(N), *late = make_floats(N), *history = make_floats(8);
    with_history(N, 8, values, history, late);
    CHECKSUM(values, N), CHECKSUM(late, N), CHECKSUM(history, 8);
    // The first round is the last, so `late` may be read-only and must keep its values.
    values[0] = 0;
    with_history(N, 8, values, history, before_guard_page(late, N * sizeof *late, PROT_READ));
    CHECKSUM(values, N), CHECKSUM(history, 8);

    double *a = make_doubles(N), *b = make_doubles(N), *r = make_doubles(N), *p = make_doubles(N);
    printf("%d\n", returning(N, 1, a));
    printf("%d\n", returning(N, 9, a));
    returning_nothing(N, a);
    printf("%d\n", checking_seldom(N, a, b));
    printf("%d\n", in_each_time_step(3, N, a, b, p));
    memcpy(p, r, N * sizeof *r);
    printf("%d\n", conjugate_gradients(N, a, r, p, b));
    CHECKSUM(a, N), CHECKSUM(b, N), CHECKSUM(r, N), CHECKSUM(p, N);
}
