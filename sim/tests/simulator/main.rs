//! Tests through the safe interface, where each test has a device of its own.

mod counting;
mod cuda;
mod faults;
mod instructions;
mod loading;
mod nvcc;

use polygpu_sim::{Counters, Device, Error, Shape};

/// The size of the two buffers of a snippet.
const WORDS: usize = 1024;

/// A module whose kernel has `body` as its line 2. `%data` points to zeros, `%fresh` to uninitialised memory, and
/// `%own` to the word of `%data` that has the number of the thread, `%t`.
fn snippet(declarations: &str, body: &str) -> String {
    format!(
        ".version 7.8 .target sm_90 .address_size 64 {declarations} \
         .entry test(.param .u64 data, .param .u64 fresh) {{ \
         .reg .b64 %data, %fresh, %own, %d<9>; .reg .b32 %t, %r<9>; .reg .b16 %h<9>; .reg .pred %p<9>; \
         .shared .align 16 .b8 tile[4096]; \
         ld.param.u64 %data, [data]; ld.param.u64 %fresh, [fresh]; \
         mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %data;\n\
         {body} }}"
    )
}

/// Runs a snippet, and returns the words of `%data`.
fn run_on(device: &mut Device, ptx: &str, shape: Shape) -> Result<(Vec<u32>, Counters), Error> {
    let kernel = device.load(ptx).and_then(|module| device.kernel(module, "test"))?;
    let (data, fresh) = (device.upload(&[0u32; WORDS])?, device.allocate(4 * WORDS)?);
    let counters = device.launch(kernel, shape, &[data.into(), fresh.into()])?;
    Ok((device.download(data, WORDS)?, counters))
}

fn run(blocks: u32, threads: u32, body: &str) -> Result<(Vec<u32>, Counters), Error> {
    run_on(&mut Device::new(), &snippet("", body), Shape::linear(blocks, threads))
}

/// A repeatable stream of well-mixed bits.
fn random_bits() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(1u64), |state| Some(state.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1)))
        .map(|state| state ^ state >> 29)
        .skip(1)
}

/// The PTX of a file in `kernels/`.
fn compile(file: &str, flag: &str) -> String {
    nvcc::run(&["-ptx", "-arch=sm_90", flag, "-o", "-", &format!("tests/simulator/kernels/{file}")])
}
