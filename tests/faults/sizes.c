// Subscripts, strides and grids that 32 bits or one launch cannot hold. Only a few pages of each array exist.
#include <sys/mman.h>

#include "cases.h"

#define BYTES (1L << 34)

static void *reserve(int protection) {
    return mmap(NULL, BYTES, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

// 2^31 in the first run, and 2^32 in the second.
static long boundary(int seed) { return (1L << 31) * seed; }

// The kernels have 64-bit indices.
unsigned far_elements(int seed) {
    unsigned char *a = reserve(PROT_READ | PROT_WRITE);
    unsigned sum = 0;
    for (long i = (1L << 32) - 300; i < (1L << 32) + 400 + seed; i++) {
        a[i] = i % 251 + (i >> 31);
        sum += a[i] * (unsigned)(i >> 8);
    }
    return sum + a[(1L << 32) - 300] + a[(1L << 32) + 400] * 3 + a[(1L << 32) + 402];
}

// This one has 32-bit indices, which its bounds do not fit.
unsigned far_bounds(int seed) {
    unsigned char *a = reserve(PROT_READ | PROT_WRITE);
    long first = boundary(seed) - 300, end = first + 700;
    for (long i = first; i < end; i++) a[i] = i % 251 + (i >> 31);
    return a[first] + a[end - 1] * 3 + a[end];
}

// Those of a sum, and of a loop that does much work, are wide if its bounds are.
unsigned far_sum(int seed) {
    long first = boundary(seed) - 300, end = first + 700, sum = 0;
    for (long i = first; i < end; i++) sum += i % 251 + (i >> 31);
    return sum;
}

unsigned far_work(int seed) {
    unsigned char *a = reserve(PROT_READ | PROT_WRITE);
    long first = boundary(seed) - 300, end = first + 700;
    for (long i = first; i < end; i++) {
        unsigned long bits = i;
        for (int round = 0; round < 40; round++) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15 + round;
        a[i] = bits >> 56;
    }
    return a[first] + a[end - 1] * 3 + a[end];
}

// No copy of a rectangle can have this pitch.
unsigned far_rows(int seed) {
    unsigned char *a = reserve(PROT_READ | PROT_WRITE);
    long stride = boundary(seed) + 64;
    a[stride + 5] = 9;
    for (long i = 0; i < 3; i++)
        for (long j = 0; j < 700; j++) a[i * stride + j] += i + j;
    return a[5] + a[stride + 5] * 3 + a[2 * stride + 699] * 7 + a[2 * stride + 700];
}

unsigned far_gather(int seed) {
    unsigned char *table = reserve(PROT_READ | PROT_WRITE);
    unsigned *a = numbers(200, seed, 10);
    long *index = malloc(200 * sizeof *index), first = boundary(seed) - 50;
    for (volatile int i = 0; i < 200; i++) index[i] = first + i * 7 % 100;
    table[first + 7] = 5, table[first + 99] = 6;
    for (int i = 0; i < 200; i++) a[i] += table[index[i]];
    free(index);
    return digest(a, 200);
}

unsigned far_target(int seed) {
    unsigned char *a = reserve(PROT_READ | PROT_WRITE);
    long first = boundary(seed) - 300, sum = 0;
#pragma omp target teams distribute parallel for map(a[first:700]) reduction(+: sum)
    for (long i = first; i < first + 700; i++) sum += a[i] = i % 251 + (i >> 31);
    return sum + a[first] + a[first + 699] * 3;
}

// More than 65,535 blocks along z.
unsigned tall(int seed) {
    long planes = 65600 + seed, side = seed / 100 + 1;
    unsigned(*a)[side][side] = (void *)numbers(planes * side * side, seed, 10);
    for (long i = 0; i < planes; i++)
        for (long j = 0; j < side; j++)
            for (long k = 0; k < side; k++) a[i][j][k] += i + j * k;
    return digest(**a, planes * side * side);
}

// These are for dry runs, and fault when they are copied back.
unsigned long_line(int seed) {
    unsigned char *a = reserve(PROT_NONE);
    for (long i = 0; i < (1L << 33) + seed; i++) a[i] = i + 1;
    return 0;
}

unsigned deep_box(int seed) {
    long planes = 300000 + seed, side = 64 + seed;
    unsigned char(*a)[side][side] = reserve(PROT_NONE);
    for (long i = 0; i < planes; i++)
        for (long j = 0; j < side; j++)
            for (long k = 0; k < side; k++) a[i][j][k] = i + j * k;
    return 0;
}
