// Each case makes its own data from a seed, and gives a digest of its results.
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned Case(int seed);
Case plain;

// These two are not compiled by polygpu. The second frees what the first has made.
unsigned *numbers(size_t count, int seed, unsigned limit);
unsigned digest(unsigned *numbers, size_t count);
