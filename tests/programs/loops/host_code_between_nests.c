// Output, clocks and scalars between nests do not send the arrays back and forth.
// offloads: with_progress, with_residuals, with_clocks, with_scalars, failing_late, counting_warnings
// remark: host-calls
// max-bytes-to-device: 12000
// max-bytes-to-host: 16000
#include "../support.h"
#include <errno.h>
#include <math.h>
#include <sys/time.h>
#include <time.h>

enum { N = 200 };

void with_progress(int steps, int n, double *now, double *next) {
    for (int t = 0; t < steps; t++) {
        if (t % 4 == 0) printf("step %d of %d: "
                               "%s %.17g\n", t, steps, "middle", now[n / 2]);
        for (int i = 1; i < n - 1; i++) next[i] = 0.4 * (now[i - 1] + now[i + 1]);
        double *old = now;
        now = next;
        next = old;
    }
}

static void report(const char *what, int round, float value) {
    fprintf(stdout, "%s in round %d: %a\n", what, round, value);
    fflush(stdout);
}

void with_residuals(int n, float *a, FILE *log) {
    for (int round = 1; round <= 100; round++) {
        float largest = 0;
        for (int i = 0; i < n; i++) a[i] *= 0.6f;
        for (int i = 0; i < n; i++) largest = fmaxf(largest, a[i]);
        report("largest", round, largest);
        if (largest < 0.1f) {
            fputs("converged\n", log);
            break;
        }
    }
}

static double seconds(void) {
    struct timeval time;
    gettimeofday(&time, NULL);
    return time.tv_sec + 1e-6 * time.tv_usec;
}

void with_clocks(int n, double *a, double *b) {
    struct timespec middle, end;
    double start = seconds(), spent = 0;
    for (int i = 0; i < n; i++) b[i] = 2 * a[i];
    const double first_done = seconds();
    clock_gettime(CLOCK_MONOTONIC, &middle);
    puts("first done");
    for (int t = 0; t < 3; t++) {
        double before = seconds();
        for (int i = 0; i < n; i++) a[i] += b[n - 1 - i];
        spent += seconds() - before;
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%d %d %d\n", fabs(first_done - start) < 1e4, fabs(spent) < 1e4, end.tv_sec - middle.tv_sec < 10000);
}

double with_scalars(int n, double *a, double *b) {
    for (int i = 0; i < n; i++) b[i] = a[i] * a[i];
    double scale = sqrt(b[0] + b[n - 1]), shift = scale / n;
    int odd = n & 1;
    for (int i = 0; i < n; i++) a[i] = b[n - 1 - i] / scale + shift;
    return scale + shift + odd;
}

int counting_warnings(int n, float *a) {
    int warnings = 0;
    for (int t = 0; t < 6; t++) {
        for (int i = 0; i < n; i++) a[i] *= 2;
        if (a[0] > 0.2f) {
            printf("warning %d\n", warnings);
            if (a[0] > 1) break;
            warnings += t;
        }
    }
    return warnings;
}

// From a negative value on, `errno` is set, so the original code starts over. No line may be printed twice.
void failing_late(int steps, int n, double *a, double *roots) {
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) roots[i] = sqrt(a[i]), a[i] -= 0.3;
        printf("step %d: %d\n", t, roots[0] > 1);
    }
}

int main(void) {
    double *a = make_doubles(N), *b = make_doubles(N);
    float *values = make_floats(N);
    with_progress(11, N, a, b);
    with_residuals(N, values, stdout);
    printf("%d\n", counting_warnings(N, values));
    with_clocks(N, a, b);
    printf("%a\n", with_scalars(N, a, b));
    CHECKSUM(a, N), CHECKSUM(b, N), CHECKSUM(values, N);
    a = make_doubles(N);
    errno = 0;
    failing_late(2, N, a, b);
    failing_late(4, N, a, b);
    printf("%d\n", errno == EDOM);
    CHECKSUM(a, N);
}
