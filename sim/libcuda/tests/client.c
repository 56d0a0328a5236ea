// A client of the driver API, compiled against NVIDIA's header, which settles symbol names and layouts.
#include <assert.h>
#include <cuda.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../polygpu_sim.h"

#define OK(call) assert((call) == CUDA_SUCCESS)

static const char PTX[] = ".version 6.0\n.target sm_70\n.address_size 64\n"
                          ".entry scale(.param .u8 factor, .param .u64 values) {\n"
                          "    .reg .b32 %r<3>; .reg .b64 %address;\n"
                          "    ld.param.u8 %r0, [factor]; ld.param.u64 %address, [values];\n"
                          "    mov.u32 %r1, %tid.x; mad.wide.u32 %address, %r1, 4, %address;\n"
                          "    ld.global.u32 %r2, [%address]; mul.lo.u32 %r2, %r2, %r0;\n"
                          "    st.global.u32 [%address], %r2;\n"
                          "}\n";

int main(void) {
    CUdevice device;
    CUcontext context;
    int value;
    assert(cuDeviceGet(&device, 0) == CUDA_ERROR_NOT_INITIALIZED);
    OK(cuInit(0));
    OK(cuDeviceGet(&device, 0));
    OK(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device));
    assert(value == 232448);
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxPushCurrent(context));

    if (fork() == 0) _exit(cuInit(0));
    assert(wait(&value) > 0 && WEXITSTATUS(value) == CUDA_ERROR_NOT_INITIALIZED);

    CUmodule module;
    CUfunction kernel;
    char log[20];
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *settings[] = {log, (void *)sizeof log};
    assert(cuModuleLoadDataEx(&module, "\nnonsense", 2, options, settings) == CUDA_ERROR_INVALID_PTX);
    assert(strcmp(log, "PTX line 2: expecte") == 0);
    OK(cuModuleLoadData(&module, PTX));
    OK(cuModuleGetFunction(&kernel, module, "scale"));
    OK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 232448));

    CUdeviceptr values;
    int host[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}, corner[4];
    OK(cuMemAlloc(&values, sizeof corner));
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = host, .srcPitch = 12,
                          .srcXInBytes = 4, .srcY = 1,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = values, .dstPitch = 8,
                          .WidthInBytes = 8, .Height = 2};
    OK(cuMemcpy2D(&copy));
    unsigned char factor = 10;
    void *arguments[] = {&factor, &values};
    OK(cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 100000, NULL, arguments, NULL));
    OK(cuMemcpyDtoH(corner, values, sizeof corner));
    assert(memcmp(corner, (int[]){50, 60, 80, 90}, sizeof corner) == 0);

    struct polygpu_sim_counters counters;
    polygpu_sim_take_counters(&counters);
    assert(counters.thread_instructions == 28 && counters.max_threads == 4 && counters.shared_bytes == 100000);

    OK(cuLaunchKernel(kernel, 1, 1, 1, 5, 1, 1, 0, NULL, arguments, NULL));
    assert(cuCtxSynchronize() == CUDA_ERROR_ILLEGAL_ADDRESS);
    assert(cuMemFree(values) == CUDA_ERROR_ILLEGAL_ADDRESS);
    OK(cuCtxPopCurrent(NULL));
    OK(cuDevicePrimaryCtxRelease(device));
    return 0;
}
