// Copies overlap host work, and stop at whatever touches their data, their names or their block.
// reference: none
// offloads: overlapped, aliased, shadowed
// flags: -fopenmp
// remark: split-transfer
// missed: split-transfer
#include "../support.h"

enum { N = 50000 };

static long total(const int *values) {
    long sum = 0;
    for (int i = 0; i < N; i++) sum += values[i];
    return sum;
}

static void fill(int *values, int value) {
    for (int i = 0; i < N; i++) values[i] = value;
}

long overlapped(int *restrict in, int *restrict out, int *restrict other) {
    fill(in, 1);
    for (int i = 0; i < N; i++) other[i] = i % 2;
#pragma omp target enter data map(to: in[:N]) map(alloc: out[:N])
    long sum = total(other);
    int *alias = in + 1;
    alias[N - 2] = 100;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) out[i] = in[i] + 1;
    other[0] = 5;
#pragma omp target exit data map(from: out[:N]) map(release: in[:N])
    sum += other[0];
    return sum + total(out);
}

int aliased(int *a, int *b, int early) {
    b[0] = 3;
#pragma omp target data map(a[:N])
    {
        b[0] = 4;
#pragma omp target teams distribute parallel for
        for (int i = 0; i < N; i++) a[i] *= 2;
    }
    if (early) return b[0];
    return 0;
}

int shadowed(int *restrict a, int *restrict b) {
    int count = 1, work = 0;
    {
        work++;
        int count = N;
        work++;
#pragma omp target data map(a[:count])
        {
            work++;
#pragma omp target teams distribute parallel for
            for (int i = 0; i < N; i++) a[i] = 8;
            int *a = b;
            a[0] = work++;
        }
        work++;
    }
    return count + work + a[N - 1] + b[0];
}

int table[4];
extern int second_name[4] __attribute__((alias("table")));

// On the host, the region would see 2.
int renamed(void) {
    int seen = 0;
#pragma omp target data map(alloc: table)
    {
        second_name[0] = 1;
#pragma omp target update to(table)
        second_name[0] = 2;
#pragma omp target map(seen)
        seen = table[0];
    }
    return seen;
}

int main(void) {
    int *a = make_ints(N, 1), *b = make_ints(N, 1), *c = make_ints(N, 1);
    EXPECT(overlapped(a, b, c) == N / 2 + 5 + 2 * N);
    EXPECT(aliased(a, a, 1) == 6);
    EXPECT(shadowed(a, b) == 1 + 5 + 8 + 3);
    EXPECT(renamed() == 1);
    puts("ok");
}
