// Every schedule and nest runs each iteration once, and lastprivate finds the sequentially last.
// offloads: scheduled, shaped
// flags: -fopenmp
#include "../support.h"

void scheduled(int n, int chunk, int *a) {
#pragma omp target teams distribute parallel for map(a[:n]) dist_schedule(static, 100) schedule(static, chunk)
    for (int i = 0; i < n; i++) a[i] += 1;
#pragma omp target teams distribute parallel for map(a[:n]) dist_schedule(static) schedule(guided)
    for (long i = n; i > 0; i--) a[i - 1] *= 3;
#pragma omp target parallel for map(a[:n]) schedule(static)
    for (int *p = a; p < a + n; p += chunk) *p -= 7;
    int carried = 0;
#pragma omp target parallel for ordered map(a[:n], carried)
    for (int i = 0; i < n; i++) {
#pragma omp ordered
        a[i] = carried = carried % 1000 * 3 + a[i];
    }
}

void shaped(int n, int *a) {
    int last = -1, counter = -1;
#pragma omp target teams distribute parallel for collapse(2) map(a[:n * n], last) lastprivate(last)
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) a[last = i * n + j] += 1000;
#pragma omp target teams distribute parallel for collapse(3) map(a[:n * n])
    for (int i = n - 1; i >= 0; i -= 2)
        for (long j = 0; j < n / 3; j++)
            for (short k = 0; k <= 2; k++) a[i * n + j * 3 + k] ^= k + 1;
#pragma omp target parallel for map(a[:n], counter) lastprivate(counter)
    for (counter = 3; counter < n; counter += 4) a[counter]++;
    printf("%d %d\n", last, counter);
}

int main(void) {
    int *a = make_ints(900, 100);
    scheduled(900, 7, a);
    CHECKSUM(a, 900);
    shaped(30, a);
    CHECKSUM(a, 900);
}
