//! The shared libraries of one process share a device, a mapping table and a statistics file.

use crate::support::{Finish, Folder};

const FIRST: &str = "
void start(int n, int *a) {
    for (int i = 0; i < n; i++) a[i] = i;
#pragma omp target enter data map(to : a[:n])
    a[7] = -1;
}";

const SECOND: &str = "#include <omp.h>
int finish(int n, int *a) {
    int was_present = omp_target_is_present(a, 0);
#pragma omp target teams distribute parallel for map(tofrom : a[:n])
    for (int i = 0; i < n; i++) a[i] *= 2;
#pragma omp target exit data map(from : a[:n])
    for (int i = 0; i < n; i++) a[i] += was_present;
    return a[7];
}";

const MAIN: &str = r#"#include <dlfcn.h>
#include <stdio.h>
void start(int, int *);
int finish(int, int *);
int main(void) {
    static int a[200];
#ifdef FLAGS
    void *first = dlopen("./libfirst.so", RTLD_NOW | FLAGS);
    ((__typeof__(start) *)dlsym(first, "start"))(200, a);
    dlclose(first);
    __typeof__(finish) *finish = dlsym(dlopen("./libsecond.so", RTLD_NOW | FLAGS), "finish");
#else
    start(200, a);
#endif
    printf("%d\n", finish(200, a));
    for (int i = 0; i < 200; i++) a[i] ^= i;
    return a[7] == 0;
}"#;

#[test]
fn however_they_are_loaded() {
    let folder = Folder::new();
    for (name, text) in [("first.c", FIRST), ("second.c", SECOND), ("main.c", MAIN)] {
        folder.write(name, text);
    }
    folder.write("exports", "{ global: finish; local: *; };");
    folder.quietly("cc -O2 -fopenmp -fPIC -shared first.c -o libfirst.so");
    folder.quietly(
        "cc -O2 -fopenmp -fPIC -shared second.c -o libsecond.so -Wl,--version-script=exports,--gc-sections -s",
    );
    for loading in ["-L. -lfirst -lsecond -Wl,-rpath,$ORIGIN", "-DFLAGS=RTLD_LOCAL", "-DFLAGS=RTLD_GLOBAL"] {
        for (mut build, in_main) in [(folder.gcc("main.c"), 0), (folder.polygpu("cc main.c"), 1)] {
            build.args(loading.split(' ')).succeed();
            assert_eq!(folder.program("a.out").succeed().stdout, "15\n", "{loading}");
            let stats = folder.take_stats();
            assert_eq!(["start", "finish", "main"].map(|name| stats.offloaded(name)), [2, 3, in_main], "{loading}");
        }
    }
}
