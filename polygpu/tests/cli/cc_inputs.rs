//! Inputs other than plain C sources.

use crate::builds::HOSTS;
use crate::support::{Finish, Folder};
use crate::{MAIN, SCALE};

fn with_construct() -> String {
    SCALE.replace("    for", "#pragma omp target teams loop map(a[:n])\n    for")
}

#[test]
fn preprocessed_c_is_offloaded() {
    for (source, flags) in [(SCALE.to_owned(), ""), (with_construct(), "-fopenmp"), (with_construct(), "-fopenmp -P")] {
        let folder = Folder::new();
        folder.write("whole.c", source + MAIN);
        folder.quietly(&format!("cc {flags} -E whole.c -o whole.i"));
        folder.quietly(&format!("cc {flags} -Wall whole.i"));
        assert_eq!(folder.offloads_of("a.out"), 1, "{flags}");
    }
}

#[test]
fn a_target_construct_in_cxx_is_an_error() {
    let folder = Folder::new();
    ["scale.cpp", "scale.c"].iter().for_each(|name| folder.write(name, with_construct()));
    for (line, file) in [("cc scale.cpp", "scale.cpp"), ("cc -x c++ scale.c", "scale.c"), ("c++ scale.c", "scale.c")] {
        folder.refuses(&format!("{line} -c -fopenmp"), &format!("{file}:2:1: error: a `target` construct"));
    }
    folder.quietly("c++ -c scale.cpp");
    folder.write("host.cpp", with_construct().replace("target teams loop map(a[:n])", "parallel for"));
    folder.quietly("c++ -fopenmp -c host.cpp");
}

#[test]
fn encodings_and_paths_reach_every_output_as_with_the_host_compiler() {
    let name = "caf\u{e9} \"x\" 'y' $z\\/a b.c";
    for (source, flags) in [(SCALE.to_owned(), "-Wall"), (with_construct(), "-fopenmp")] {
        let text = (source + &MAIN.replace("return 0", "return __LINE__ * 0 * sizeof __FILE__")).replace('\n', "\r\n");
        for [compiler, _] in HOSTS {
            let folder = Folder::new();
            folder.write(name, ["\u{feff}".as_bytes(), b"/* d\xe9j\xe0 */ // \xff\r\n", text.as_bytes()].concat());
            let line = format!("-O2 -g -MMD -c {flags}");
            let theirs = (folder.command(compiler, &line).arg(name).finish(), folder.read("a b.d"));
            let finished = folder.polygpu(&format!("cc {line}")).arg(name).env("POLYGPU_CC", compiler).finish();
            assert_eq!((finished, folder.read("a b.d")), theirs);
            folder.polygpu(&format!("cc {flags}")).arg("a b.o").env("POLYGPU_CC", compiler).succeed();
            assert_eq!(folder.offloads_of("a.out"), 1, "{compiler} {flags}");
        }
    }
}

#[test]
fn a_loop_of_a_few_constant_iterations_is_left_alone() {
    let folder = Folder::new();
    folder.write("tiny.c", SCALE.replace("i < n", "i < 4"));
    let remarks = folder.polygpu("cc -O2 -S -Rpass-missed=offload tiny.c").succeed().stderr;
    assert!(remarks.contains("never has more than 4 iterations") && !folder.read("tiny.s").contains("polygpu"));
    folder.quietly("cc -O2 -S --disable-pass=tiny-loops tiny.c");
    assert!(folder.read("tiny.s").contains("polygpu"));
}
