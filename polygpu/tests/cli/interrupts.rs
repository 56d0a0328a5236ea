//! A signal that arrives while a tool runs ends the tool too, and leaves no temporary or partial file.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use crate::cc_inputs::with_construct;
use crate::support::{Finish, Folder};

/// Runs `line` once for each signal. The tool that `variable` names is `tool`, but stops for good where its arguments
/// match the shell's `pattern`. By then `unfinished` has been written, if it is given.
#[track_caller]
fn interrupt(folder: &Folder, line: &str, [variable, tool, pattern]: [&str; 3], unfinished: Option<&str>) {
    let script = format!(r#"case "$*" in {pattern}) echo $$ > progress; exec sleep 600;; esac; exec '{tool}' "$@""#);
    folder.write_script("stuck", &script);
    for signal in [libc::SIGINT, libc::SIGTERM] {
        folder.write("progress", "");
        let before = folder.listing();
        // A test that runs in the background inherits the order to ignore SIGINT.
        let mut command = folder.command("env", "--default-signal=INT");
        command.arg(crate::support::POLYGPU).args(line.split(' ')).env(variable, "./stuck");
        let mut build = command.spawn().unwrap();
        while folder.read("progress").is_empty() {
            assert_eq!(build.try_wait().unwrap(), None, "{line}");
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(unfinished.is_none_or(|name| folder.path(name).exists()), "{line}");
        folder.command("sh", "-c").arg(format!("kill -{signal} {}", build.id())).succeed();
        assert_eq!(build.wait().unwrap().signal(), Some(signal), "{line}");
        assert_eq!(folder.listing(), before, "{line}");
        assert!(!Path::new("/proc").join(folder.read("progress").trim()).exists(), "{line}");
    }
}

fn host_compiler(pattern: &str) -> [&str; 3] {
    ["POLYGPU_CC", "gcc", pattern]
}

#[test]
fn while_the_host_compiler_runs() {
    let folder = Folder::with_sources();
    interrupt(&folder, "cc -Wall -c scale.c", host_compiler("*-fsyntax-only*"), Some("scale.o"));
    interrupt(&folder, "compile --emit=obj scale.c", host_compiler("*rewritten.i*"), None);
    interrupt(&folder, "explain --html scale.c -o page.html", host_compiler("*-E*"), None);
    interrupt(&folder, "run whole.c", host_compiler("*whole.i*"), None);
}

#[test]
fn while_clang_compiles_for_amd() {
    let (folder, clang) = (Folder::with_sources(), polygpu::amd_tools::clang().unwrap().to_str().unwrap());
    folder.write("target.c", with_construct());
    for line in ["cc -c scale.c", "cc -fopenmp -c target.c", "compile --emit=hsaco scale.c -o scale.hsaco"] {
        interrupt(&folder, &format!("{line} --offload-arch=gfx942"), ["POLYGPU_CLANG", clang, "*' ir '*"], None);
    }
}

#[test]
fn while_device_code_is_linked() {
    let folder = Folder::with_sources();
    let declared =
        |text| format!("#pragma omp declare target\nfloat thrice(float x){text}\n#pragma omp end declare target\n");
    folder.write("thrice.c", declared("{ return 3 * x; }"));
    folder.write("scale.c", declared(";") + &with_construct().replace("a[i] * 3", "thrice(a[i])"));
    folder.quietly("cc -fopenmp -c main.c scale.c thrice.c");
    interrupt(&folder, "cc -fopenmp main.o scale.o thrice.o", host_compiler("*device.i*"), Some("a.out"));
}
