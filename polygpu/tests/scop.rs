//! Each file in `tests/scop` ends with its `--emit=scop` text, and with the remarks on the loops that have no model.

#[allow(dead_code, reason = "the other tests use the rest")]
mod support;

use polygpu_ir::filetest;
use support::{Finish, Folder, repository};

#[test]
fn models_are_as_expected() {
    let folder = Folder::new();
    filetest::run(repository("tests/scop"), |input, name| {
        std::fs::write(folder.path(name), input).unwrap();
        let finished = folder.polygpu(&format!("compile --emit=scop -Rpass-missed=scop|offload {name}")).succeed();
        finished.stdout + &finished.stderr
    });
}
