// The same for OpenMP.
#include <omp.h>

#include "cases.h"

unsigned target(int seed) {
    int n = 33 + seed % 7;
    unsigned *a = numbers(n, seed, 1000), sum = 0;
#pragma omp target teams distribute parallel for map(a[:n]) reduction(+: sum) num_teams(2) thread_limit(32)
    for (int i = 0; i < n; i++) sum += a[i] += i;
    return sum + digest(a, n);
}

// The scheduler takes the region, and reads its bounds from the device.
unsigned target_data(int seed) {
    int n = 33 + seed % 3;
    unsigned *a = numbers(2 * n, seed, 1000), *size = numbers(1, seed, 1);
    *size = n;
#pragma omp target data map(a[:2 * n]) map(to: size[:1])
    {
        a[0] = 5;
#pragma omp target update to(a[:1])
#pragma omp target teams loop
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < (int)*size; j++) a[i * n + j] += i + j;
    }
    free(size);
    return digest(a, 2 * n);
}

// Only allocations are checked, as in most programs.
unsigned target_routines(int seed) {
    int device = omp_get_default_device(), host = omp_get_initial_device(), bytes = 40 * sizeof(unsigned);
    unsigned *a = numbers(40, seed, 1000);
    unsigned *first = omp_target_alloc(bytes, device), *second = omp_target_alloc(bytes, device);
    if (!first || !second) fputs("targets.c: no device memory\n", stderr), exit(1);
    omp_target_memcpy(first, a, bytes, 0, 0, device, host);
    omp_target_memcpy(second, first, bytes, 0, 0, device, device);
#pragma omp target teams distribute parallel for is_device_ptr(second)
    for (int i = 0; i < 40; i++) second[i] += i;
    omp_target_memcpy(a, second, bytes, 0, 0, host, device);
    omp_target_free(first, device), omp_target_free(second, device);
    return digest(a, 40);
}

static unsigned depth(int n) { return n ? depth(n - 1) % 1000 * 3 + 1 : 0; }

unsigned target_output(int seed) {
    unsigned result;
#pragma omp target map(from: result)
    printf("depth %u\n", result = depth(seed % 5 + 3));
    return result;
}

static unsigned *kept;
static void *allocated;

static void tidy_up(void) {
    if (omp_target_is_present(kept, omp_get_default_device())) fflush(stdout);
#pragma omp target exit data map(delete: kept[:40])
    omp_target_free(allocated, omp_get_default_device());
    puts("tidy");
}

// The handler comes first, so it runs after the driver's own.
void keep_data_until_exit(void) {
    atexit(tidy_up);
    kept = numbers(40, 0, 1000);
#pragma omp target enter data map(to: kept[:40])
    allocated = omp_target_alloc(8, omp_get_default_device());
}
