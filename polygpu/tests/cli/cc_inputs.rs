//! Inputs other than plain C sources.

use crate::builds::HOSTS;
use crate::support::{Finish, Folder};
use crate::{MAIN, PRINTED, SCALE};

pub fn with_construct() -> String {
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

const ODD_PATH: &str = "caf\u{e9} \"x\" 'y' $z\\/a b.c";

/// With a byte order mark, Latin-1 comments and CRLF.
fn from_windows(text: &str) -> Vec<u8> {
    ["\u{feff}".as_bytes(), b"/* d\xe9j\xe0 */ // \xff\r\n", text.replace('\n', "\r\n").as_bytes()].concat()
}

#[test]
fn encodings_and_paths_reach_every_output_as_with_the_host_compiler() {
    let name = ODD_PATH;
    for (source, flags) in [(SCALE.to_owned(), "-Wall"), (with_construct(), "-fopenmp")] {
        let text = from_windows(&(source + &MAIN.replace("return 0", "return __LINE__ * 0 * sizeof __FILE__")));
        for [compiler, _] in HOSTS {
            let folder = Folder::new();
            folder.write(name, &text);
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
fn every_command_and_target_takes_odd_encodings_and_paths() {
    // The device's assertion holds the file's name.
    let asserting = with_construct().replace("a[i] = a[i] * 3", "assert(i >= 0), a[i] = a[i] * 3");
    let continued = "#include <assert.h>\n".to_owned() + &asserting.replace(" map(", " \\\n map(");
    for (source, flags) in [(SCALE.to_owned(), ""), (continued, "-fopenmp")] {
        let mut folder = Folder::new().for_nvidia();
        folder.write(ODD_PATH, from_windows(&(source + MAIN)));
        // Tools get paths of temporary files too.
        let temporary = folder.path(ODD_PATH).with_file_name("");
        let run = |folder: &Folder, line: &str| {
            let mut command = folder.polygpu(&format!("{line} {flags}"));
            command.arg(ODD_PATH).env("TMPDIR", &temporary).succeed()
        };
        assert_eq!(run(&folder, "run").stdout, PRINTED);
        assert_eq!(folder.take_stats().offloaded("scale"), 1, "{flags}");
        assert!(run(&folder, "explain").stdout.contains("scale"));
        run(&folder, "compile --emit=cubin -o kernels.cubin");
        let remarks = run(&folder, "compile --emit=ir -Rpass=.* -Rpass-missed=.*").stderr;
        assert!(remarks.lines().all(|line| !line.contains("remark: ") || line.starts_with(ODD_PATH)), "{remarks}");

        folder.use_stand_in("gfx942");
        run(&folder, "cc --offload-arch=gfx942");
        assert_eq!(folder.offloads_of("a.out"), 1, "{flags}");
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
