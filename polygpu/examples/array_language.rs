//! A small language of expressions on arrays. Each formula becomes one kernel, and its arrays stay on the device.
//!
//! `cargo run --example array_language` uses a GPU if there is one, and else the simulator.

use std::ops::{Add, Div, Mul, Sub};

use polygpu::ir::{Binary, Builder, Function, Math, Type, Value};
use polygpu::{Argument, Buffer, Device, DeviceKind, Error, Executable, Program, Run};

/// One value for each index `i`.
#[derive(Clone)]
enum Expr {
    Number(f32),
    /// `inputs[number][i + shift]`
    Input {
        number: usize,
        shift: i64,
    },
    Apply(Math, Box<Expr>),
    Combine(Binary, Box<[Expr; 2]>),
}

fn input(number: usize) -> Expr {
    shifted(number, 0)
}

fn shifted(number: usize, shift: i64) -> Expr {
    Expr::Input { number, shift }
}

fn sqrt(operand: Expr) -> Expr {
    Expr::Apply(Math::Sqrt, operand.into())
}

macro_rules! operators {
    ($($name:ident $method:ident $operation:ident),*) => {$(
        impl $name for Expr {
            type Output = Expr;

            fn $method(self, right: Expr) -> Expr {
                Expr::Combine(Binary::$operation, [self, right].into())
            }
        }
    )*};
}

operators!(Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv);

impl Expr {
    fn build(&self, builder: &mut Builder, inputs: &[Value], i: Value) -> Value {
        match self {
            Expr::Number(number) => builder.float(Type::F32, f64::from(*number)),
            Expr::Input { number, shift } => {
                let index = builder.binary_int(Binary::Add, i, *shift);
                builder.get(Type::F32, inputs[*number], index)
            }
            Expr::Apply(function, operand) => {
                let operand = operand.build(builder, inputs, i);
                builder.math(*function, &[operand])
            }
            Expr::Combine(operation, operands) => {
                let [left, right] = operands.each_ref().map(|operand| operand.build(builder, inputs, i));
                builder.binary(*operation, left, right)
            }
        }
    }
}

/// `output[i] = expr` for each index of the output.
struct Formula(Executable);

impl Formula {
    fn compile(device: Device, inputs: &[&str], expr: Expr) -> Result<Formula, Error> {
        let mut params = vec![("n", Type::I64), ("output", Type::PTR)];
        params.extend(inputs.iter().map(|&name| (name, Type::PTR)));
        let function = Function::export_list("formula", &params, |builder, params| {
            builder.count("i", params[0], |builder, i| {
                let value = expr.build(builder, &params[2..], i);
                builder.set(params[1], i, value);
            });
        });
        Program::new(function.into())?.jit(device).map(Formula)
    }

    fn apply(&self, output: &mut Buffer<f32>, inputs: &[&Buffer<f32>]) -> Result<Run, Error> {
        let first = polygpu::args![output.len(), output];
        self.0.call("formula", first.into_iter().chain(inputs.iter().map(|&input| Argument::from(input))))
    }
}

pub fn main() -> Result<(), Error> {
    let device = Device::open(DeviceKind::Gpu).or_else(|_| Device::open(DeviceKind::Simulator))?;
    let norm = Formula::compile(device, &["x", "y"], sqrt(input(0) * input(0) + input(1) * input(1)))?;
    let slope = Formula::compile(device, &["f"], (shifted(0, 2) - input(0)) / Expr::Number(2.0))?;

    let line = |step: f32| Buffer::from_slice(device, &(0..1000).map(|i| i as f32 * step).collect::<Vec<_>>());
    let (x, y) = (line(3.0)?, line(0.0)?);
    let (mut lengths, mut slopes) = (Buffer::zeroed(device, 1000)?, Buffer::zeroed(device, 998)?);
    for run in [norm.apply(&mut lengths, &[&x, &y])?, slope.apply(&mut slopes, &[&lengths])?] {
        println!("on {}: {:?}", device.name(), run.activity);
        assert!(run.ran_on_device());
        assert_eq!(run.activity.bytes_to_device + run.activity.bytes_to_host, 0, "the arrays stay where they are");
    }
    assert_eq!(slopes.to_vec()?, [3.0; 998]);

    // The last two elements would need more of `x` than there is.
    let error = slope.apply(&mut lengths, &[&x]).expect_err("lengths are checked");
    println!("{error}");
    Ok(())
}
