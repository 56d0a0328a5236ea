//! OpenMP programs of several files, and what goes wrong in them.

use crate::support::{Finish, Folder};

/// Its kernel and the other file's share `calls`, and each file has a `bias` and a `twice` of its own.
const USER: &str = r#"#include <stdio.h>
#pragma omp declare target
extern int calls;
int scaled(int x);
static int bias = 100;
static int twice(int x) { return x + x; }
#pragma omp end declare target
int read_calls(void);
int main(void) {
    int result = 0;
#pragma omp target map(from: result)
    result = twice(scaled(2)) + bias + calls++;
    printf("%d %d\n", result, read_calls());
}
"#;

const LIBRARY: &str = "#pragma omp declare target
int calls = 10;
static int bias = 1;
static int twice(int x) { return 2 * x + bias; }
int scaled(int x) { return twice(x); }
#pragma omp end declare target
int read_calls(void) {
    int seen = 0;
#pragma omp target map(from: seen)
    seen = calls;
    return seen;
}
";

/// It is in the archive too, but nothing takes it from there.
const UNUSED: &str = "#pragma omp declare target
int nowhere(void);
#pragma omp end declare target
void unused(void) {
#pragma omp target
    nowhere();
}
";

fn with_two_files() -> Folder {
    let folder = Folder::new();
    for (name, text) in [("user.c", USER), ("library.c", LIBRARY), ("unused.c", UNUSED)] {
        folder.write(name, text);
    }
    folder
}

#[track_caller]
fn runs_on_the_device(folder: &Folder) {
    assert_eq!(folder.program("a.out").env("OMP_TARGET_OFFLOAD", "MANDATORY").succeed().stdout, "120 11\n");
    let stats = folder.take_stats();
    assert_eq!((stats.offloaded("main"), stats.offloaded("read_calls")), (1, 1));
}

#[test]
fn files_share_device_functions_and_variables() {
    for flags in ["-O0", "-O2 -Wall -Wextra -Werror -std=c99 -pedantic", "-O2 -flto", "-static -s -Wl,--gc-sections -w"]
    {
        let folder = with_two_files();
        let folder = if flags.contains("-static") { folder.on_simulator() } else { folder };
        folder.polygpu(&format!("cc -fopenmp {flags} user.c library.c")).succeed();
        runs_on_the_device(&folder);
    }
}

#[test]
fn the_link_step_builds_for_the_architectures_of_the_files() {
    let folder = with_two_files();
    folder.quietly("cc -fopenmp -c --offload-arch=sm_70,gfx942,gfx1100 user.c library.c");
    folder.quietly("cc -fopenmp user.o library.o");
    runs_on_the_device(&folder);
    // The library's own image has one of each, and the linked image another.
    assert_eq!(folder.read("a.out").matches("amdhsa--gfx1100").count(), 2);
}

#[test]
fn static_libraries_hold_device_code() {
    for flags in ["-O2", "-O2 -flto"] {
        let folder = with_two_files();
        folder.quietly(&format!("cc -fopenmp {flags} -c user.c library.c unused.c"));
        folder.command("gcc-ar", "rcs libours.a unused.o library.o").succeed();
        folder.quietly(&format!("cc -fopenmp {flags} user.o -L. -lours"));
        runs_on_the_device(&folder);
    }
}

#[test]
fn a_shared_library_links_its_own_device_code() {
    let folder = with_two_files();
    folder.quietly("cc -fopenmp -O2 -fPIC -shared user.c library.c -o libours.so");
    folder.quietly("cc -fopenmp -L. -lours -Wl,-rpath,$ORIGIN");
    runs_on_the_device(&folder);
}

#[test]
fn a_program_and_its_shared_library_have_one_data_environment() {
    let folder = Folder::new();
    folder.write("add.c", "void add(int *x) {\n#pragma omp target\n++*x;\n}");
    let data = "#pragma omp target data map(x)\n{ add(&x); if (x != 1) return_code = 1; }";
    let main = format!(
        "void add(int *);\nint main(void) {{ int x = 1, return_code = 0;\n{data}\nreturn return_code || x != 2; }}"
    );
    folder.write("main.c", main);
    folder.quietly("cc -fopenmp -fPIC -shared add.c -o libadd.so");
    folder.quietly("cc -fopenmp main.c -L. -ladd -Wl,-rpath,$ORIGIN");
    folder.program("a.out").succeed();
    assert_eq!(folder.take_stats().offloaded("add"), 1);
}

#[test]
fn with_no_device_the_host_runs_the_regions() {
    let folder = with_two_files();
    folder.quietly("cc -fopenmp user.c library.c");
    for (variable, value) in [("POLYGPU_DEVICE", "host"), ("OMP_TARGET_OFFLOAD", "DISABLED")] {
        assert_eq!(folder.program("a.out").env(variable, value).succeed().stdout, "120 11\n");
        assert_eq!(folder.take_stats().offloaded("main"), 0);
    }
}

#[test]
fn a_missing_device_function_is_a_located_error() {
    let folder = with_two_files();
    let message = "user.c:12:20: error: the function `scaled` has no definition for the device";
    folder.refuses("cc -fopenmp user.c", message);
    folder.refuses("compile -fopenmp --emit=ptx user.c", message);
    folder.write("host_only.c", "int calls; int scaled(int x) { return x; } int read_calls(void) { return 0; }");
    folder.refuses("cc -fopenmp user.c host_only.c", message);
}

#[test]
fn device_routines_are_ours_in_every_file() {
    let folder = Folder::new();
    folder.write("count.c", "#include <omp.h>\nint main(void) { return omp_get_num_devices() == 0; }");
    folder.gcc("-fopenmp -c count.c").succeed();
    folder.quietly("cc -lgomp count.o -fopenmp");
    folder.program("a.out").succeed();
}

#[test]
fn invalid_c_gets_the_host_compilers_message() {
    for (right, wrong) in [("scaled(2)", "undeclared"), ("from: result", "from: nothing"), ("map(", "mop(")] {
        let folder = Folder::new();
        folder.write("user.c", USER.replace(right, wrong));
        let ours = folder.polygpu("cc -fopenmp -c user.c").finish();
        assert_eq!(ours, folder.gcc("-fopenmp -c user.c").finish());
        assert_eq!((ours.code, folder.listing()), (1, vec!["user.c".to_owned()]));
    }
}

#[test]
fn what_a_device_cannot_run_is_a_located_error() {
    let folder = Folder::new();
    folder.write("asm.c", "void f(void) {\n#pragma omp target\n    __asm__(\"nop\");\n}\n");
    folder.refuses("cc -fopenmp -c asm.c", "asm.c:3:5: error: ");
    folder.write("wide.c", "void f(long *p) {\n#pragma omp target\n    *p = *p > -9223372036854775808;\n}\n");
    folder.refuses("cc -fopenmp -w -c wide.c", "wide.c:3:15: error: a constant is too large for a `long`");
    folder.write("seed.c", "void f(unsigned long *p) {\n#pragma omp target\n    *p = 14695981039346656037;\n}\n");
    folder.quietly("cc -fopenmp -w -c seed.c");
}

#[test]
fn a_mapping_error_names_the_variable_and_the_line() {
    let folder = Folder::new();
    let source = "int main(void) {
    int cells[100] = {0};
#pragma omp target enter data map(to: cells[:10])
#pragma omp target map(cells[5:20])
    cells[5] = 1;
}";
    folder.write("overlap.c", source);
    folder.quietly("cc -fopenmp overlap.c");
    let finished = folder.program("a.out").finish();
    assert_ne!(finished.code, 0);
    assert!(finished.stderr.contains("overlap.c:4") && finished.stderr.contains("cells[5:20]"), "{finished:?}");
}

#[test]
fn each_stage_shows_the_target_regions() {
    let folder = with_two_files();
    for (kind, expected) in [("ir", "kernel func"), ("kernel-ir", "kernel"), ("ptx", ".entry")] {
        let output = folder.polygpu(&format!("compile -fopenmp --emit={kind} library.c")).succeed().stdout;
        assert!(output.contains(expected) && output.contains("calls"), "{output}");
    }
}
