// Measures what the driver charges for starting, launching, copying and compiling. Prints `name seconds` on stderr,
// once for each round.
#include "driver.h"

#include <chrono>
#include <cstring>
#include <string_view>
#include <unistd.h>
#include <vector>

constexpr int ROUNDS = 6;

// The host's time for `work`, which must wait for the device itself.
template <class Work> void time_on_host(const char *label, int repeats, Work work) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; i++) work();
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    fprintf(stderr, "%s %.9g\n", label, elapsed.count() / repeats);
}

// Also describes the device, as JSON on stdout.
static void start_up() {
    time_on_host("init", 1, [] { DRIVER(cuInit, 0); });
    time_on_host("context", 1, open_device);
    char name[256];
    int major, minor, version;
    DRIVER(cuDeviceGetName, name, sizeof name, open_device());
    DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, open_device());
    DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, open_device());
    DRIVER(cuDriverGetVersion, &version);
    printf("{\"name\": \"%s\", \"arch\": \"sm_%d%d\", \"driver_api\": %d}\n", name, major, minor, version);
}

// Keeps the device initialised until stdin closes, as a desktop or a persistence daemon would.
// It makes no context, which would lock others out of a device in exclusive mode.
static void hold() {
    DRIVER(cuInit, 0);
    for (char ignored; read(STDIN_FILENO, &ignored, 1) > 0;) {
    }
}

static void launches(int count) {
    open_device();
    CUmodule module;
    CUfunction kernel;
    DRIVER(cuModuleLoadData, &module,
           ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry idle() { ret; }\n");
    DRIVER(cuModuleGetFunction, &kernel, module, "idle");
    auto launch = [&] { DRIVER(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr); };
    for (int round = 0; round < ROUNDS; round++) {
        time_on_host("launch_and_wait", count, [&] {
            launch();
            DRIVER(cuCtxSynchronize);
        });
        DeviceTimer timer("queued_launch", count);
        for (int i = 0; i < count; i++) launch();
    }
}

static void copies(size_t bytes) {
    open_device();
    CUdeviceptr first, second;
    DRIVER(cuMemAlloc, &first, bytes);
    DRIVER(cuMemAlloc, &second, bytes);
    std::vector<char> pageable(bytes);
    for (size_t i = 0; i < bytes; i++) pageable[i] = i * 0x9e3779b97f4a7c15u >> 56;
    void *pinned;
    time_on_host("pin_memory", 1, [&] { DRIVER(cuMemAllocHost, &pinned, bytes); });

    // A copy from pageable memory may return while its last part is still on its way.
    auto to_device = [&](const void *from, size_t count) {
        DRIVER(cuMemcpyHtoD, first, from, count);
        DRIVER(cuCtxSynchronize);
    };
    for (int round = 0; round < ROUNDS; round++) {
        time_on_host("host_to_host", 1, [&] { memcpy(pinned, pageable.data(), bytes); });
        time_on_host("pageable_to_device", 1, [&] { to_device(pageable.data(), bytes); });
        time_on_host("pageable_to_host", 1, [&] { DRIVER(cuMemcpyDtoH, pageable.data(), first, bytes); });
        time_on_host("pinned_to_device", 1, [&] { to_device(pinned, bytes); });
        time_on_host("pinned_to_host", 1, [&] { DRIVER(cuMemcpyDtoH, pinned, first, bytes); });
        time_on_host("tiny_to_device", 100, [&] { to_device(pageable.data(), 1); });
        time_on_host("tiny_to_host", 100, [&] { DRIVER(cuMemcpyDtoH, pageable.data(), first, 1); });
        time_on_host("allocate_and_free", 1, [&] {
            CUdeviceptr third;
            DRIVER(cuMemAlloc, &third, bytes);
            DRIVER(cuMemFree, third);
        });
        constexpr int repeats = 10;
        DeviceTimer timer("device_to_device", repeats);
        for (int i = 0; i < repeats; i++) DRIVER(cuMemcpyDtoD, second, first, bytes);
    }
}

int main(int argc, char **argv) {
    std::string_view command = argc > 1 ? argv[1] : "";
    if (command == "start" && argc == 2) {
        start_up();
    } else if (command == "hold" && argc == 2) {
        hold();
    } else if (command == "launch" && argc == 3 && atoi(argv[2]) > 0) {
        launches(atoi(argv[2]));
    } else if (command == "copy" && argc == 3 && atol(argv[2]) > 0) {
        copies(atol(argv[2]));
    } else if (command == "load") {
        open_device();
        for (int i = 2; i < argc; i++) time_on_host("load", 1, [&] { load_module(argv[i]); });
    } else {
        stop("usage", "probe start | hold | launch COUNT | copy BYTES | load PTX...");
    }
}
