//! Links a C program against the shared library and runs it.

#[path = "../../tests/simulator/nvcc.rs"]
mod nvcc;

use std::process::Command;

#[test]
fn a_client_of_the_real_header_runs() {
    let this_test = std::env::current_exe().unwrap();
    let library = this_test.with_file_name("libcuda.so");
    let client = concat!(env!("CARGO_TARGET_TMPDIR"), "/libcuda-client");
    nvcc::run(&[
        "-arch=sm_90",
        "-cudart=none",
        "-cudadevrt=none",
        "--no-device-link",
        "tests/client.c",
        library.to_str().unwrap(),
        "-o",
        client,
    ]);
    let output = Command::new(client).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    assert_eq!(
        errors.matches("polygpu simulator: out-of-bounds access in kernel `scale` at PTX line 8").count(),
        1,
        "{errors}"
    );
}
