//! NVIDIA's compiler, which the tests use as an independent source of PTX and of the driver's declarations.

use std::path::PathBuf;
use std::process::Command;

/// Runs nvcc in the package's folder, and returns what it printed.
pub fn run(arguments: &[&str]) -> String {
    let nvcc = std::env::var_os("POLYGPU_CUDA_BIN").map_or("nvcc".into(), |folder| PathBuf::from(folder).join("nvcc"));
    let output = Command::new(&nvcc).args(arguments).output().unwrap_or_else(|error| {
        panic!("cannot run {}: {error}. Put nvcc on PATH, or set POLYGPU_CUDA_BIN to its folder", nvcc.display())
    });
    assert!(output.status.success(), "nvcc failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("nvcc prints ASCII")
}
