//! Compiles the test kernels with NVIDIA's compiler.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The PTX of a file in `kernels/`.
pub fn compile(file: &str, flag: &str) -> String {
    let nvcc = std::env::var_os("POLYGPU_CUDA_BIN").map_or("nvcc".into(), |folder| PathBuf::from(folder).join("nvcc"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/simulator/kernels").join(file);
    let output = Command::new(&nvcc).args(["-ptx", "-arch=sm_90", flag, "-o", "-"]).arg(source).output();
    let output = output.unwrap_or_else(|error| {
        panic!("cannot run {}: {error}. Put nvcc on PATH, or set POLYGPU_CUDA_BIN to its folder", nvcc.display())
    });
    assert!(output.status.success(), "nvcc failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("PTX is ASCII")
}
