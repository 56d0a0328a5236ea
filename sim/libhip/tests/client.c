/* usage: client CODE_OBJECT KERNEL GROUPS ITEMS ARGUMENT_BYTES
   Launches a kernel on 128 zeroed words and a host address, and prints the words, or the first error. */
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hipError_t error) {
    if (error == hipSuccess) return;
    puts(hipGetErrorName(error));
    exit(0);
}

int main(int count, char **arguments) {
    static long image[1 << 16];
    static int words[128];
    FILE *file = count == 6 ? fopen(arguments[1], "rb") : NULL;
    if (!file || !fread(image, 1, sizeof image, file)) return 1;
    size_t bytes = atoi(arguments[5]);
    void *slots[] = {NULL, words};
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, slots, HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes, HIP_LAUNCH_PARAM_END};
    hipModule_t module;
    hipFunction_t kernel;
    check(hipModuleLoadData(&module, image));
    check(hipModuleGetFunction(&kernel, module, arguments[2]));
    check(hipMalloc(&slots[0], sizeof words));
    check(hipMemsetD8Async(slots[0], 0, sizeof words, NULL));
    check(hipModuleLaunchKernel(kernel, atoi(arguments[3]), 1, 1, atoi(arguments[4]), 1, 1, 0, NULL, NULL, extra));
    check(hipMemcpyDtoH(words, slots[0], sizeof words));
    for (int i = 0; i < 128; i++) printf("%d ", words[i]);
    return 0;
}
