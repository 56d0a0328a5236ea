// offloads: beside_a_kept_loop, shifted, scattered, packed_triangle, by_operator
// stays-on-host: kept, around_a_kept_loop, plainly_dependent
#include "../support.h"

enum { N = 200, SIDE = 70 };

void kept(int n, double (*a)[n]) {
#pragma polygpu host
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) a[y][x] += 1;
}

static void kept_in_a_callee(int n, double *a) {
    _Pragma("polygpu host") for (int i = 0; i < n; i++) a[i] *= 2;
}

void around_a_kept_loop(int n, double *a) {
    for (int y = 0; y < n; y++) kept_in_a_callee(n, a + y * n);
}

void beside_a_kept_loop(int n, double *a, double *b) {
    for (int i = 0; i < n; i++) a[i] += b[i];
#pragma polygpu host
    for (int i = 0; i < n; i++) b[i] = 2 * a[i];
}

// The halves do not meet, but only the caller knows.
void shifted(int n, int distance, double *a) {
#pragma polygpu independent
    for (int i = 0; i < n; i++) a[i + distance] = 2 * a[i];
}

void scattered(int n, const int *place, const double *from, double *to) {
#pragma polygpu independent
    for (int i = 0; i < n; i++) to[place[i]] += from[i];
}

void packed_triangle(int n, const double *v, double *packed) {
#pragma polygpu independent
    for (int row = 0; row < n; row++)
        for (int column = 0; column <= row; column++) packed[row * (row + 1) / 2 + column] = v[row] * v[column];
}

#define INDEPENDENT _Pragma("polygpu independent")

void by_operator(int n, int distance, double *a) {
    int i = 0;
    INDEPENDENT while (i < n) a[i] -= a[i + distance], i++;
}

// A dependence that the text shows is kept.
void plainly_dependent(int n, double *a) {
#pragma polygpu independent
    for (int i = 1; i < n; i++) a[i] = 0.5 * a[i - 1] + 1;
}

int main(void) {
    double *a = make_doubles(SIDE * SIDE), *b = make_doubles(2 * N);
    int *place = make_ints(N, 1);
    for (int i = 0; i < N; i++) place[i] = i * 7 % N * 2;
    kept(SIDE, (void *)a);
    around_a_kept_loop(SIDE, a);
    beside_a_kept_loop(N, a, b);
    shifted(N, N, b);
    scattered(N, place, a, b);
    packed_triangle(SIDE, b, a);
    by_operator(N, N, b);
    plainly_dependent(N, b);
    CHECKSUM(a, SIDE * SIDE), CHECKSUM(b, 2 * N);
}
