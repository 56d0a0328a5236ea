//! What only kernels have, the quality of the printed code, and what the printer refuses.

use polygpu_arch::Arch;
use polygpu_codegen::{device, ptx};
use polygpu_ir::{filetest, parse};
use polygpu_sim::{Argument, Device, Shape};

use crate::support::{assembled_ptx, module};

#[test]
fn printed_form() {
    filetest::run("tests/backends/ptx_files", |input, name| assembled_ptx(&parse(input, name).unwrap()));
}

/// Runs `@k`, whose first parameter points to `count` numbers, and gives those.
fn launch(items: &str, shape: Shape, arguments: &[Argument], count: usize) -> Vec<i32> {
    let mut device = Device::new();
    let loaded = device.load(&assembled_ptx(&module("kernel", items))).unwrap();
    let (kernel, output) = (device.kernel(loaded, "k").unwrap(), device.allocate(count * 4).unwrap());
    device.launch(kernel, shape, &[&[output.into()], arguments].concat()).unwrap_or_else(|error| panic!("{error}"));
    device.download(output, count).unwrap()
}

#[test]
fn grid_registers() {
    let registers = ["thread_index", "block_index", "block_count"];
    let read = |(position, (register, axis))| {
        format!("%v{position} = {register} {axis}\n%p{position} = index %out, {position}, 4\n")
    };
    let all = registers.into_iter().flat_map(|register| ["x", "y", "z"].map(|axis| (register, axis)));
    let reads: String = all.enumerate().map(read).collect();
    let stores: String = (0..9).map(|position| format!("store %p{position}, %v{position}\n")).collect();
    let kernel = format!(
        "kernel [2, 3, 4] func @k(%out: ptr.global) {{
          {reads}
          %0 = add %v0, %v1
          %1 = add %v2, %v3
          %2 = add %v4, %v5
          %3 = add %0, %1
          %sum = add %2, %3
          %is_last = eq %sum, 21
          if %is_last {{ {stores} }}
        }}"
    );
    assert_eq!(launch(&kernel, Shape::new([5, 6, 7], [2, 3, 4]), &[], 9), [1, 2, 3, 4, 5, 6, 5, 6, 7]);
}

/// `ptxas` fuses those that name none, which the simulator cannot show.
#[test]
fn products_and_sums_name_their_rounding() {
    for ty in ["f32", "f64"] {
        let kernel = format!(
            "kernel [1, 1, 1] func @k(%out: ptr.global, %a: {ty}, %b: {ty}) {{
              %product = fmul %a, %b
              %sum = fadd %product, %a
              %difference = fsub %sum, %product
              store %out, %difference
            }}"
        );
        let text = assembled_ptx(&module("kernel", &kernel));
        assert!(["mul", "add", "sub"].iter().all(|name| text.contains(&format!("{name}.rn.{ty} "))), "{text}");
    }
}

#[test]
fn narrow_parameters_and_stores() {
    let kernel =
        "kernel [1, 1, 1] func @k(%out: ptr.global, %flag: bool, %unused: f64, %byte: i8, %half: i16, %x: f32) {
          %0 = zext %flag to i8
          %1 = field %out, 1
          %2 = field %out, 2
          %3 = field %out, 4
          store %out, %0
          store %1, %byte
          store %2, %half
          store %3, %x
          %4 = load i8, %1
          %5 = sext %4 to i32
          %6 = field %out, 8
          store %6, %5
          %7 = field %out, 12
          %8 = field %out, 14
          store %7, i16 -2
          store %8, i16 3
        }";
    let arguments = [1u8.into(), 0f64.into(), (-2i8).into(), 0x1234i16.into(), 1f32.into()];
    assert_eq!(launch(kernel, Shape::linear(1, 1), &arguments, 4), [0x1234_fe01, 0x3f80_0000, -2, 0x3_fffe]);
}

#[test]
fn shared_and_local_memory() {
    let items = "
        func @read(%anywhere: ptr) -> i32 {
          %value = load i32, %anywhere
          return %value
        }
        kernel [64, 1, 1] func @k(%out: ptr.global) {
          %flag = alloca 1 align 1 -> ptr.shared
          %tile = alloca 256 align 16 -> ptr.shared
          %own = alloca 16 align 8 -> ptr.local
          %thread = thread_index x
          %slot = index %tile, %thread, 4
          store %slot, %thread
          barrier
          %last = index %tile, 63, 4
          %wide = zext %thread to i64
          %mirror = index %last, %wide, -4
          store %own, %mirror
          %reloaded = load ptr.shared, %own
          %generic = bitcast %reloaded to ptr
          %narrowed = bitcast %generic to ptr.shared
          %direct = load i32, %narrowed
          %spare = field %own, 8
          store %spare, %direct
          %private = bitcast %spare to ptr
          %0 = call @read(%generic)
          %1 = call @read(%private)
          %sum = add %0, %1
          %global = index %out, %thread, 4
          %result = bitcast %global to ptr
          store %result, %sum
        }";
    assert_eq!(device::shared_bytes(&module("kernel", items).functions[1]), 272);
    assert_eq!(launch(items, Shape::linear(1, 64), &[], 64), (0..64).rev().map(|n| 2 * n).collect::<Vec<_>>());
}

#[test]
fn refusals() {
    let refusal = |level, items: &str| ptx::print(&module(level, items), Arch::DEFAULT).unwrap_err().to_string();
    let many = (0..513).map(|number| format!("%{number}: i8")).collect::<Vec<_>>().join(", ");
    assert_eq!(refusal("source", ""), "0:0: a source-level module cannot become PTX");
    for (items, expected) in [
        ("func @f(%x: f32) { exp %x }", "2:20: `exp` has not been lowered for the device"),
        ("import func @g()\nfunc @f() { call @g() }", "3:13: `g` has no definition for the device"),
        ("kernel [1, 1, 1] func @a.b() {}", "2:1: `a.b` cannot be the name of a kernel"),
        ("kernel [64, 32, 1] func @k() {}", "2:1: `k` needs 2048 threads in a block, and sm_70 allows 1024"),
        (&format!("kernel [1, 1, 1] func @k({many}) {{}}"), "2:1: `k` needs 513 parameters, and sm_70 allows 512"),
        (
            "func @f() { alloca 50000 align 4 -> ptr.shared }",
            "2:1: `f` needs 50000 bytes of shared memory, and sm_70 allows 49152",
        ),
    ] {
        assert_eq!(refusal("kernel", items), expected);
    }
}
