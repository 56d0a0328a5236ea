//! How long it takes from the builder to code that can be called. Run it with `cargo bench --bench latency`.

use std::time::Duration;

use polygpu::ir::{Binary, Builder, Flags, Function, Type, Value};
use polygpu::{Device, DeviceKind, Error, Policy, Program, args};

const REPEATS: usize = 21;

/// `y[i] += x[i] * x[i]`
fn element_wise(builder: &mut Builder, [n, x, y]: [Value; 3], ty: Type) {
    builder.count("i", n, |builder, i| {
        let [factor, old] = [x, y].map(|array| builder.get(ty, array, i));
        let new = multiply_add(builder, factor, factor, old);
        builder.set(y, i, new);
    });
}

/// `y[i][j] = sum of x[i][k] * x[k][j]`
fn product(builder: &mut Builder, [n, x, y]: [Value; 3], ty: Type) {
    let at = |builder: &mut Builder, row, column| {
        let start = builder.binary(Binary::Mul, row, n);
        builder.binary(Binary::Add, start, column)
    };
    builder.count("i", n, |builder, i| {
        builder.count("j", n, |builder, j| {
            let zero = builder.float(ty, 0.0);
            let [sum] = builder.count_with("k", n, [zero], |builder, k, [sum]| {
                let [left, right] = [(i, k), (k, j)].map(|(row, column)| {
                    let index = at(builder, row, column);
                    builder.get(ty, x, index)
                });
                [multiply_add(builder, left, right, sum)]
            });
            let index = at(builder, i, j);
            builder.set(y, index, sum);
        });
    });
}

fn multiply_add(builder: &mut Builder, left: Value, right: Value, addend: Value) -> Value {
    let term = builder.binary(Binary::FMul, left, right);
    let sum = builder.binary(Binary::FAdd, addend, term);
    builder.flagged(term, Flags::MAY_FUSE);
    builder.flagged(sum, Flags::MAY_FUSE)
}

/// Of all threads, in the program and in the system.
fn processor_time() -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is a place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

fn main() -> Result<(), Error> {
    let device = Device::open(DeviceKind::Simulator)?.with_policy(Policy::Always);
    println!("| Kernel | First | Median of {REPEATS} | What the compiler made |\n|---|---|---|---|");
    for (name, body, ty) in [
        ("element-wise", element_wise as fn(&mut Builder, [Value; 3], Type), Type::F32),
        ("product", product, Type::F32),
        ("product", product, Type::F64),
    ] {
        let compile = || {
            let (start, params) = (processor_time(), [("n", Type::I64), ("x", Type::PTR), ("y", Type::PTR)]);
            let function = Function::export("f", params, |builder, params| body(builder, params, ty));
            Program::new(function.into())?.jit(device).map(|executable| (processor_time() - start, executable))
        };
        let (first, executable) = compile()?;
        let mut times = (0..REPEATS).map(|_| compile().map(|(time, _)| time)).collect::<Result<Vec<_>, _>>()?;
        times.sort();
        let run = match ty {
            Type::F32 => executable.call("f", args![4i64, &[1f32; 16], &mut [0f32; 16]]),
            _ => executable.call("f", args![4i64, &[1f64; 16], &mut [0f64; 16]]),
        };
        assert!(run?.ran_on_device());
        let remarks =
            executable.messages().remarks.iter().filter(|remark| ["offload", "tensor-cores"].contains(&remark.pass));
        let made: Vec<&str> = remarks.map(|remark| &*remark.message).collect();
        println!("| {name}, `{ty}` | {first:.1?} | {:.1?} | {} |", times[REPEATS / 2], made.join("; "));
    }
    Ok(())
}
