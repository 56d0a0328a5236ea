//! The commands, as a user runs them.

mod amd_code;
mod builds;
mod cc;
mod cc_diagnostics;
mod cc_inputs;
mod compile;
mod device_passes;
mod doctor;
mod explain;
mod hip;
mod interrupts;
mod irregular;
mod libraries;
mod limits;
mod loop_files;
mod mpi;
mod observe;
mod openmp;
mod options;
mod reductions;
mod run;
#[path = "../support/mod.rs"]
mod support;
mod surroundings;
mod time_loops;
mod verify;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use support::{Finish, Folder};

/// A function with one region.
const SCALE: &str = "\
void scale(int n, float *a) {
    for (int i = 0; i < n; i++) a[i] = a[i] * 3 + (float)i;
}
";

/// Its caller, which has no loop.
const MAIN: &str = r#"#include <stdio.h>
void scale(int n, float *a);
int main(void) {
    static float a[500];
    a[499] = 2;
    scale(500, a);
    printf("%g\n", a[499]);
    return 0;
}
"#;

const PRINTED: &str = "505\n";

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in:\n{text}"));
}

impl Folder {
    /// With `scale.c`, `main.c`, and both as `whole.c`.
    fn with_sources() -> Folder {
        let folder = Folder::new();
        folder.write("scale.c", SCALE);
        folder.write("main.c", MAIN);
        folder.write("whole.c", [SCALE, MAIN].concat());
        folder
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A shell script, written by a child: if we held it open while another test forks, it could not be run.
    fn write_script(&self, name: &str, body: &str) {
        self.command("sh", "-c").args([r##"printf '#!/bin/sh\n%s\n' "$1" > "$0""##, name, body]).succeed();
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    fn listing(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// Runs polygpu, which must succeed and print nothing.
    #[track_caller]
    fn quietly(&self, line: &str) {
        let finished = self.polygpu(line).succeed();
        assert_eq!(finished.stdout + &finished.stderr, "", "{line}");
    }

    /// Runs polygpu, which must fail with this in its message and leave the folder as it was.
    #[track_caller]
    fn refuses(&self, line: &str, message: &str) {
        let before = self.listing();
        let finished = self.polygpu(line).finish();
        assert!(matches!(finished.code, 1 | 2) && finished.stderr.contains(message), "{line}: {finished:?}");
        assert_eq!(self.listing(), before, "{line}");
    }

    /// Runs a build of [`MAIN`], and gives how many times `scale` ran on the device.
    #[track_caller]
    fn offloads_of(&self, program: impl AsRef<Path>) -> u64 {
        assert_eq!(self.program(program).succeed().stdout, PRINTED);
        self.take_stats().offloaded("scale")
    }
}
