//! Cranelift's instructions for arithmetic, comparisons and conversions.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use cranelift_frontend::FunctionBuilder;
use polygpu_ir::{Binary, Cast, Compare, Type, Unary};

use super::symbols::machine_type;

pub fn constant(builder: &mut FunctionBuilder, ty: Type, bits: i64) -> Value {
    match ty {
        Type::F32 => builder.ins().f32const(Ieee32::with_bits(bits as u32)),
        Type::F64 => builder.ins().f64const(Ieee64::with_bits(bits as u64)),
        _ => builder.ins().iconst(machine_type(ty), ty.unsigned(bits) as i64),
    }
}

pub fn binary(builder: &mut FunctionBuilder, op: Binary, left: Value, right: Value) -> Value {
    let ins = builder.ins();
    match op {
        Binary::Add => ins.iadd(left, right),
        Binary::Sub => ins.isub(left, right),
        Binary::Mul => ins.imul(left, right),
        Binary::UMulHigh => ins.umulhi(left, right),
        Binary::SDiv => ins.sdiv(left, right),
        Binary::UDiv => ins.udiv(left, right),
        Binary::SRem => ins.srem(left, right),
        Binary::URem => ins.urem(left, right),
        Binary::And => ins.band(left, right),
        Binary::Or => ins.bor(left, right),
        Binary::Xor => ins.bxor(left, right),
        Binary::Shl => ins.ishl(left, right),
        Binary::LShr => ins.ushr(left, right),
        Binary::AShr => ins.sshr(left, right),
        Binary::SMin => ins.smin(left, right),
        Binary::SMax => ins.smax(left, right),
        Binary::UMin => ins.umin(left, right),
        Binary::UMax => ins.umax(left, right),
        Binary::FAdd => ins.fadd(left, right),
        Binary::FSub => ins.fsub(left, right),
        Binary::FMul => ins.fmul(left, right),
        Binary::FDiv => ins.fdiv(left, right),
    }
}

pub fn overflows(builder: &mut FunctionBuilder, op: Binary, left: Value, right: Value) -> Value {
    let (_, wrapped) = match op {
        Binary::Add => builder.ins().sadd_overflow(left, right),
        Binary::Sub => builder.ins().ssub_overflow(left, right),
        _ => builder.ins().smul_overflow(left, right),
    };
    wrapped
}

pub fn unary(builder: &mut FunctionBuilder, op: Unary, value: Value) -> Value {
    let ins = builder.ins();
    match op {
        Unary::FNeg => ins.fneg(value),
        Unary::FAbs => ins.fabs(value),
        Unary::FSqrt => ins.sqrt(value),
        Unary::Floor => ins.floor(value),
        Unary::Ceil => ins.ceil(value),
        Unary::Trunc => ins.trunc(value),
        Unary::Nearest => ins.nearest(value),
        Unary::LeadingZeros => ins.clz(value),
        Unary::PopCount => ins.popcnt(value),
    }
}

pub fn compare(builder: &mut FunctionBuilder, op: Compare, left: Value, right: Value) -> Value {
    let ins = builder.ins();
    match op {
        Compare::Eq => ins.icmp(IntCC::Equal, left, right),
        Compare::Ne => ins.icmp(IntCC::NotEqual, left, right),
        Compare::SLt => ins.icmp(IntCC::SignedLessThan, left, right),
        Compare::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, left, right),
        Compare::SGt => ins.icmp(IntCC::SignedGreaterThan, left, right),
        Compare::SGe => ins.icmp(IntCC::SignedGreaterThanOrEqual, left, right),
        Compare::ULt => ins.icmp(IntCC::UnsignedLessThan, left, right),
        Compare::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, left, right),
        Compare::UGt => ins.icmp(IntCC::UnsignedGreaterThan, left, right),
        Compare::UGe => ins.icmp(IntCC::UnsignedGreaterThanOrEqual, left, right),
        Compare::FEq => ins.fcmp(FloatCC::Equal, left, right),
        Compare::FNe => ins.fcmp(FloatCC::NotEqual, left, right),
        Compare::FLt => ins.fcmp(FloatCC::LessThan, left, right),
        Compare::FLe => ins.fcmp(FloatCC::LessThanOrEqual, left, right),
        Compare::FGt => ins.fcmp(FloatCC::GreaterThan, left, right),
        Compare::FGe => ins.fcmp(FloatCC::GreaterThanOrEqual, left, right),
    }
}

pub fn cast(builder: &mut FunctionBuilder, op: Cast, value: Value, from: Type, to: Type) -> Value {
    let target = machine_type(to);
    match op {
        // Pointers are integers, and so is a `bool`.
        _ if machine_type(from) == target => value,
        Cast::SExt => builder.ins().sextend(target, value),
        Cast::ZExt => builder.ins().uextend(target, value),
        Cast::Trunc => builder.ins().ireduce(target, value),
        Cast::SToF => builder.ins().fcvt_from_sint(target, value),
        Cast::UToF => builder.ins().fcvt_from_uint(target, value),
        Cast::FToS | Cast::FToU if to.bits() < 32 => {
            let wide = builder.ins().fcvt_to_sint_sat(types::I32, value);
            builder.ins().ireduce(target, wide)
        }
        // The forms that do not saturate trap.
        Cast::FToS => builder.ins().fcvt_to_sint_sat(target, value),
        Cast::FToU => builder.ins().fcvt_to_uint_sat(target, value),
        Cast::FConvert if to == Type::F64 => builder.ins().fpromote(target, value),
        Cast::FConvert => builder.ins().fdemote(target, value),
        Cast::Bits => builder.ins().bitcast(target, MemFlagsData::new(), value),
    }
}
