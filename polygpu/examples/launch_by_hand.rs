//! Launches a kernel that is written in PTX, and hands its buffer to a compiled loop.
//!
//! `cargo run --example launch_by_hand` uses an NVIDIA GPU if there is one, and else the simulator.

use polygpu::{Buffer, Device, DeviceKind, Error, Grid, Kernel, Program, args};

/// `if (i < n) out[i] = first + i`
const IOTA: &str = "
.version 6.0
.target sm_70
.address_size 64

.visible .entry iota(.param .u64 out, .param .u32 n, .param .u32 first)
{
    .reg .pred %is_past;
    .reg .b32 %block, %size, %thread, %i, %n, %value;
    .reg .b64 %address, %offset;

    mov.u32 %block, %ctaid.x;
    mov.u32 %size, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %i, %block, %size, %thread;
    ld.param.u32 %n, [n];
    setp.ge.u32 %is_past, %i, %n;
    @%is_past ret;

    ld.param.u32 %value, [first];
    add.u32 %value, %value, %i;
    ld.param.u64 %address, [out];
    cvta.to.global.u64 %address, %address;
    mul.wide.u32 %offset, %i, 4;
    add.u64 %address, %address, %offset;
    st.global.u32 [%address], %value;
    ret;
}
";

const SQUARE: &str = "
version 1

export func @square(%n: i32, %a: ptr) {
  for %i = 0 to %n {
    %element = index %a, %i, 4
    %value = load i32, %element
    %square = mul %value, %value
    store %element, %square
  }
}
";

pub fn main() -> Result<(), Error> {
    let device = Device::open(DeviceKind::Cuda).or_else(|_| Device::open(DeviceKind::Simulator))?;
    let count = 1000u32;
    let mut numbers = Buffer::<u32>::zeroed(device, count as usize)?;

    let iota = Kernel::load(device, IOTA, "iota")?;
    // SAFETY: these are the kernel's parameters, and it writes the first `count` elements only.
    unsafe { iota.launch(Grid::covering(count, 128), args![&mut numbers, count, 1u32]) }?;

    let run = Program::parse(SQUARE)?.jit(device)?.call("square", args![count, &mut numbers])?;
    assert!(run.ran_on_device());

    let squares = numbers.to_vec()?;
    assert!(squares.iter().copied().eq((1..=count).map(|number| number * number)));
    println!("on {}: {:?} ... {}", device.name(), &squares[..5], squares[999]);
    Ok(())
}
