//! `polygpu cc` takes what `cc` takes.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Finish, Folder, POLYGPU, device};
use crate::{MAIN, PRINTED, SCALE};

#[test]
fn every_way_to_build_offloads() {
    for lines in [
        &["whole.c"][..],
        &["-O3 -g3 -std=c99 -pedantic-errors -Wall -Wextra -Werror main.c scale.c"],
        &["-c main.c scale.c", "main.o scale.o"],
        &["-S scale.c", "scale.s main.c"],
        &["-O2 -flto -c scale.c -oother.o", "-O2 -flto main.c other.o"],
        &["-P -C -pipe -no-pie whole.c -Wl,--gc-sections"],
        &["-static whole.c"],
        &["-shared -fPIC scale.c -o libscale.so", "main.c -L. -lscale -Wl,-rpath,$ORIGIN"],
        &["-r scale.c -o part.o", "main.c part.o"],
    ] {
        let folder = Folder::with_sources();
        let folder = if lines[0].contains("-static") { folder.on_simulator() } else { folder };
        lines.iter().for_each(|line| folder.quietly(&format!("cc {line}")));
        assert_eq!(folder.offloads_of("a.out"), 1, "{lines:?}");
    }
}

#[test]
fn archives_link_with_us_or_with_the_runtime_library() {
    let folder = Folder::with_sources();
    folder.quietly("cc -c scale.c main.c");
    folder.command("ar", "rc libboth.a scale.o main.o").succeed();
    folder.quietly("cc -L. -lboth -o ours");
    assert_eq!(folder.offloads_of("ours"), 1);
    let flags = folder.polygpu("runtime-library -o runtime.a").succeed().stdout;
    folder.gcc(&format!("libboth.a runtime.a {flags} -o theirs")).succeed();
    assert_eq!(folder.offloads_of("theirs"), 1);
}

#[test]
fn languages_stdin_and_stdout() {
    let folder = Folder::with_sources();
    folder.write("scale.txt", SCALE);
    folder.write("main.txt", MAIN);
    folder.quietly("cc -x c scale.txt main.txt");
    assert_eq!(folder.offloads_of("a.out"), 1);
    for flags in ["", "-Wall"] {
        let source = File::open(folder.path("scale.c")).unwrap();
        let assembly = folder.polygpu(&format!("cc {flags} -xc - -S -o -")).stdin(source).succeed().stdout;
        folder.write("piped.s", assembly);
        folder.quietly("cc piped.s main.c");
        assert_eq!(folder.offloads_of("a.out"), 1);
    }
}

#[test]
fn response_files_nest_and_may_be_long() {
    let folder = Folder::with_sources().for_nvidia();
    folder.write("a b.c", SCALE);
    folder.write("inner", format!("'a b.c' --offload-arch=sm_70 {}", "-L/usr/lib/./././././././././. ".repeat(3500)));
    folder.write("outer", "@inner main.c\n-o \"my program\"");
    folder.quietly("cc @outer");
    assert_eq!(folder.offloads_of("my program"), 1);
    folder.write("itself", "@itself");
    folder.refuses("cc @itself", "too many response files");
}

#[test]
fn odd_paths_and_encodings() {
    let folder = Folder::with_sources();
    let (source, program) = (OsStr::from_bytes(b"caf\xe9 \"\\'/%s.v2.c"), OsStr::from_bytes(b"\xff out"));
    let text =
        ["\u{feff}".as_bytes(), b"const char *text = \"\xe9\";\r\n", SCALE.replace('\n', "\r\n").as_bytes()].concat();
    folder.write(source, text);
    let remarks = folder.polygpu("cc -Rpass=offload -c").arg(source).succeed().stderr;
    assert!(remarks.starts_with("caf\u{fffd} \"\\'/%s.v2.c:3:5: remark: "), "{remarks}");
    folder.polygpu("cc main.c %s.v2.o -o").arg(program).succeed();
    assert_eq!(folder.offloads_of(program), 1);
}

#[test]
fn a_file_with_no_region_gives_the_host_compilers_bytes() {
    let folder = Folder::with_sources();
    folder.quietly("cc -O2 -g -c main.c -o ours.o");
    folder.gcc("-O2 -g -c main.c -o theirs.o").succeed();
    assert_eq!(std::fs::read(folder.path("ours.o")).unwrap(), std::fs::read(folder.path("theirs.o")).unwrap());
}

#[test]
fn a_program_with_no_region_has_no_runtime() {
    let folder = Folder::new();
    folder.write("empty.c", "int main(void) { return 0; }\n");
    folder.quietly("cc empty.c");
    assert!(!folder.read("a.out").contains("POLYGPU"));
}

#[test]
fn the_host_compiler_makes_code_no_more_often_than_needed() {
    let folder = Folder::with_sources();
    folder.write("front_end.c", format!("{SCALE}void f(void) {{ int unused; }}"));
    folder.write("optimizer.c", format!("{SCALE}int table[2]; int f(void) {{ int i = 1; return table[i + 4]; }}"));
    folder.write("unused.c", format!("{SCALE}static int unused;"));
    folder.write_script(
        "counting",
        r#"case "$*" in *" -E "* | *-fsyntax-only* | *-flto*) ;; *) echo >> runs;; esac; exec gcc "$@""#,
    );
    for (line, runs) in [
        ("whole.c", 1),
        ("-Wall whole.c", 1),
        ("-Wall -Werror -MD -c whole.c", 1),
        ("-Wall -c main.c", 1),
        ("-Wall -c front_end.c", 1),
        ("-Wall -c unused.c", 1),
        ("-Wall -c optimizer.c", 2),
    ] {
        folder.write("runs", "");
        folder.polygpu(&format!("cc -O2 {line}")).env("POLYGPU_CC", "./counting").succeed();
        assert_eq!(folder.read("runs").len(), runs, "{line}");
    }
}

#[test]
fn the_host_compiler_may_have_flags_and_may_be_missing() {
    let folder = Folder::with_sources();
    folder.write("whole.c", [SCALE, MAIN].concat().replace("* 3", "* FACTOR"));
    folder.polygpu("cc whole.c").env("POLYGPU_CC", "gcc -DFACTOR=3").succeed();
    assert_eq!(folder.offloads_of("a.out"), 1);
    let finished = folder.polygpu("cc whole.c").env("POLYGPU_CC", "no-such-compiler").finish();
    assert!(finished.code == 1 && finished.stderr.starts_with("polygpu: error: cannot run 'no-such-compiler'"));
}

#[test]
fn polygpu_as_its_own_host_compiler_is_an_error() {
    let folder = Folder::with_sources();
    folder.write_script("wrapper", &format!(r#"exec '{POLYGPU}' cc "$@""#));
    let finished = folder.polygpu("cc whole.c").env("POLYGPU_CC", "./wrapper").finish();
    assert_eq!((finished.code, finished.stderr.matches("set POLYGPU_CC").count()), (1, 1), "{finished:?}");
}

#[test]
fn flags_whose_meaning_a_device_cannot_keep() {
    let folder = Folder::with_sources();
    let on_x86 = [("-m32", "-m32"), ("-mfpmath=387", "x87")].into_iter().filter(|_| cfg!(target_arch = "x86_64"));
    let anywhere = [("-ftrapv", "trap"), ("-fsanitize=undefined", "sanitizer"), ("-ffreestanding", "freestanding")];
    for (flag, reason) in on_x86.chain(anywhere) {
        let remarks = folder.polygpu(&format!("cc -Rpass-missed=.* {flag} -S scale.c")).succeed().stderr;
        assert!(remarks.starts_with("scale.c:2:5: remark: ") && remarks.contains(reason), "{flag}: {remarks}");
        assert!(!folder.read("scale.s").contains("polygpu"), "{flag}");
    }
}

#[test]
fn only_a_failing_rewrite_falls_back_with_a_warning() {
    let folder = Folder::with_sources();
    folder.write_script("picky", r#"case "$*" in *cpp-output*) echo "error: no" >&2; exit 1;; esac; exec gcc "$@""#);
    let built = folder.polygpu("cc whole.c").env("POLYGPU_CC", "./picky").succeed();
    assert!(built.stderr.starts_with("polygpu: warning: ") && built.stderr.contains("a bug in polygpu"), "{built:?}");
    assert_eq!(folder.offloads_of("a.out"), 0);
}

#[test]
fn without_a_gpu_the_original_code_runs() {
    let folder = Folder::with_sources().for_nvidia();
    folder.quietly("cc whole.c");
    for (name, value) in [("POLYGPU_DEVICE", "auto"), ("POLYGPU_DEVICE", "host"), ("POLYGPU_OFFLOAD", "never")] {
        let finished = folder.program("a.out").env("CUDA_VISIBLE_DEVICES", "").env(name, value).succeed();
        assert_eq!((&*finished.stdout, &*finished.stderr), (PRINTED, ""));
        assert_eq!(folder.take_stats().offloaded("scale"), 0, "{name}={value}");
    }
    let finished = folder.program("a.out").env("CUDA_VISIBLE_DEVICES", "").env("POLYGPU_DEVICE", "cuda").finish();
    assert!(finished.code == 1 && finished.stderr.starts_with("polygpu: error: "), "{finished:?}");
}

#[test]
fn a_small_loop_stays_on_the_host_by_default() {
    let folder = Folder::with_sources();
    folder.quietly("cc -O2 whole.c");
    assert_eq!(folder.program("a.out").env_remove("POLYGPU_OFFLOAD").succeed().stdout, PRINTED);
    assert_eq!(folder.take_stats().offloaded("scale"), 0, "on {}", device());
}
