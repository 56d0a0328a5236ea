// Ordinary CUDA kernels. `cuda.rs` holds what each must compute.

extern "C" __global__ void tiled_matmul(const float *__restrict__ a, const float *__restrict__ b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        int k = start + threadIdx.x, l = start + threadIdx.y;
        left[threadIdx.y][threadIdx.x] = row < n && k < n ? a[row * n + k] : 0;
        right[threadIdx.y][threadIdx.x] = l < n && column < n ? b[l * n + column] : 0;
        __syncthreads();
        for (int i = 0; i < 16; i++) sum = fmaf(left[threadIdx.y][i], right[i][threadIdx.x], sum);
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

__device__ long long warp_sum(long long value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
    return value;
}

__device__ unsigned blocks_done;

// The last block to finish adds up the partial sums, which is ordered only by a fence and an atomic.
extern "C" __global__ void reduce(const int *values, int n, long long *partial, long long *total) {
    extern __shared__ long long of_warp[];
    long long sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += values[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    bool is_last = false;
    if (threadIdx.x < 32) {
        sum = warp_sum(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0);
        if (threadIdx.x == 0) {
            partial[blockIdx.x] = sum;
            __threadfence();
            is_last = atomicInc(&blocks_done, gridDim.x - 1) == gridDim.x - 1;
        }
    }
    if (__syncthreads_or(is_last) && threadIdx.x < 32) {
        sum = warp_sum(threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0);
        if (threadIdx.x == 0) *total = sum;
    }
}

extern "C" __global__ void histogram(const unsigned char *bytes, int n, unsigned *bins) {
    __shared__ unsigned local[64];
    if (threadIdx.x < 64) local[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&local[bytes[i] % 64], 1);
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

__constant__ double weights[2] = {0.5, 0.125};

extern "C" __global__ void stencil(const double *in, double *out, int n) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= n || j >= n) return;
    const double *at = in + i * n + j;
    bool edge = i == 0 || j == 0 || i == n - 1 || j == n - 1;
    out[i * n + j] = edge ? *at : weights[0] * *at + weights[1] * (at[-1] + at[1] + at[-n] + at[n]);
}

// The ballot after the loop needs all lanes again.
extern "C" __global__ void collatz(int *steps, unsigned *odd_lanes) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, count = 0;
    for (unsigned long long value = thread + 1; value != 1; count++) {
        if (value % 2 == 0) value /= 2;
        else value = 3 * value + 1;
    }
    steps[thread] = count;
    unsigned odd = __ballot_sync(~0u, count % 2);
    if (thread % 32 == 0) odd_lanes[thread / 32] = odd;
}

struct Pair {
    char tag;
    double value;
};

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int square(int n) { return n * n; }
__device__ __noinline__ Pair halve(Pair pair) { return {char(pair.tag + 1), pair.value / 2}; }
__device__ __noinline__ void increment(int *place) { ++*place; }
__device__ int (*functions[2])(int) = {fibonacci, square};
__device__ short table[2][3] = {{1, -2}, {4, 5, -6}};

extern "C" __global__ void calls(int *out, Pair pair) {
    __shared__ int shared[64];
    int thread = threadIdx.x, local[5];
    for (int i = 0; i < 5; i++) local[i] = i * thread;
    shared[thread] = out[thread] = 0;
    // One generic access, which goes to three spaces at once.
    increment(thread % 3 == 0 ? &local[thread % 5] : thread % 3 == 1 ? &shared[thread] : &out[thread]);
    Pair half = halve(pair);
    out[thread] += local[thread % 5] + shared[thread] + functions[thread % 2](thread % 11) + half.tag +
                   int(half.value) + table[thread % 2][thread % 3];
}

extern "C" __global__ void locked_increment(int *lock, int *counter) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    ++*counter;
    __threadfence();
    atomicExch(lock, 0);
}

extern "C" __global__ void warp_scan(const int4 *in, int *out) {
    __shared__ int sums[32];
    int lane = threadIdx.x;
    int4 four = in[lane];
    sums[lane] = four.x + four.y + four.z + four.w;
    for (int distance = 1; distance < 32; distance *= 2) {
        __syncwarp();
        int earlier = lane >= distance ? sums[lane - distance] : 0;
        __syncwarp();
        sums[lane] += earlier;
    }
    out[lane] = sums[lane];
    // Two halves with masks of their own, at different instructions.
    if (lane < 16) out[32 + lane] = __shfl_xor_sync(0xffff, lane, 1);
    else out[32 + lane] = __reduce_max_sync(0xffff0000, -lane);
    out[64 + lane] = __match_any_sync(~0u, lane / 4);
    out[96 + lane] = __shfl_up_sync(~0u, lane, 3, 8) + 100 * __shfl_sync(~0u, lane, 2, 16);
}
