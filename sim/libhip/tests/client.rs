//! A C program that is written against HIP's real header launches hand-written kernels, right ones and wrong ones.

#[path = "support/code_object.rs"]
mod code_object;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// Has the client, and a code object for each width.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libhip-client");
    fs::create_dir_all(&folder).unwrap();
    let (library, mut gcc) = (env::current_exe().unwrap().with_file_name("libhip_stand_in.so"), Command::new("gcc"));
    let headers = format!("-I{}/include", env::var("ROCM_PATH").unwrap_or("/opt/rocm".into()));
    assert!(
        gcc.args([&headers, "tests/client.c", "-o"]).args([folder.join("client"), library]).status().unwrap().success()
    );
    for (gpu, keeps_ir, name) in [("gfx942", true, "gfx942"), ("gfx1100", true, "gfx1100"), ("gfx942", false, "bare")] {
        code_object::build(include_str!("kernels.ll"), gpu, keeps_ir, &folder.join(name));
    }
    folder
});

/// What the client and the stand-in print.
fn client(gpu: &str, arguments: &str, failure: &str) -> String {
    let mut command = Command::new(FOLDER.join("client"));
    command
        .args(arguments.split(' '))
        .current_dir(&*FOLDER)
        .env("POLYGPU_HIP_GPUS", gpu)
        .env("POLYGPU_HIP_FAIL", failure);
    let output = command.env("POLYGPU_HIP_CACHE", FOLDER.join("cache")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[track_caller]
fn expect_words(gpu: &str, kernel: &str, word: impl Fn(usize) -> usize) {
    let expected: String = (0..128).map(|index| format!("{} ", word(index))).collect();
    assert_eq!(client(gpu, &format!("{gpu} {kernel} 1 128 16"), ""), expected);
}

#[track_caller]
fn expect_error(arguments: &str, error: &str, reason: &str) {
    let printed = client("gfx942", arguments, "");
    assert!(printed.starts_with(&format!("{error}\n")) && printed.contains(reason), "{arguments}: {printed}");
}

#[test]
fn a_wavefront_has_the_width_of_its_gpu() {
    for (gpu, lanes) in [("gfx942", 64), ("gfx1100", 32)] {
        expect_words(gpu, "next_lane", |item| item / lanes * lanes + (item + 1) % lanes);
    }
}

#[test]
fn wavefronts_meet_at_any_barrier_but_lanes_do_not() {
    expect_words("gfx942", "reversed", |item| 127 - item);
    expect_words("gfx1100", "split_at_32", |_| 1);
    expect_error("gfx942 split_at_32 1 128 16", "hipErrorLaunchFailure", "divergent barrier in kernel `split_at_32`");
}

#[test]
fn a_lane_cannot_wait_for_another_of_its_wavefront() {
    expect_words("gfx942", "unlock_inside_loop", |index| if index == 1 { 128 } else { 0 });
    expect_error("gfx942 unlock_after_loop 1 64 16", "hipErrorLaunchFailure", "deadlock");
}

#[test]
fn accesses_are_checked() {
    expect_error("gfx942 without_barrier 1 128 16", "hipErrorLaunchFailure", "uninitialised read");
    expect_error("gfx942 next_lane 1 256 16", "hipErrorIllegalAddress", "offset 512");
    expect_error("gfx942 to_host 1 1 16", "hipErrorIllegalAddress", "which is in no allocation");
    expect_error("gfx942 unset_local 1 1 16", "hipErrorLaunchFailure", "at line 132 of its LLVM IR");
}

#[test]
fn a_launch_must_agree_with_the_metadata() {
    expect_error("gfx942 reversed 1 64 16", "hipErrorInvalidValue", "requires a workgroup of [128, 1, 1]");
    expect_error("gfx942 next_lane 1 512 16", "hipErrorLaunchFailure", "more than 256 threads");
    expect_error("gfx942 reversed 1 128 8", "hipErrorInvalidValue", "takes 16 bytes of arguments, not 8");
    expect_error("gfx942 reversed 33554432 128 16", "hipErrorInvalidConfiguration", "too many");
    expect_error("gfx942 reversed 0 128 16", "hipErrorInvalidConfiguration", "none");
    expect_error("gfx942 barrier 1 1 16", "hipErrorNotFound", "no kernel `barrier`");
}

#[test]
fn only_a_code_object_for_the_gpu_with_its_ir_is_loaded() {
    expect_error("gfx1100 reversed 1 128 16", "hipErrorNoBinaryForGpu", "the code is for gfx1100");
    expect_error("bare reversed 1 128 16", "hipErrorInvalidImage", "POLYGPU_AMDGCN_KEEP_IR");
    expect_error("bare.ll reversed 1 128 16", "hipErrorInvalidImage", "not an aligned ELF file");
}

#[test]
fn a_chosen_call_fails() {
    let printed = client("gfx942", "gfx942 reversed 1 128 16", "3:2");
    assert_eq!(printed, "hipErrorOutOfMemory\nstand-in: hipMalloc: call 3 fails as asked\n");
}
