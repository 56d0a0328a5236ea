//! Calls on slices: results, policies, and the checks of arguments.

use polygpu::ir::{Binary, Function, Type};
use polygpu::{
    CallError, Decline, Device, DeviceError, DeviceKind, Error, ParameterKind, Policy, Program, Scalar, args,
};

use crate::{SAXPY, device, host, jit, program, ramp};

#[test]
fn the_policy_says_where_a_loop_runs() {
    let cases = [
        (device(), 1, None),
        (device().with_policy(Policy::Auto), 0, Some(Decline::TooSmall)),
        (device().with_policy(Policy::Never), 0, Some(Decline::Disabled)),
        (host(), 0, None),
    ];
    for (device, offloaded, reason) in cases {
        let (x, mut y) = (ramp(100), vec![1.0f32; 101]);
        let run = jit(SAXPY, device).call("saxpy", args![x.len(), 2.0f32, &x, &mut y]).unwrap();
        assert_eq!((run.activity.offloaded, run.activity.last_decline), (offloaded, reason));
        assert_eq!([run.activity.bytes_to_device, run.activity.bytes_to_host], [800 * offloaded, 400 * offloaded]);
        assert!(y.into_iter().eq(x.iter().map(|x| 2.0 * x + 1.0).chain([1.0])));
    }
}

#[test]
fn arguments_are_checked() {
    let saxpy = jit(SAXPY, device());
    let parameters = saxpy.parameters("saxpy").unwrap();
    let described: Vec<String> = parameters.iter().map(|it| format!("{}: {}", it.name, it.kind)).collect();
    assert_eq!(described, ["n: i64", "a: f32", "x: &[f32]", "y: &mut [f32]"]);
    assert_eq!(parameters[3].kind, ParameterKind::Array { element: Some(Type::F32), is_written: true });

    let (x, mut y, mut wide) = ([0f32; 4], [0f32; 4], [0f64; 4]);
    let errors = [
        saxpy.call("daxpy", args![]),
        saxpy.call("saxpy", args![4i64, 1f32, &x]),
        saxpy.call("saxpy", args![4i32, 1f32, &x, &mut y]),
        saxpy.call("saxpy", args![4i64, 1f32, &x, &y]),
        saxpy.call("saxpy", args![4i64, 1f32, &x, &mut wide]),
        saxpy.call("saxpy", args![4i64, 1f32, 0i64, &mut y]),
    ];
    let text = |outcome| match outcome {
        Err(Error::Call(error)) => CallError::to_string(&error),
        other => panic!("{other:?}"),
    };
    let expected = [
        "the module exports no function `daxpy`",
        "the function takes 4 arguments, not 3",
        "the parameter `n` takes `i64`, not `i32`",
        "the parameter `y` takes `&mut [f32]`, not `&[f32]`",
        "the parameter `y` takes `&mut [f32]`, not `&mut [f64]`",
        "the parameter `x` takes `&[f32]`, not `i64`",
    ];
    assert_eq!(errors.map(text), expected);
}

#[test]
fn results_helpers_data_and_invariant_loads() {
    let text = "
data @weights = i32 [1, 10, 100]
func @at(%array: ptr, %i: i32) -> ptr {
  %element = index %array, %i, 4
  return %element
}
export func @weigh(%length: ptr, %a: ptr, %flag: bool, %small: i8) -> i32, bool, i8 {
  %n = load i32, %length
  %count = for %i = 0 to %n {
    %k = urem %i, 3
    %weight_at = call @at(@weights, %k)
    %weight = load i32, %weight_at
    %element = call @at(%a, %i)
    %old = load i32, %element
    %scale = load i32, %length
    %new = mul %old, %weight
    %sum = add %new, %scale
    store %element, %sum
  }
  %other = xor %flag, true
  return %count, %other, %small
}";
    for device in [device(), host()] {
        let mut a = [2i32; 7];
        let run = jit(text, device).call("weigh", args![&[7i32], &mut a, false, -3i8]).unwrap();
        assert_eq!(run.ran_on_device(), device != host());
        assert_eq!(run.results, [Scalar::I32(7), Scalar::Bool(true), Scalar::I8(-3)]);
        assert_eq!(a, [9, 27, 207, 9, 27, 207, 9]);
    }
}

#[test]
fn threads_compile_and_call_at_once() {
    let shared = &jit(SAXPY, device());
    std::thread::scope(|scope| {
        for number in 1..=4i32 {
            scope.spawn(move || {
                let fill = Function::export("fill", [("n", Type::I32), ("a", Type::PTR)], |builder, [n, a]| {
                    builder.count("i", n, |builder, i| {
                        let value = builder.binary_int(Binary::Mul, i, number.into());
                        builder.set(a, i, value);
                    });
                });
                let (own, mut a) = (Program::new(fill.into()).unwrap().jit(device()).unwrap(), [0; 50]);
                assert_eq!(own.call("fill", args![50, &mut a]).unwrap().activity.launches, 1);
                assert!(a.into_iter().eq((0..50).map(|i| i * number)));
                let mut y = [0f32; 3];
                assert!(shared.call("saxpy", args![3i64, number as f32, &[1f32; 3], &mut y]).unwrap().ran_on_device());
                assert_eq!(y, [number as f32; 3]);
            });
        }
    });
}

#[test]
fn a_missing_gpu_is_an_error_or_the_host() {
    match Device::open(DeviceKind::Gpu) {
        Ok(gpu) => assert_eq!(Device::open(DeviceKind::Auto), Ok(gpu)),
        Err(error) => {
            assert!(matches!(error, DeviceError::Missing(_)), "{error}");
            assert_eq!(Device::open(DeviceKind::Auto), Ok(host()));
        }
    }
    assert!(program(SAXPY).jit(host()).unwrap().messages().remarks.is_empty());
}
