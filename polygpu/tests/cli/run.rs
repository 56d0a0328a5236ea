//! `polygpu run`.

use crate::PRINTED;
use crate::support::{Finish, Folder, repository};

#[test]
fn c_runs_on_the_device_and_leaves_no_file() {
    let folder = Folder::with_sources();
    assert_eq!(folder.polygpu("run whole.c").succeed().stdout, PRINTED);
    assert_eq!(folder.take_stats().offloaded("scale"), 1);
    assert_eq!(folder.listing(), ["main.c", "scale.c", "whole.c"]);
}

#[test]
fn arguments_and_status_pass_through() {
    let folder = Folder::new();
    let c = "#include <stdio.h>\nint main(int count, char **words) { puts(words[2]); return BASE + count; }\n";
    folder.write("echo.c", c);
    let module = "version 1\nimport func @puts(ptr) -> i32\nexport func @main(%count: i32, %words: ptr) -> i32 {\n\
        %at = field %words, 16\n%word = load ptr, %at\ncall @puts(%word)\n%status = add %count, 40\nreturn %status\n}\n";
    folder.write("echo.loop", module);
    for line in ["run -DBASE=40 echo.c -- -o --help", "run echo.loop -- -o --help"] {
        let finished = folder.polygpu(line).finish();
        assert_eq!((finished.code, &*finished.stdout, &*finished.stderr), (43, "--help\n", ""), "{line}");
    }
    folder.write("abort.c", "#include <signal.h>\nint main(void) { raise(SIGTERM); }\n");
    assert_eq!(folder.polygpu("run abort.c").finish().code, 128 + libc::SIGTERM);
}

#[test]
fn the_examples_run() {
    let folder = Folder::new();
    let squares = folder.polygpu("run").arg(repository("examples/squares.loop")).succeed();
    assert_eq!((&*squares.stdout, folder.take_stats().offloaded("main")), ("332833500\n", 1));
    for (name, function) in [("heat", "conduct"), ("remarks", "main")] {
        let source = repository(&format!("examples/{name}.c"));
        folder.gcc("-O2").arg(&source).arg("-lm").succeed();
        assert_eq!(folder.polygpu("run").arg(&source).succeed(), folder.program("a.out").succeed());
        assert!(folder.take_stats().offloaded(function) > 0, "{name}");
    }
}

#[test]
fn programs_that_cannot_run() {
    let folder = Folder::with_sources();
    folder.refuses("run scale.c", "undefined reference to `main'");
    folder.write("none.loop", "version 1\n");
    folder.refuses("run none.loop", "exports no function `main`");
    folder.write("odd.loop", "version 1\nexport func @main(%x: f64) { }\n");
    folder.refuses("run odd.loop", "odd.loop:2:");
    folder.write("missing.loop", "version 1\nimport func @nowhere()\nexport func @main() { call @nowhere() }\n");
    folder.refuses("run missing.loop", "nowhere");
}
