//! `.loop` files, from text to a linked program.

use std::fs;

use crate::support::{Finish, Folder, repository};

const REPRICED: &str = "no rebate: 200 1 500\nrebate and fee: 183 4 453\n";

#[test]
fn an_object_links_with_a_c_caller_without_libclang() {
    let folder = Folder::with_sources();
    // Where this is set, libclang is looked for nowhere else.
    let polygpu = |line: &str| {
        let mut command = folder.polygpu(line);
        command.env("LIBCLANG_PATH", folder.path(""));
        command
    };
    assert_eq!(polygpu("compile --emit=obj").arg(repository("examples/guarded_load.loop")).succeed().stderr, "");
    assert_eq!(polygpu("cc guarded_load.o").arg(repository("examples/guarded_load_main.c")).succeed().stderr, "");
    assert_eq!(folder.program("a.out").succeed().stdout, REPRICED);
    assert_eq!(folder.take_stats().offloaded("reprice"), 2);

    // C with loops still builds, and says why it is not offloaded.
    let warning = polygpu("cc whole.c").succeed().stderr;
    assert!(warning.starts_with("polygpu: warning: ") && warning.contains("libclang"), "{warning}");
    assert_eq!(folder.offloads_of("a.out"), 0);
}

#[test]
fn cc_takes_loop_sources() {
    let folder = Folder::new();
    let text = fs::read_to_string(repository("examples/guarded_load.loop")).unwrap();
    folder.write("windows.loop", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    fs::copy(repository("examples/guarded_load_main.c"), folder.path("main.c")).unwrap();
    for lines in [
        &["main.c windows.loop"][..],
        &["-c windows.loop main.c", "main.o windows.o"],
        &["-c windows.loop -o named.o", "-shared named.o -o libnamed.so", "main.c ./libnamed.so"],
    ] {
        lines.iter().for_each(|line| folder.quietly(&format!("cc {line}")));
        assert_eq!(folder.program("a.out").succeed().stdout, REPRICED);
        assert_eq!(folder.take_stats().offloaded("reprice"), 2, "{lines:?}");
    }
    folder.refuses("cc -S windows.loop", "-S cannot take a .loop file");
    folder.refuses("cc -c windows.loop main.c -o both.o", "one source");
}

#[test]
fn the_scop_shows_a_guarded_loads_context() {
    let scop =
        Folder::new().polygpu("compile --emit=scop").arg(repository("examples/guarded_load.loop")).succeed().stdout;
    assert!(scop.contains("invariant load charge, context: 1 <= n and 1 <= percent\n"), "{scop}");
}

#[test]
fn ranges_compute_what_c_does_on_the_device_and_on_the_host() {
    let folder = Folder::new();
    let sources = ["tests/loop/ranges_main.c", "tests/loop/ranges.loop"].map(repository);
    folder.gcc("-DREFERENCE -o theirs").arg(&sources[0]).succeed();
    let remarks = folder.polygpu("cc -Rpass-missed=offload -o ours").args(&sources).succeed().stderr;
    assert!(remarks.contains("ranges.loop:37:3: remark: ") && remarks.contains("early"), "{remarks}");
    let expected = folder.program("theirs").succeed();
    assert_eq!(folder.program("ours").succeed(), expected);
    let stats = folder.take_stats();
    // The second call of add_middle fails its overlap check.
    assert_eq!(["chained", "double_until", "add_middle"].map(|name| stats.offloaded(name)), [4, 5, 1], "{remarks}");
    assert_eq!(folder.program("ours").env("POLYGPU_DEVICE", "host").succeed(), expected);
}

#[test]
fn a_bad_file_gets_a_located_error() {
    let folder = Folder::new();
    for (text, place) in [
        (&b""[..], "bad.loop:1:1"),
        (b"version 1\nexport func @f() {\n  %x = add %y, 1\n}\n", "bad.loop:3:12"),
        (b"version 1\nexport func @f(%p: ptr) {\n  %x = fadd %p, %p\n}\n", "bad.loop:3:"),
        (b"version 1\nexport func @f() {\n", "bad.loop:"),
        (b"version 1\n// caf\xe9\n", "bad.loop:2:7"),
        (b"version 1 kernel\nfunc @f() { barrier }\n", "bad.loop:"),
    ] {
        folder.write("bad.loop", text);
        for line in ["compile bad.loop", "compile --emit=ir bad.loop -o out", "cc bad.loop", "cc -c bad.loop"] {
            folder.refuses(line, ": error: ");
            folder.refuses(line, place);
        }
    }
}
