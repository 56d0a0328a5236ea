//! Makes code objects of hand-written LLVM IR.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Writes `object`, and the IR beside it. Only with `keeps_ir` can the stand-in run it.
pub fn build(ir: &str, gpu: &str, keeps_ir: bool, object: &Path) {
    let escaped: String = ir.bytes().map(|byte| format!("\\5C{byte:03o}")).collect();
    let section = format!("module asm \".section {}\\0A.ascii \\22{escaped}\\22\"\n", polygpu_abi::IR_SECTION);
    let source = object.with_extension("ll");
    fs::write(&source, [ir, if keeps_ir { &section } else { "" }].concat()).unwrap();
    let mut clang = Command::new(env::var("POLYGPU_CLANG").unwrap_or("clang-19".into()));
    clang
        .args(["-O1", "--target=amdgcn-amd-amdhsa", "-nogpulib", &format!("-mcpu={gpu}"), "-o"])
        .args([object, &source]);
    assert!(clang.status().unwrap().success(), "{clang:?}");
}
