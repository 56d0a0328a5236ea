// printf, function pointers, a variable that points to another, and shared locals at each depth of a recursion.
// offloads: report
// min-threads: 1
// flags: -fopenmp
#include "../support.h"

#pragma omp declare target
static int squares[] = {0, 1, 4, 9};
static int *const middle = squares + 2;
static int twice(int x) { return 2 * x; }
static int negated(int x) { return -x; }

static int fan_out(int depth) {
    int parts[3];
    if (depth == 0) return 1;
    int below = fan_out(depth - 1);
#pragma omp parallel for
    for (int i = 0; i < 3; i++) parts[i] = below + i * fan_out(depth - 1);
    return parts[0] + parts[1] + parts[2];
}
#pragma omp end declare target

void report(int choice, double real) {
#pragma omp target
    {
        int (*change)(int) = choice ? twice : negated;
        char name[] = "device";
        printf("%s %c %5.2f %lld %d %d%%\n", name, name[choice], real, 1LL << 40, change(*middle), fan_out(3));
    }
}

int main(void) {
    puts("before");
    report(0, 2.5);
    report(1, -0.125);
    puts("after");
}
