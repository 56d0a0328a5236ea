// A region means the same on the host as on the device, among the host's own constructs too.
// offloads: both_ways, inside_host_threads
// flags: -fopenmp
#include "../support.h"

struct Pair { float weight; short steps[3]; };

void both_ways(int on_device) {
    struct Pair pair = {0.5f, {1, 2, 3}};
    int scalar = 7, sum = 0;
    float scale = 1.5f, out[200];
#pragma omp target teams distribute parallel for if(on_device) firstprivate(pair) reduction(+: sum) map(from: out)
    for (int i = 0; i < 200; i++) {
        out[i] = scale * pair.weight * (float)pair.steps[i % 3];
        sum += scalar;
    }
    if (on_device < 2)
#pragma omp target firstprivate(pair) if(target: on_device)
        scalar = pair.steps[0] = 9;
    else
        abort();
    printf("%d %d %d line %d\n", scalar, sum, pair.steps[0], __builtin_LINE());
    CHECKSUM(out, 200);
}

void inside_host_threads(int *a) {
#pragma omp parallel for num_threads(3) default(none) shared(a)
    for (int part = 0; part < 6; part++)
#pragma omp target data map(a[part * 100:100])
#pragma omp target teams distribute parallel for map(a[part * 100:100])
        for (int i = part * 100; i < part * 100 + 100; i++) a[i] += part;
    CHECKSUM(a, 600);
}

int main(void) {
    both_ways(0);
    both_ways(1);
    inside_host_threads(make_ints(600, 99));
}
