// The CUDA driver API, loaded at run time, so that the simulator's libcuda.so.1 can stand in for the real one.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <dlfcn.h>

[[noreturn]] inline void stop(const char *what, const char *why) {
    fprintf(stderr, "%s: %s\n", what, why);
    exit(1);
}

inline void *driver_symbol(const char *name) {
    static void *library = dlopen("libcuda.so.1", RTLD_NOW);
    void *symbol = library ? dlsym(library, name) : nullptr;
    if (!symbol) stop(name, dlerror());
    return symbol;
}

// cuda.h defines many names as macros for versioned symbols, which the second level lets expand.
#define QUOTED(name) #name
#define DRIVER_FUNCTION(name) reinterpret_cast<decltype(&name)>(driver_symbol(QUOTED(name)))

inline void check(const char *call, CUresult result) {
    if (result == CUDA_SUCCESS) return;
    const char *name = nullptr;
    DRIVER_FUNCTION(cuGetErrorName)(result, &name);
    stop(call, name ? name : "unknown error");
}

#define DRIVER(name, ...)                                                                                              \
    do {                                                                                                               \
        static const auto driver_function = DRIVER_FUNCTION(name);                                                     \
        check(#name, driver_function(__VA_ARGS__));                                                                    \
    } while (0)

// The first device, with its primary context made current on the first call.
inline CUdevice open_device() {
    static const CUdevice opened = [] {
        CUdevice device;
        CUcontext context;
        DRIVER(cuInit, 0);
        DRIVER(cuDeviceGet, &device, 0);
        DRIVER(cuDevicePrimaryCtxRetain, &context, device);
        DRIVER(cuCtxSetCurrent, context);
        return device;
    }();
    return opened;
}

// Loads PTX or a cubin.
inline CUmodule load_module(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) stop(path, "cannot be opened");
    fseek(file, 0, SEEK_END);
    size_t bytes = ftell(file);
    rewind(file);
    void *image = calloc(bytes + 1, 1);
    if (!image || fread(image, 1, bytes, file) != bytes) stop(path, "cannot be read");
    fclose(file);
    CUmodule module;
    DRIVER(cuModuleLoadData, &module, image);
    free(image);
    return module;
}

// Prints the device's time for the work queued during its life, gaps included, divided by `repeats`.
class DeviceTimer {
    const char *label;
    int repeats;
    CUevent start, end;

  public:
    explicit DeviceTimer(const char *label = "kernel_seconds", int repeats = 1) : label(label), repeats(repeats) {
        DRIVER(cuEventCreate, &start, CU_EVENT_DEFAULT);
        DRIVER(cuEventCreate, &end, CU_EVENT_DEFAULT);
        DRIVER(cuCtxSynchronize);
        DRIVER(cuEventRecord, start, nullptr);
    }

    ~DeviceTimer() {
        DRIVER(cuEventRecord, end, nullptr);
        DRIVER(cuEventSynchronize, end);
        // Every driver has the unversioned symbol. Newer headers rename it.
#undef cuEventElapsedTime
        static const auto elapsed = (CUresult (*)(float *, CUevent, CUevent))driver_symbol("cuEventElapsedTime");
        float milliseconds;
        check("cuEventElapsedTime", elapsed(&milliseconds, start, end));
        fprintf(stderr, "%s %.9g\n", label, milliseconds * 1e-3 / repeats);
    }
};
