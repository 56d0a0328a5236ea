/* Sizes, data, timing and digests for the benchmark programs. bench.c is built by the host compiler alone, so that
   a program's only regions are those of its hot function. Results go to stdout and times to stderr. */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { F64, F32, I32 } Element;

/* One positive integer from the command line for each word of `names`. Exits with the usage otherwise. */
const int *read_sizes(int argc, char **argv, const char *names);

/* Uniform values from `low` up to `high`, the same in every run. */
void randomize(Element element, void *data, size_t count, double low, double high);
void *random_array(Element element, size_t count, double low, double high);

/* Makes a square matrix of values in [-1, 1) diagonally dominant, so that solvers need no pivoting. */
void strengthen_diagonal(void *matrix, int order);

/* The arithmetic of one call, and the bytes that it moves if each step passes over its arrays once. */
void report_work(double operations, double bytes);

/* Prints a hash of all bits, then the norm and some sums with random signs. Between two runs, such a sum differs by
   about the norm of the error, so results can be compared within a tolerance without printing them. */
void report_result(const char *name, Element element, const void *data, size_t count);

/* True BENCH_ROUNDS times (default 1). Prints the time since it last returned. */
bool next_round(void);

/* Times calls of the hot function, or of the `baseline` that replaces it. A round starts from the last one's data. */
#ifdef WITH_BASELINE
#define MEASURE(function, ...)                                                                                         \
    extern __typeof__(function) baseline;                                                                              \
    while (next_round()) baseline(__VA_ARGS__)
#else
#define MEASURE(function, ...)                                                                                         \
    while (next_round()) function(__VA_ARGS__)
#endif

#endif
