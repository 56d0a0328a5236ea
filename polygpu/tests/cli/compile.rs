//! `polygpu compile`, for each kind of output.

use std::fs;

use crate::SCALE;
use crate::support::{Finish, Folder, repository};

/// Two regions whose kernels, helpers and math functions have the same names.
const TWO_REGIONS: &str = "\
#include <math.h>
static double half(double x) { return x / 2; }
void first(int n, double *a) { for (int i = 0; i < n; i++) a[i] = sin(half(a[i])); }
void second(int n, double *a, const double *b) { for (int i = 0; i < n; i++) a[i] = sin(half(*b) * i); }
";

fn emit(folder: &Folder, line: &str) -> String {
    let finished = folder.polygpu(&format!("compile {line}")).succeed();
    assert_eq!(finished.stderr, "", "{line}");
    finished.stdout
}

#[test]
fn every_kind_from_both_inputs() {
    let folder = Folder::with_sources();
    fs::copy(repository("examples/guarded_load.loop"), folder.path("guarded.loop")).unwrap();
    for (file, function) in [("scale.c", "scale"), ("guarded.loop", "reprice")] {
        let section = format!(" in {function}\n");
        for (kind, expected) in [
            ("ir", "export func"),
            ("scop", &section),
            ("schedule", &section),
            ("kernel-ir", "thread_index"),
            ("ptx", ".entry"),
            ("cubin", "\x7fELF"),
            ("clif", "call_indirect"),
            ("obj", "\x7fELF"),
        ] {
            folder.quietly(&format!("compile {file} --emit={kind} -o out"));
            assert!(folder.read("out").contains(expected), "{file} {kind}: {}", folder.read("out"));
        }
    }
}

#[test]
fn an_object_from_c_links_and_offloads() {
    let folder = Folder::with_sources();
    folder.write("include/factor.h", "#define FACTOR (BASE + 1)\n");
    folder.write("scale.c", format!("#include <factor.h>\n{}", SCALE.replace("* 3", "* FACTOR")));
    folder.quietly("compile -I include -DBASE=2 -O2 scale.c");
    folder.quietly("cc main.c scale.o");
    assert_eq!(folder.offloads_of("a.out"), 1);
}

#[test]
fn several_regions_make_one_module() {
    let folder = Folder::new();
    folder.write("two.c", TWO_REGIONS);
    let ptx = emit(&folder, "two.c --emit=ptx --offload-arch=sm_90");
    assert_eq!([".version", ".target sm_90", ".entry"].map(|word| ptx.matches(word).count()), [1, 1, 2]);
    folder.quietly("compile two.c --emit=cubin");
    assert_eq!(folder.listing(), ["two.c", "two.cubin"]);
    folder.refuses("compile two.c --emit=ptx --offload-arch=sm_80 --offload-arch=sm_90", "one architecture");
}

#[test]
fn no_region_makes_an_empty_module() {
    let folder = Folder::with_sources();
    assert!(!emit(&folder, "main.c --emit=ptx").contains(".entry"));
    assert_eq!(emit(&folder, "main.c --emit=scop"), "");
    folder.quietly("compile main.c --emit=cubin");
}

#[test]
fn the_ir_of_c_is_a_loop_file() {
    let folder = Folder::new();
    folder.write("two.c", TWO_REGIONS);
    folder.quietly("compile two.c --emit=ir -o two.loop");
    assert_eq!(emit(&folder, "two.loop --emit=ir"), folder.read("two.loop"));
    assert!(emit(&folder, "two.loop --emit=ptx").contains(".entry"));
    for program in ["loops/aggregates", "loops/globals_and_pragmas", "loops/loop_forms", "safety/host_only"] {
        folder
            .polygpu("compile --emit=ir -o ir.loop")
            .arg(repository(&format!("tests/programs/{program}.c")))
            .succeed();
        folder.quietly("compile ir.loop --emit=obj");
    }
}

#[test]
fn fusing_follows_the_flags() {
    let folder = Folder::with_sources();
    let on_x86 = [("-O2", false), ("-O2 -mfma", true), ("-O2 -mfma -std=c99", false), ("-O1 -mfma", false)];
    let on_x86 = on_x86.into_iter().filter(|_| cfg!(target_arch = "x86_64"));
    for (flags, fuses) in on_x86.chain([("-O2 -ffp-contract=fast", true), ("-O2 -ffp-contract=off", false)]) {
        assert_eq!(emit(&folder, &format!("scale.c --emit=ptx {flags}")).contains("fma.rn"), fuses, "{flags}");
    }
}

#[test]
fn objects_for_either_machine() {
    let folder = Folder::with_sources();
    for (target, elf_machine) in [("x86_64", 62), ("aarch64", 183), ("aarch64-unknown-linux-gnu", 183)] {
        folder
            .polygpu(&format!("compile --target={target} -o out.o"))
            .arg(repository("examples/squares.loop"))
            .succeed();
        assert_eq!(fs::read(folder.path("out.o")).unwrap()[18], elf_machine);
    }
    let other = if cfg!(target_arch = "aarch64") { "x86_64" } else { "aarch64" };
    folder.refuses(&format!("compile scale.c --target {other}"), "cross compiler");
    folder.refuses("compile scale.c --target riscv64", "x86_64 or aarch64");
}

#[test]
fn bad_c_gets_the_host_compilers_message_and_keeps_the_old_output() {
    let folder = Folder::new();
    folder.write("bad.c", SCALE.replace("* 3", "* three"));
    folder.write("out", "old");
    assert_eq!(folder.polygpu("compile bad.c --emit=ptx -o out").finish(), folder.gcc("-c bad.c").finish());
    assert_eq!(folder.read("out"), "old");
}

#[test]
fn the_file_behind_a_descriptor_or_a_link_is_not_replaced() {
    let folder = Folder::with_sources();
    let script = r#"{ "$0" compile scale.c --emit=scop -o /proc/self/fd/1; echo last; } >> log
        ln -s target link; "$0" compile scale.c --emit=scop -o link"#;
    folder.command("sh", "-ec").args([script, crate::support::POLYGPU]).succeed();
    assert_eq!(folder.read("log"), folder.read("target") + "last\n");
}

#[test]
fn bad_commands() {
    let folder = Folder::with_sources();
    folder.write("empty.loop", "version 1\n");
    folder.refuses("compile", "<FILE>");
    folder.refuses("compile scale.c main.c", "main.c");
    folder.refuses("compile scale.c --emit=llvm", "kernel-ir");
    folder.refuses("compile scale.c -c", "'-c' does not apply");
    folder.refuses("compile empty.loop -DX", "'-DX' does not apply");
    folder.refuses("compile notes.txt", "neither a .c nor a .loop file");
    folder.refuses("compile missing.loop", "cannot read 'missing.loop'");
    folder.refuses("compile scale.c -o nowhere/out.o", "cannot write 'nowhere/out.o'");
    folder.refuses("compile scale.c --emit=ir -o ./scale.c", "both the input and the output");
    let finished = folder.polygpu("compile scale.c --emit=cubin").env("POLYGPU_CUDA_BIN", "nowhere").finish();
    assert!(finished.code == 1 && finished.stderr.contains("needs NVIDIA's ptxas"), "{finished:?}");
}
