//! Builds the runtime into the archive that `runtime_library` embeds.
//!
//! Every program is linked against it, so it is made once here into what links fastest: one small object with a few
//! sections and only our own global symbols. That also keeps it from clashing with libm, libgcc or another Rust library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use polygpu_abi::copies::{ENTRIES_SYMBOL, NOTE_NAME, SAVING_CALL_ASSEMBLY, SAVING_CALL_SYMBOL};
use polygpu_abi::openmp::WRAPPED_ROUTINES;
use polygpu_abi::runtime_symbols;

/// Merges the sections that survive. Constructors are dropped: the runtime needs none, so an idle one costs nothing.
const LINKER_SCRIPT: &str = "SECTIONS {
    .text 0 : { *(.text .text.*) }
    .rodata 0 : { *(.rodata .rodata.*) }
    .gcc_except_table 0 : { *(.gcc_except_table .gcc_except_table.*) }
    .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
    .data 0 : { *(.data .data.*) }
    .bss 0 : { *(.bss .bss.*) }
    .tdata 0 : { *(.tdata .tdata.*) }
    .tbss 0 : { *(.tbss .tbss.*) }
    .note.polygpu 0 : { KEEP(*(.note.polygpu)) }
    /DISCARD/ : { *(.llvmbc .llvmcmd .comment .init_array.*) }
}";

/// Imports whose names ISO C leaves to the program, each with what takes its place. The linker would otherwise take the
/// program's own function or array.
const RENAMED_IMPORTS: [&str; 4] = ["read=__read", "write=__write", "close=__close", "bcmp=memcmp"];

/// A weak import that is left unresolved, so that Rust destroys a thread's variables through a key of pthreads instead.
/// It waits for the loader's lock: a constructor that `dlopen` runs could never join a thread of the runtime.
const THREAD_EXIT_IMPORT: &str = "__cxa_thread_atexit_impl";

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    let library = build_static_library(&out);
    let is_x86 = variable("CARGO_CFG_TARGET_ARCH") == "x86_64";
    let symbols: Vec<String> = runtime_symbols().chain(is_x86.then(|| SAVING_CALL_SYMBOL.into())).collect();
    // A link that has the archive without `--wrap`, as CMake's with a C++ compiler does, finds these.
    let routines = WRAPPED_ROUTINES.iter().map(|&routine| routine.to_owned());
    let aliases: String = routines.clone().map(|routine| format!("{routine} = __wrap_{routine};\n")).collect();
    let globals: Vec<String> = symbols.iter().cloned().chain(routines.clone()).collect();

    fs::write(out.join("runtime.ld"), aliases + LINKER_SCRIPT).expect("the build folder is writable");
    fs::write(out.join("glue.s"), glue(&globals, is_x86)).expect("the build folder is writable");
    run(Command::new("as").current_dir(&out).args(["--noexecstack", "glue.s", "-o", "glue.o"]));
    run(Command::new("ld")
        .current_dir(&out)
        .args(["-r", "--gc-sections", "--strip-debug", "--force-group-allocation", "-T", "runtime.ld"])
        .args(symbols.iter().map(|symbol| format!("--undefined={symbol}")))
        .args(["-o", "runtime.o", "glue.o"])
        .arg(&library));
    run(Command::new("objcopy")
        .current_dir(&out)
        .args(globals.iter().map(|symbol| format!("--keep-global-symbol={symbol}")))
        .args(routines.map(|routine| format!("--weaken-symbol={routine}")))
        .args(RENAMED_IMPORTS.map(|names| format!("--redefine-sym={names}")))
        .arg(format!("--redefine-sym={THREAD_EXIT_IMPORT}=__absent{THREAD_EXIT_IMPORT}"))
        .args(["--strip-unneeded", "runtime.o"]));
    run(Command::new("ar").current_dir(&out).args(["crsD", "libpolygpu_runtime.a", "runtime.o"]));

    // Cargo lists the sources of the runtime and of its path dependencies in make's syntax.
    let rule = fs::read_to_string(library.with_extension("d")).expect("cargo lists the sources");
    for source in rule.replace("\\ ", "\0").split_whitespace().skip(1) {
        println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
    }
}

/// What Rust cannot say: the note that [`polygpu_abi::copies`] describes, and that a shared library exports nothing.
fn glue(globals: &[String], is_x86: bool) -> String {
    let hidden: String = globals.iter().map(|symbol| format!(".globl {symbol}\n.hidden {symbol}\n")).collect();
    let (name_bytes, call) = (NOTE_NAME.len() + 1, if is_x86 { SAVING_CALL_ASSEMBLY } else { "" });
    format!(
        "{hidden}{call}
        .section .note.polygpu, \"a\", %note
        .balign 4
        .4byte {name_bytes}, 8, 0
        .asciz \"{NOTE_NAME}\"
        .balign 4
        .8byte {ENTRIES_SYMBOL} - .\n"
    )
}

/// The library is always optimised, since it holds the simulator. Development builds trade its size for build time.
fn build_static_library(out: &Path) -> PathBuf {
    let (target, is_release) = (variable("TARGET"), variable("PROFILE") == "release");
    // `check`, `clippy` and `build` each have their own OUT_DIR. They share the folder of their profile.
    let folder = out.ancestors().nth(if is_release { 0 } else { 3 }).unwrap_or(out).join("runtime-library");
    let profile: &[&str] =
        if is_release { &["lto='fat'", "codegen-units=1"] } else { &["incremental=true", "opt-level=2"] };
    let mut cargo = Command::new(variable("CARGO"));
    // It may download: an outer build that ignores the lock file has fetched other versions than this one takes.
    cargo.args(["rustc", "--release", "--lib", "--crate-type=staticlib", "--target", &target]);
    cargo.args(["--manifest-path", &variable("DEP_POLYGPU_RUNTIME_MANIFEST"), "--target-dir"]).arg(&folder);
    for setting in profile.iter().chain(&["panic='abort'"]) {
        cargo.arg(format!("--config=profile.release.{setting}"));
    }
    // Flags for the compiler's own build, such as a target CPU, must not reach programs that run elsewhere.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "").env_remove("RUSTC_WORKSPACE_WRAPPER");
    // A configured folder for intermediate files would be the outer cargo's, whose lock it holds.
    run(cargo.env("CARGO_BUILD_BUILD_DIR", &folder));
    folder.join(target).join("release/libpolygpu_runtime.a")
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    assert!(status.success(), "{command:?} failed");
}
