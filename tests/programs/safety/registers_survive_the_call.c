// The host compiler does not see the call of a region, so it keeps values in any register across it.
// offloads: busy
#include <stdio.h>

typedef double Four __attribute__((vector_size(32)));

#define EACH(step) step(1) step(2) step(3) step(4) step(5) step(6) step(7)
#define START(k)                                                                                                       \
    long whole##k = seed * k;                                                                                          \
    double real##k = seed / (k + 0.5);                                                                                 \
    __asm__ volatile("" : "+g"(whole##k));
#define SUM(k) sum += whole##k * real##k;

__attribute__((noinline)) double busy(int n, float *a, long seed) {
    EACH(START)
    Four wide = {real1, real2, real3, real4};
    long double extended = seed / 3.0L;
    int i;
    for (i = 0; i < n; i++) a[i] += 0.5f * i;
    wide *= wide;
    double sum = i + wide[0] + wide[3] + extended;
    EACH(SUM)
    return sum;
}

int main(int argc, char **argv) {
    static float a[300];
    double sum = busy(299 + argc, a, 41 + argc);
    printf("%a %a\n", sum, a[299]);
}
