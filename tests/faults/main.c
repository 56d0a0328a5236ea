// Usage: a.out MODE CASE COUNT. Runs a case in the surroundings that a mode stands for. The host compiler builds this.
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "cases.h"

static Case *run;
static int count;

unsigned *numbers(size_t count, int seed, unsigned limit) {
    unsigned *made = malloc(count * sizeof *made), state = seed;
    for (size_t i = 0; i < count; i++) made[i] = ((state = state * 1664525 + 1013904223) >> 8) % limit;
    return made;
}

unsigned digest(unsigned *numbers, size_t count) {
    unsigned result = 0;
    for (size_t i = 0; i < count; i++) result = result * 31 + numbers[i];
    free(numbers);
    return result;
}

// A function of the vendor's library that the runtime has loaded, or null.
typedef int Function();
static Function *driver(const char *cuda, const char *hip) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library) return dlsym(library, cuda);
    library = dlopen("libamdhip64.so", RTLD_LAZY | RTLD_NOLOAD);
    return library ? dlsym(library, hip) : NULL;
}

static int live_objects(void) {
    Function *ask = driver("polygpu_sim_live_objects", "polygpu_sim_live_objects");
    return ask ? ask() : 0;
}

// CUDA's calls need a context, which HIP has by itself.
static void enter_context(void) {
    void *context;
    Function *retain = driver("cuDevicePrimaryCtxRetain", "");
    if (retain) assert(!retain(&context, 0) && !driver("cuCtxSetCurrent", "")(context));
}

static void print_run(int seed) { printf("%u\n", run(seed)); }

// The second run meets whatever a failure in the first has left behind.
void twice(void) {
    print_run(1);
    fputs("again\n", stderr);
    print_run(2);
    fprintf(stderr, "%d objects\n", live_objects());
}

static int entries(const char *path) {
    int found = 0;
    DIR *folder = opendir(path);
    while (readdir(folder)) found++;
    closedir(folder);
    return found;
}

// Reports what the process holds after a fifth of the runs, and after all.
void repeatedly(void) {
    unsigned result = 0;
    for (int seed = 1; seed <= count; seed++) {
        result += run(seed);
        if (seed != count / 5 && seed != count) continue;
        struct mallinfo2 heap = mallinfo2();
        fprintf(stderr, "%zu %d %d %d\n", heap.uordblks + heap.hblkhd, live_objects(), entries("/proc/self/fd"),
                entries("/proc/self/task"));
    }
    printf("%u\n", result);
}

static pthread_barrier_t start;

static void *work(void *seed) {
    size_t result = 0;
    pthread_barrier_wait(&start);
    for (int round = 0; round < count; round++) result = result * 31 + run((size_t)seed + round);
    return (void *)result;
}

// All start at once, before the device is open.
void in_threads(void) {
    pthread_t threads[16];
    void *results[16];
    pthread_barrier_init(&start, NULL, 16);
    for (size_t i = 0; i < 16; i++) assert(!pthread_create(&threads[i], NULL, work, (void *)i));
    for (int i = 0; i < 16; i++) pthread_join(threads[i], &results[i]);
    for (int i = 0; i < 16; i++) printf("thread %d: %p\n", i, results[i]);
}

static void last_run(void) { print_run(2); }

void in_exit_handler(void) {
    atexit(last_run);
    print_run(1);
}

void keep_data_until_exit(void);

void tidying_at_exit(void) {
    keep_data_until_exit();
    print_run(1);
}

static sem_t running;

static void *work_for_ever(void *unused) {
    for (;; sem_post(&running)) run(1);
    return unused;
}

// It takes a while, as a program's own handlers may.
static void linger(void) { nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL); }

void exiting_meanwhile(void) {
    pthread_t thread;
    atexit(linger);
    sem_init(&running, 0, 0);
    for (int i = 0; i < 4; i++) assert(!pthread_create(&thread, NULL, work_for_ever, NULL));
    for (int i = 0; i < 8; i++) sem_wait(&running);
}

// The program's next streams and allocations get the handles and addresses that were the runtime's.
void around_reset(void) {
    print_run(1);
    void *own[8], *stream;
    char before[200] = "mine", after[200];
    Function *reset = driver("cuDevicePrimaryCtxReset_v2", "hipDeviceReset");
    enter_context();
    assert(!reset || !reset(0));
    for (int i = 0; reset && i < 8; i++) {
        assert(!driver("cuStreamCreate", "hipStreamCreateWithFlags")(&stream, 1));
        assert(!driver("cuMemAlloc_v2", "hipMalloc")(&own[i], sizeof before));
        assert(!driver("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync")(own[i], before, sizeof before, NULL));
        assert(!driver("cuCtxSynchronize", "hipDeviceSynchronize")());
    }
    print_run(2);
    for (int i = 0; reset && i < 8; i++) {
        assert(!driver("cuMemcpyDtoH_v2", "hipMemcpyDtoH")(after, own[i], sizeof after));
        assert(!memcmp(before, after, sizeof after));
    }
}

void during_capture(void) {
    print_run(1);
    void *stream, *graph, *memory;
    Function *begin = driver("cuStreamBeginCapture_v2", "hipStreamBeginCapture");
    Function *end = driver("cuStreamEndCapture", "hipStreamEndCapture");
    enter_context();
    assert(!begin || (!driver("cuStreamCreate", "hipStreamCreateWithFlags")(&stream, 1) && !begin(stream, 0)));
    print_run(2);
    if (!begin) return;
    assert(!end(stream, &graph));
    // The thread has its own mode back, in which an allocation spoils a capture.
    assert(!begin(stream, 0) && driver("cuMemAlloc_v2", "hipMalloc")(&memory, sizeof memory) == 900);
    assert(end(stream, &graph) == 901);
}

static atomic_int is_over;

static void *wait_for_device(void *unused) {
    Function *wait = driver("cuCtxSynchronize", "hipDeviceSynchronize");
    enter_context();
    while (wait && !is_over) assert(!wait());
    return unused;
}

// That would fail while any stream is being captured.
void beside_waits(void) {
    pthread_t thread;
    print_run(0);
    assert(!pthread_create(&thread, NULL, wait_for_device, NULL));
    for (int seed = 1; seed <= count; seed++) print_run(seed);
    is_over = 1;
    pthread_join(thread, NULL);
}

void with_own_limits(void) {
    size_t stack, output;
    plain(1);
    Function *get = driver("cuCtxGetLimit", "hipDeviceGetLimit"), *get_of_cuda = driver("cuCtxGetLimit", "");
    enter_context();
    assert(!get || !driver("cuCtxSetLimit", "hipDeviceSetLimit")(0, (size_t)64 << 10));
    print_run(1);
    assert(!get || (!get(&stack, 0) && stack == 64 << 10));
    assert(!get_of_cuda || (!get(&output, 1) && output == 8 << 20));
}

static void end_at_once(int signal) { _Exit(signal != SIGSEGV); }

// The stand-in checks each launch, and runs none.
void dry(void) {
    plain(1);
    driver("polygpu_sim_set_dry", "polygpu_sim_set_dry")(1);
    signal(SIGSEGV, end_at_once);
    run(1);
}

int main(int argc, char **argv) {
    assert(argc == 4);
    run = dlsym(RTLD_DEFAULT, argv[2]), count = atoi(argv[3]);
    ((void (*)(void))dlsym(RTLD_DEFAULT, argv[1]))();
}
