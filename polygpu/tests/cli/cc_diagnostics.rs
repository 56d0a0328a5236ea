//! Messages, exit status and files are those that the host compiler gives for the original source.

use crate::support::{Finish, Folder};
use crate::{MAIN, SCALE};

/// Runs the line with gcc and with us, with `source` as `test.c`. Gives our folder and the status.
#[track_caller]
fn like_gcc(source: &str, line: &str) -> (Folder, i32) {
    let [theirs, ours] = [(); 2].map(|()| Folder::with_sources());
    [&theirs, &ours].iter().for_each(|folder| folder.write("test.c", source));
    let finished = ours.polygpu(&format!("cc {line}")).finish();
    assert_eq!(finished, theirs.gcc(line).finish(), "{line}");
    assert_eq!(ours.listing(), theirs.listing(), "{line}");
    for name in ours.listing().iter().filter(|name| name.ends_with(".d") || name.ends_with(".c")) {
        assert_eq!(ours.read(name), theirs.read(name), "{line}: {name}");
    }
    (ours, finished.code)
}

#[test]
fn errors_are_the_host_compilers() {
    for mistake in
        ["int broken(void) { return undeclared; }", "int x = ;", "#include <missing.h>", "#error no", "\"", "{"]
    {
        for line in ["-c test.c", "-Wall test.c main.c -o out", "-c test.c main.c"] {
            assert_eq!(like_gcc(&format!("{SCALE}{mistake}\n"), line).1, 1);
        }
    }
    assert_eq!(like_gcc(&SCALE.replace("* 3", "* three"), "-c test.c").1, 1);
}

#[test]
fn one_bad_source_leaves_the_others_objects_whole() {
    for flags in ["", "-Wall"] {
        let (folder, code) = like_gcc("int x = ;\n", &format!("{flags} -c scale.c test.c main.c"));
        folder.quietly("cc scale.o main.o");
        assert_eq!((code, folder.offloads_of("a.out")), (1, 1));
    }
}

#[test]
fn bad_commands_get_the_host_compilers_message() {
    for line in
        ["", "missing.c", "-fno-such-flag test.c", "-c test.c -o", "-c test.c main.c -o x.o", "-c test.c -o test.c"]
    {
        assert_eq!(like_gcc(SCALE, line).1, 1, "{line}");
    }
}

#[test]
fn a_failed_link_is_reported_once() {
    let folder = Folder::with_sources();
    let finished = folder.polygpu("cc scale.c").finish();
    assert_eq!((finished.code, finished.stderr.matches("undefined reference to `main'").count()), (1, 1));
    assert!(!folder.path("a.out").exists());
}

#[test]
fn warnings_come_once_and_the_loop_is_still_offloaded() {
    for (addition, flags) in [
        ("#warning careful", ""),
        ("char narrow = 1000;", ""),
        ("static int unused;", "-Wall"),
        ("#define UNUSED 1", "-Wunused-macros"),
        ("int f(int x) {\n    if (x)\n        x++;\n        x++;\n    return x;\n}", "-Wall"),
        ("int f(int x) { switch (x) { case 0: x++; default: return x; } }", "-Wextra"),
        ("void f(int n, float *a) { float unset; for (int i = 0; i < n; i++) a[i] = unset; }", "-O2 -Wall"),
        ("int table[2];\nint f(void) { int i = 1; return table[i + 4]; }", "-O2 -Wall"),
    ] {
        let source = format!("{SCALE}{MAIN}{addition}\n");
        assert_eq!(like_gcc(&source, &format!("{flags} test.c")).0.offloads_of("a.out"), 1, "{addition}");
        assert_eq!(like_gcc(&source, &format!("{flags} -c test.c")).1, 0, "{addition}");
        assert_eq!(like_gcc(&source, &format!("{flags} -Werror test.c")).1, 1, "{addition}");
    }
}

#[test]
fn warnings_that_only_preprocessed_text_gives_do_not_appear() {
    let addition = "#define SAME(a, b) ((a) == (b))\nint f(int x) {\n    switch (x) {\n    case 0: x++; // fall through\n    \
        default: return SAME(x, x);\n    }\n}\n";
    let (folder, _) = like_gcc(&format!("{SCALE}{MAIN}{addition}"), "-O2 -Wall -Wextra -Werror test.c");
    assert_eq!(folder.offloads_of("a.out"), 1);
}

#[test]
fn side_outputs_come_from_the_original() {
    let source = [SCALE, MAIN].concat();
    for line in [
        "-MD -c test.c",
        "-MMD -MP -MT all -MF x.d -c test.c -o y.o",
        "-Wp,-MD,z.d -c test.c",
        "-MD test.c",
        "-save-temps -c test.c",
    ] {
        let (folder, code) = like_gcc(&source, line);
        let object = folder.listing().into_iter().find(|name| name.ends_with(".o") || name == "a.out").unwrap();
        assert!(code == 0 && folder.read(&object).contains(".entry"), "{line}");
    }
}

#[test]
fn questions_and_preprocessing_pass_through() {
    for line in [
        "--version",
        "-v",
        "-dumpmachine",
        "-print-file-name=libc.a",
        "-E test.c",
        "-MM test.c",
        "-fsyntax-only test.c",
    ] {
        assert_eq!(like_gcc(SCALE, line).1, 0, "{line}");
    }
    assert_eq!(like_gcc(SCALE, "-x c-header test.c -o test.gch").1, 0);
}
