// What the CUDA baselines share. NAME.cu defines `baseline`, which takes the place of NAME.c's hot function, so both
// get the same data and print the same digests.
//
// The file is compiled twice: as CUDA for its kernels, into EXECUTABLE.module, and as plain C++ for the host code,
// which launches them through the driver API. With -DWITH_CUBLAS it calls cuBLAS instead, where it has such a branch.
#pragma once

#include "driver.h"

#ifdef WITH_COUNTS
#include "counting.h"
#endif

#include <cerrno>
#include <climits>
#include <cmath>

#ifdef __CUDACC__
#define KERNEL extern "C" __global__ void
#else
// The host only needs each kernel's type, but must get through its body.
#include <device_launch_parameters.h>
#define KERNEL static inline void
void __syncthreads();
double __shfl_down_sync(unsigned lanes, double value, unsigned distance);
int min(int, int);
#endif

static inline __device__ int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
static inline __device__ int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

struct Shape {
    dim3 grid, block;
};

inline unsigned blocks(size_t count, unsigned each) { return (count + each - 1) / each; }

// At least one thread for each element. The third dimension is blockIdx.z.
inline Shape threads(size_t x) { return {dim3(blocks(x, 256)), dim3(256)}; }
inline Shape threads(size_t x, size_t y, size_t z = 1) { return {dim3(blocks(x, 32), blocks(y, 8), z), dim3(32, 8)}; }

// For a few threads with long loops: small blocks reach more multiprocessors.
inline Shape long_threads(size_t x) { return {dim3(blocks(x, 64)), dim3(64)}; }

inline CUfunction kernel_named(const char *name) {
    static const CUmodule module = [] {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s.module", program_invocation_name);
        return load_module(path);
    }();
    CUfunction kernel;
    DRIVER(cuModuleGetFunction, &kernel, module, name);
    return kernel;
}

// Converts the arguments to the kernel's parameter types, as <<<>>> would.
template <class Signature> struct Launcher;
template <class... Parameters> struct Launcher<void(Parameters...)> {
    static void launch([[maybe_unused]] const char *name, CUfunction kernel, Shape shape, Parameters... arguments) {
        auto [grid, block] = shape;
        if (!grid.x || !grid.y || !grid.z) return;
        void *pointers[] = {(void *)&arguments...};
        DRIVER(cuLaunchKernel, kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, 0, nullptr, pointers,
               nullptr);
#ifdef WITH_COUNTS
        kernel_counts.add_launch(name);
#endif
    }
};

#define LAUNCH(kernel, shape, ...)                                                                                     \
    do {                                                                                                               \
        static const CUfunction loaded = kernel_named(#kernel);                                                        \
        Launcher<decltype(kernel)>::launch(#kernel, loaded, shape, __VA_ARGS__);                                       \
    } while (0)

// Device memory, filled from `source` at once and copied to `destination` at the end of its scope. Either may be null.
template <class T> class Buffer {
    CUdeviceptr address;
    T *destination;
    size_t bytes;

  public:
    Buffer(const T *source, T *destination, size_t count) : destination(destination), bytes(count * sizeof(T)) {
        open_device();
        DRIVER(cuMemAlloc, &address, bytes);
        if (source) DRIVER(cuMemcpyHtoD, address, source, bytes);
    }
    Buffer(const Buffer &) = delete;

    ~Buffer() {
        if (destination) DRIVER(cuMemcpyDtoH, destination, address, bytes);
        DRIVER(cuMemFree, address);
    }

    operator T *() const { return reinterpret_cast<T *>(address); }
};

template <class T> Buffer<T> input(const T *host, size_t count) { return {host, nullptr, count}; }
template <class T> Buffer<T> output(T *host, size_t count) { return {nullptr, host, count}; }
template <class T> Buffer<T> updated(T *host, size_t count) { return {host, host, count}; }

#ifdef WITH_CUBLAS
#include <cublas_v2.h>

inline void check(const char *call, cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) stop(call, cublasGetStatusString(status));
}

// The default math mode keeps f32 products out of tf32.
inline cublasHandle_t cublas() {
    static cublasHandle_t handle;
    if (!handle) check("cublasCreate", cublasCreate(&handle));
    return handle;
}

// cuBLAS is column-major, so it sees each of our matrices transposed.
#define CUBLAS(name, ...) check(#name, name(cublas(), __VA_ARGS__))
#endif
