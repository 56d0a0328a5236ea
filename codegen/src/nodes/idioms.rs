//! Short runs of IR that kernels and host code have in common.

use polygpu_ir::{Binary, Builder, Compare, GridRegister, Op, Type, Value};

/// The quotient and the remainder of a number that is not negative.
pub fn divide(builder: &mut Builder, value: Value, divisor: u32) -> [Value; 2] {
    [Binary::UDiv, Binary::URem].map(|op| builder.binary_int(op, value, divisor.into()))
}

pub fn multiply_add(builder: &mut Builder, value: Value, factor: i64, addend: Value) -> Value {
    let product = builder.binary_int(Binary::Mul, value, factor);
    builder.binary(Binary::Add, product, addend)
}

/// `value / divisor % modulus`, of a number that is not negative.
pub fn digit(builder: &mut Builder, value: Value, divisor: u32, modulus: u32) -> Value {
    let quotient = builder.binary_int(Binary::UDiv, value, divisor.into());
    builder.binary_int(Binary::URem, quotient, modulus.into())
}

/// An operation that the source may never reach, so it must not trap. Where the source does, it gives the same result.
pub fn speculate(builder: &mut Builder, op: &Op, args: &[Value], ty: Type) -> Value {
    match *op {
        Op::Binary(op @ (Binary::SDiv | Binary::SRem | Binary::UDiv | Binary::URem)) => {
            divide_without_trap(builder, op, args[0], args[1])
        }
        _ => builder.value(op.clone(), args, ty),
    }
}

fn divide_without_trap(builder: &mut Builder, op: Binary, dividend: Value, divisor: Value) -> Value {
    let (zero, one) = (builder.int(builder.ty(divisor), 0), builder.int(builder.ty(divisor), 1));
    let is_zero = builder.compare(Compare::Eq, divisor, zero);
    let (mut dividend, mut divisor) = (dividend, builder.select(is_zero, one, divisor));
    if matches!(op, Binary::SDiv | Binary::SRem) {
        let (is_minus_one, negated) =
            (builder.compare_int(Compare::Eq, divisor, -1), builder.binary(Binary::Sub, zero, dividend));
        (dividend, divisor) =
            (builder.select(is_minus_one, negated, dividend), builder.select(is_minus_one, one, divisor));
    }
    builder.binary(op, dividend, divisor)
}

pub fn zeros(builder: &mut Builder, types: &[Type]) -> Vec<Value> {
    types.iter().map(|&ty| builder.int(ty, 0)).collect()
}

pub fn grid(builder: &mut Builder, register: GridRegister, axis: usize, ty: Type) -> Value {
    let value = builder.value(Op::Grid(register, axis as u8), &[], Type::I32);
    builder.resize(value, ty, false)
}

pub fn barrier(builder: &mut Builder) {
    builder.inst(Op::Barrier, &[], &[]);
}

/// Leaves the region to the original code if `condition` holds.
pub fn give_up_if(builder: &mut Builder, condition: Value) {
    builder.if_then(condition, |builder| builder.set_status());
}

/// `if (condition) body(true) else body(false)`
pub fn both_ways(builder: &mut Builder, condition: Value, mut body: impl FnMut(&mut Builder, bool)) {
    let choice = builder.inst(Op::If, &[condition], &[]);
    for holds in [true, false] {
        builder.nested(choice, &[], |builder, _| {
            body(builder, holds);
            Vec::new()
        });
    }
}
