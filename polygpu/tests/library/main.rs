//! The Rust API, as a tool builder uses it.

#[path = "../../examples/array_language.rs"]
mod array_language;
mod buffers;
mod calls;
mod dropping;
#[path = "../../examples/launch_by_hand.rs"]
mod launch_by_hand;
mod outputs;
mod safety;
mod schedules;
#[allow(dead_code, reason = "each test program uses a part of it")]
#[path = "../support/mod.rs"]
mod support;

use polygpu::{Device, DeviceKind, Executable, Policy, Program};

/// The GPU that `POLYGPU_DEVICE` names, else the simulator. It takes every loop that it can.
fn device() -> Device {
    let kind = match std::env::var("POLYGPU_DEVICE").as_deref() {
        Ok("cuda") => DeviceKind::Cuda,
        Ok("hip") => DeviceKind::Hip,
        _ => DeviceKind::Simulator,
    };
    Device::open(kind).unwrap().with_policy(Policy::Always)
}

fn host() -> Device {
    Device::open(DeviceKind::Host).unwrap()
}

/// Halves each element until all are below 10, and counts the rounds.
const HALVE: &str = "
export func @halve(%n: i64, %a: ptr) -> i32 {
  %rounds = loop ^all with (%round = i32 1) -> i32 {
    _, %greatest = for %i = 0 to %n with (%most = i32 0) {
      %element = index %a, %i, 4
      %old = load i32, %element
      %new = ashr %old, 1
      store %element, %new
      %more = smax %most, %new
      yield %more
    }
    %is_done = slt %greatest, 10
    if %is_done { break ^all %round }
    %next = add %round, 1
    yield %next
  }
  return %rounds
}";

/// The items of a `.loop` file, whose lines count from 1.
#[track_caller]
fn program(items: &str) -> Program {
    Program::parse(&format!("version 1{items}")).unwrap()
}

#[track_caller]
fn jit(items: &str, device: Device) -> Executable {
    program(items).jit(device).unwrap()
}

fn ramp(length: usize) -> Vec<f32> {
    (0..length).map(|index| (index * 7 % 23) as f32).collect()
}

const SAXPY: &str = "
export func @saxpy(%n: i64, %a: f32, %x: ptr, %y: ptr) {
  for %i = 0 to %n {
    %xp = index %x, %i, 4
    %yp = index %y, %i, 4
    %xi = load f32, %xp
    %yi = load f32, %yp
    %product = fmul %a, %xi
    %sum = fadd %product, %yi
    store %yp, %sum
  }
}";

/// `a[i][j] = (a[i - 1][j] + a[i][j - 1]) / 2`
const SWEEP: &str = "
export func @sweep(%n: i64, %a: ptr) {
  %row = mul %n, 4
  for %i = 1 to %n {
    %line = index %a, %i, %row
    %previous = sub %i, 1
    %line_above = index %a, %previous, %row
    for %j = 1 to %n {
      %here = index %line, %j, 4
      %above = index %line_above, %j, 4
      %left = field %here, -4
      %one = load f32, %above
      %other = load f32, %left
      %sum = fadd %one, %other
      %mean = fmul %sum, 0.5
      store %here, %mean
    }
  }
}";

#[test]
fn the_examples_run() {
    array_language::main().unwrap();
    launch_by_hand::main().unwrap();
}
