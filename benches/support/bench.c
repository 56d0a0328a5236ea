#include "bench.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIGNED_SUMS = 4 };

static const struct {
    const char *name;
    size_t bytes;
} elements[] = {[F64] = {"f64", sizeof(double)}, [F32] = {"f32", sizeof(float)}, [I32] = {"i32", sizeof(int)}};

static void *allocate(size_t count, size_t bytes) {
    void *memory = calloc(count, bytes);
    if (!memory) {
        fprintf(stderr, "no memory for %zu elements\n", count);
        exit(1);
    }
    return memory;
}

/* Zero unless the text is a positive integer. */
static int positive(const char *text) {
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    return errno || *end || value < 1 || value > INT_MAX ? 0 : (int)value;
}

const int *read_sizes(int argc, char **argv, const char *names) {
    int count = 1;
    for (const char *letter = names; *letter; letter++) count += *letter == ' ';
    int *sizes = allocate(count, sizeof *sizes);
    for (int i = 0; i < count; i++) {
        if (argc != count + 1 || !(sizes[i] = positive(argv[i + 1]))) {
            fprintf(stderr, "usage: %s %s (positive integers)\n", argv[0], names);
            exit(2);
        }
    }
    return sizes;
}

/* A linear congruential generator: only the high bits are good. */
static uint64_t next_random(uint64_t *state) { return *state = *state * 6364136223846793005u + 1442695040888963407u; }

void randomize(Element element, void *data, size_t count, double low, double high) {
    static uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        double value = low + (high - low) * ((int64_t)(next_random(&state) >> 11) * 0x1p-53);
        switch (element) {
        case F64:
            ((double *)data)[i] = value;
            break;
        case F32:
            ((float *)data)[i] = (float)value;
            break;
        case I32:
            ((int *)data)[i] = (int)value;
            break;
        }
    }
}

void *random_array(Element element, size_t count, double low, double high) {
    void *data = allocate(count, elements[element].bytes);
    randomize(element, data, count, low, high);
    return data;
}

void strengthen_diagonal(void *matrix, int order) {
    double (*rows)[order] = matrix;
    for (int i = 0; i < order; i++) rows[i][i] += order + 1;
}

void report_work(double operations, double bytes) {
    fprintf(stderr, "operations %.0f\nbytes %.0f\n", operations, bytes);
}

static double value_at(Element element, const void *data, size_t i) {
    if (element == F64) return ((const double *)data)[i];
    if (element == F32) return ((const float *)data)[i];
    return ((const int *)data)[i];
}

void report_result(const char *name, Element element, const void *data, size_t count) {
    uint64_t hash = 0, signs = 2;
    double squares = 0, sums[SIGNED_SUMS] = {0};
    for (size_t i = 0; i < count; i++) {
        double value = value_at(element, data, i);
        uint64_t bits, random = next_random(&signs);
        memcpy(&bits, &value, sizeof bits);
        hash = (hash ^ bits) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 32;
        squares += value * value;
        for (int k = 0; k < SIGNED_SUMS; k++) sums[k] += value * (1 - 2 * (int)(random >> (63 - k) & 1));
    }
    printf("result %s %s %016llx %.17g", name, elements[element].name, (unsigned long long)hash, sqrt(squares));
    for (int k = 0; k < SIGNED_SUMS; k++) printf(" %.17g", sums[k]);
    putchar('\n');
}

bool next_round(void) {
    static int started;
    static struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    if (started)
        fprintf(stderr, "call_seconds %.9f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9);

    const char *setting = getenv("BENCH_ROUNDS");
    int rounds = setting ? positive(setting) : 1;
    if (!rounds) {
        fputs("BENCH_ROUNDS must be a positive integer\n", stderr);
        exit(2);
    }
    clock_gettime(CLOCK_MONOTONIC, &start);
    return started++ < rounds;
}
