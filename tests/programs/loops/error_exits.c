// Loops that check for errors run on the device as long as there is none.
// offloads: checks_counters, checks_data, checks_in_helper, checks_indices, reports, jumps
// stays-on-host: fails_on_counter, fails_on_data, ends_before_unreadable_page, guards_pointer, guards_division
#define _GNU_SOURCE
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { N = 300 };

typedef struct {
    int size;
    double *values;
} Vector;

static void die(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(EXIT_FAILURE);
}

static double at(const Vector *vector, int index) {
    assert(index >= 0 && index < vector->size);
    return vector->values[index];
}

void checks_counters(int n, int size, double *a) {
    for (int i = 0; i < n; i++) {
        assert(i < size);
        a[i] += i;
    }
}

void checks_data(int n, double *a, const double *b) {
    for (int i = 0; i < n; i++) {
        if (b[i] == 0) die("zero");
        a[i] /= b[i];
    }
}

void checks_in_helper(const Vector *from, double *to) {
    for (int i = 1; i < from->size; i++) to[i] = at(from, i) - at(from, i - 1);
}

void checks_indices(int n, double *a, const double *b, const int *index) {
    for (int i = 0; i < n; i++) {
        assert(index[i] < n);
        a[i] += b[index[i]];
    }
}

void scatters(int n, double *a, const double *b, const int *index) {
    for (int i = 0; i < n; i++)
        if (index[i] >= n)
            die("bad index");
        else
            a[index[i]] = b[i];
}

int reports(int n, double a[][n]) {
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < n; j++) a[i][j] *= 2;
        if (a[i][0] != a[i][0]) {
            fprintf(stderr, "row %d\n", i);
            return 1;
        }
    }
    return 0;
}

int jumps(int n, double *a) {
    for (int i = 0; i < n; i++) {
        if (a[i] > 1e30) goto failed;
        a[i] += 1;
    }
    return 0;
failed:
    return 1;
}

#define STOPPING(name, condition, statement)                                                                           \
    int name(int n, int *a, const int *b, const Vector *vector) {                                                      \
        for (int i = 0; i < n; i++) {                                                                                  \
            if (condition) return -1;                                                                                  \
            statement;                                                                                                 \
        }                                                                                                              \
        return 0;                                                                                                      \
    }

STOPPING(fails_on_counter, i >= 100, a[i] += b[i])
STOPPING(fails_on_data, b[i] == 0, a[i] += b[i])
STOPPING(ends_before_unreadable_page, b[i] < 0, a[i] += b[i])
STOPPING(guards_pointer, !vector, a[i] += vector->size)
STOPPING(guards_division, b[i] == 0, a[i] = 1000 / b[i])

int main(void) {
    static double a[3][N], b[N];
    static int index[N], counts[N];
    for (int i = 0; i < N; i++) b[i] = i + 1, index[i] = (i * 7 + 1) % N;
    checks_counters(N, N, a[0]);
    checks_data(N, a[0], b);
    checks_in_helper(&(Vector){N, a[0]}, a[1]);
    scatters(N, a[2], b, index);
    checks_indices(N, a[2], b, index);
    printf("%d\n", reports(N, a));
    printf("%d\n", jumps(N, a[1]));

    char *pages = mmap(0, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
    int *short_list = (int *)(pages + (1 << 16)) - 10;
    short_list[3] = 5, short_list[9] = -1;
    printf("%d\n", fails_on_counter(N, counts, index, 0));
    printf("%d\n", fails_on_data(N, counts, index, 0));
    printf("%d\n", ends_before_unreadable_page(N, counts, short_list, 0));
    printf("%d\n", guards_pointer(N, counts, index, 0));
    printf("%d\n", guards_division(N, counts, index, 0));
    for (int i = 0; i < N; i++) printf("%a %a %a %d\n", a[0][i], a[1][i], a[2][i], counts[i]);
}
