// A region that never writes a shared variable must not put its old value back, since another thread may have set it
// in the meantime. A stream's callback stands in for that thread, so that it comes at a known time.
// offloads: flag_in_global, number_in_static, count_in_local, written_after_all
#define _GNU_SOURCE
#include <stdio.h>

enum { N = 200, STEPS = 20 };
static float a[N];
int found;
static double worst;
static long unshared, *shared_count = &unshared;

static ssize_t interfere(void *cookie, const char *text, size_t bytes) {
    found = 1;
    worst = 2.5;
    *shared_count = 4;
    return bytes;
}

#define SEARCH(stream, when_negative)                                                                                  \
    for (int step = 0; step < STEPS; step++) {                                                                         \
        for (int i = 0; i < N; i++) {                                                                                  \
            a[i] += 1;                                                                                                 \
            if (a[i] < 0) when_negative;                                                                               \
        }                                                                                                              \
        fprintf(stream, "step %d\n", step);                                                                            \
    }

void flag_in_global(FILE *stream) {
    found = 0;
    SEARCH(stream, found = 1)
    printf("%d\n", found);
}

void number_in_static(FILE *stream) {
    worst = 0;
    SEARCH(stream, worst = i)
    printf("%g\n", worst);
}

void count_in_local(FILE *stream) {
    long count;
    count = 0;
    shared_count = &count;
    SEARCH(stream, count++)
    shared_count = &unshared;
    printf("%ld\n", count);
}

void written_after_all(void) {
    a[7] = -100;
    SEARCH(stdout, worst = i)
    printf("%g\n", worst);
}

int main(void) {
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = interfere});
    setbuf(stream, NULL);
    flag_in_global(stream);
    number_in_static(stream);
    count_in_local(stream);
    written_after_all();
}
