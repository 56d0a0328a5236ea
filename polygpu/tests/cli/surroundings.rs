//! The runtime in programs that have the system's names for their own things, little stack, or the loader's lock.

use std::fs::File;

use serde_json::Value;

use crate::support::{Finish, Folder};
use crate::{PRINTED, SCALE, assert_says};

#[test]
fn the_runtime_calls_none_of_the_programs_own_names() {
    let folder = Folder::with_sources().on_simulator();
    folder.write("own.c", "double close[9]; int read, bcmp; void write(void) { __builtin_trap(); }");
    folder.quietly("cc -O2 -fno-builtin whole.c own.c");
    let finished = folder.program("a.out").env("POLYGPU_LOG", "1").succeed();
    assert_says(&finished.stderr, &["runs on the device"]);
    assert_eq!((&*finished.stdout, folder.take_stats().offloaded("scale")), (PRINTED, 1));
}

#[test]
fn a_driver_that_would_call_the_programs_own_function_is_not_started() {
    let mut folder = Folder::with_sources();
    folder.use_stand_in("gfx942");
    folder.write("own.c", "void connect(void) {}");
    // Without PIC, the program has a stub of its own that stands for the system's function.
    folder.write("stub.c", "int connect(); void *address(void) { return connect; }");
    folder.quietly("cc -O2 --offload-arch=gfx942 whole.c own.c -o own");
    folder.quietly("cc -O2 --offload-arch=gfx942 -fno-pic -no-pie whole.c stub.c -o stub");
    for (program, device, offloaded) in [("own", "auto", 0), ("own", "hip", 1), ("stub", "auto", 1)] {
        let finished = folder.program(program).env("POLYGPU_DEVICE", device).succeed();
        assert_eq!((&*finished.stdout, folder.take_stats().offloaded("scale")), (PRINTED, offloaded));
        assert_eq!(finished.stderr.contains("own function `connect`"), offloaded == 0, "{finished:?}");
    }
    let full = File::options().write(true).open("/dev/full").unwrap();
    let unheard = folder.program("own").env("POLYGPU_DEVICE", "auto").stderr(full).succeed();
    assert_eq!(unheard.stdout, PRINTED);
}

/// Both copies are large enough for threads.
const PLUGIN: &str = "
enum { N = 1 << 20 };
static double a[N];
__attribute__((constructor)) static void start(void) {
#pragma omp target enter data map(to : a)
    for (int i = 0; i < N; i++) a[i] += 1;
}";

#[test]
fn a_constructor_under_dlopen_may_copy_with_threads() {
    let folder = Folder::new().on_simulator();
    folder.write("plugin.c", PLUGIN);
    let main = r#"int main(void) { alarm(100); return !dlopen("./plugin.so", RTLD_NOW); }"#;
    folder.write("main.c", format!("#include <dlfcn.h>\n#include <unistd.h>\n{main}"));
    folder.quietly("cc -O2 -fopenmp -fPIC -shared plugin.c -o plugin.so");
    folder.gcc("main.c").succeed();
    folder.program("a.out").succeed();
    assert_eq!(folder.take_stats().offloaded("start"), 2);
}

/// Runs `scale` in threads that start together, with stacks of 32 KiB if the system allows so little.
const THREADS: &str = "
#include <pthread.h>
static pthread_barrier_t start;
static void *once(void *a) {
    pthread_barrier_wait(&start);
    scale(500, a);
    return a;
}
int main(void) {
    static float a[16][500];
    pthread_t threads[16];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 << 10);
    pthread_barrier_init(&start, 0, 16);
    for (int i = 0; i < 16; i++) pthread_create(&threads[i], &attributes, once, a[i]);
    for (int i = 0; i < 16; i++) pthread_join(threads[i], 0);
}";

#[test]
fn threads_with_little_stack_that_start_at_once_leave_a_whole_trace() {
    let folder = Folder::new().on_simulator();
    folder.write("threads.c", [SCALE, THREADS].concat());
    folder.quietly("cc -O2 threads.c");
    for _ in 0..20 {
        folder.program("a.out").env("POLYGPU_TRACE", "trace.json").succeed();
        let trace: Value = serde_json::from_str(&folder.read("trace.json")).unwrap();
        let runs = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "run");
        assert_eq!((runs.count(), folder.take_stats().offloaded("scale")), (16, 16));
    }
}
