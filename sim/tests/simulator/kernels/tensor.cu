#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda::wmma;

// One warp adds the product of an 8 by `depth` and a `depth` by 8 matrix to `c`, through two stages of async copies.
extern "C" __global__ void pipelined_wmma(const double *a, const double *b, double *c, int depth) {
    __shared__ __align__(32) double left[2][32], right[2][32];
    int lane = threadIdx.x;
    auto fetch = [&](int k) {
        if (k < depth) {
            __pipeline_memcpy_async(&left[k / 4 % 2][lane], &a[lane / 4 * depth + k + lane % 4], 8);
            if (lane < 16) __pipeline_memcpy_async(&right[k / 4 % 2][2 * lane], &b[k * 8 + 2 * lane], 16);
        }
        __pipeline_commit();
    };
    fragment<matrix_a, 8, 8, 4, double, row_major> from_a;
    fragment<matrix_b, 8, 8, 4, double, row_major> from_b;
    fragment<accumulator, 8, 8, 4, double> sum;
    load_matrix_sync(sum, c, 8, mem_row_major);
    fetch(0);
    for (int k = 0; k < depth; k += 4) {
        fetch(k + 4);
        __pipeline_wait_prior(1);
        __syncthreads();
        load_matrix_sync(from_a, left[k / 4 % 2], 4);
        load_matrix_sync(from_b, right[k / 4 % 2], 8);
        mma_sync(sum, from_a, from_b, sum);
        __syncthreads();
    }
    store_matrix_sync(c, sum, 8, mem_row_major);
}

// The same for 16 rows and a depth of 32: one instruction of depth 16, one of 8 and two of 4.
extern "C" __global__ void wide_mma(const double *a, const double *b, double *c, int depth) {
    int group = threadIdx.x / 4, member = threadIdx.x % 4;
    double x[16], y[8], *upper = c + group * 8 + 2 * member, *lower = upper + 64;
    for (int i = 0; i < 16; i++) x[i] = a[(group + i % 2 * 8) * depth + i / 2 * 4 + member];
    for (int i = 0; i < 8; i++) y[i] = b[(i * 4 + member) * 8 + group];
    double s0 = upper[0], s1 = upper[1], s2 = lower[0], s3 = lower[1];
#define MMA(shape, operands) \
    "mma.sync.aligned." shape ".row.col.f64.f64.f64.f64 {%0,%1,%2,%3}," operands ",{%0,%1,%2,%3};"
#define SUMS "+d"(s0), "+d"(s1), "+d"(s2), "+d"(s3)
    asm(MMA("m16n8k16", "{%4,%5,%6,%7,%8,%9,%10,%11},{%12,%13,%14,%15}")
        : SUMS
        : "d"(x[0]), "d"(x[1]), "d"(x[2]), "d"(x[3]), "d"(x[4]), "d"(x[5]), "d"(x[6]), "d"(x[7]), "d"(y[0]), "d"(y[1]),
          "d"(y[2]), "d"(y[3]));
    asm(MMA("m16n8k8", "{%4,%5,%6,%7},{%8,%9}")
        : SUMS
        : "d"(x[8]), "d"(x[9]), "d"(x[10]), "d"(x[11]), "d"(y[4]), "d"(y[5]));
    for (int i = 6; i < 8; i++)
        asm(MMA("m16n8k4", "{%4,%5},{%6}") : SUMS : "d"(x[2 * i]), "d"(x[2 * i + 1]), "d"(y[i]));
    upper[0] = s0, upper[1] = s1, lower[0] = s2, lower[1] = s3;
}
