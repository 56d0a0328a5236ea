//! The results of operations on constants.
//!
//! What traps, is unspecified or gives a NaN is left to the machine, whose answer the program may print.

use polygpu_ir::{Binary, Cast, Compare, Math, Op, Type, Unary};

use crate::comparison::{Order, number};
use crate::range::Range;

/// The bits of the result, of type `ty`, for operands with these bits. The first operand has the type `from`.
pub(crate) fn evaluate(op: &Op, args: &[i64], from: Type, ty: Type) -> Option<i64> {
    let float = |position: usize| from.float_value(args[position]);
    match *op {
        Op::Binary(op) if ty.is_float() => from_float(ty, float_binary(op, float(0), float(1))?),
        Op::Binary(op) => integer_binary(op, ty, args[0], args[1]),
        Op::Unary(Unary::LeadingZeros) => Some((ty.unsigned(args[0]).leading_zeros() - (64 - ty.bits())).into()),
        Op::Unary(Unary::PopCount) => Some(ty.unsigned(args[0]).count_ones().into()),
        Op::Unary(Unary::FNeg) => from_float(ty, -float(0)),
        Op::Unary(Unary::FAbs) => from_float(ty, float(0).abs()),
        Op::Unary(Unary::FSqrt) | Op::Math(Math::Sqrt) => from_float(ty, float(0).sqrt()),
        Op::Unary(Unary::Floor) => from_float(ty, float(0).floor()),
        Op::Unary(Unary::Ceil) => from_float(ty, float(0).ceil()),
        Op::Unary(Unary::Trunc) => from_float(ty, float(0).trunc()),
        Op::Unary(Unary::Nearest) => from_float(ty, float(0).round_ties_even()),
        Op::Math(Math::Round) => from_float(ty, float(0).round()),
        Op::Fma if ty == Type::F32 => {
            from_float(ty, (float(0) as f32).mul_add(float(1) as f32, float(2) as f32).into())
        }
        Op::Fma => from_float(ty, float(0).mul_add(float(1), float(2))),
        Op::Compare(compare) => Some(holds(compare, from, args[0], args[1]).into()),
        Op::Cast(cast) => convert(cast, args[0], from, ty),
        Op::Overflows(op) => {
            let exact = Range::point(args[0].into()).combine(op, Range::point(args[1].into()));
            Some((!exact.fits(from, true)).into())
        }
        _ => None,
    }
}

pub(crate) fn holds(compare: Compare, ty: Type, left: i64, right: i64) -> bool {
    if let Some(order) = Order::of(compare) {
        let (left, right) = (number(ty, left, order.signed), number(ty, right, order.signed));
        return if left == right { !order.strict } else { (left < right) == order.less };
    }
    let (a, b) = (ty.float_value(left), ty.float_value(right));
    match compare {
        Compare::Eq => left == right,
        Compare::Ne => left != right,
        Compare::FEq => a == b,
        Compare::FNe => a != b,
        Compare::FLt => a < b,
        Compare::FLe => a <= b,
        Compare::FGt => a > b,
        _ => a >= b,
    }
}

/// Rounding twice is harmless here: an `f64` has more than twice the digits of an `f32`, so `+ - * /` and `sqrt`
/// done in it still round correctly to `f32` (Figueroa, "When is double rounding innocuous?").
fn from_float(ty: Type, value: f64) -> Option<i64> {
    (!value.is_nan()).then(|| ty.float_bits(value))
}

fn float_binary(op: Binary, left: f64, right: f64) -> Option<f64> {
    match op {
        Binary::FAdd => Some(left + right),
        Binary::FSub => Some(left - right),
        Binary::FMul => Some(left * right),
        Binary::FDiv => Some(left / right),
        _ => None,
    }
}

fn integer_binary(op: Binary, ty: Type, left: i64, right: i64) -> Option<i64> {
    let (unsigned_left, unsigned_right) = (ty.unsigned(left), ty.unsigned(right));
    let shift = (unsigned_right < ty.bits().into()).then_some(unsigned_right);
    let quotient = || left.checked_div(right).filter(|&quotient| ty.wrap(quotient) == quotient);
    Some(match op {
        Binary::Add => left.wrapping_add(right),
        Binary::Sub => left.wrapping_sub(right),
        Binary::Mul => left.wrapping_mul(right),
        Binary::UMulHigh => ((u128::from(unsigned_left) * u128::from(unsigned_right)) >> ty.bits()) as i64,
        Binary::SDiv => quotient()?,
        Binary::SRem => left - quotient()? * right,
        Binary::UDiv => unsigned_left.checked_div(unsigned_right)? as i64,
        Binary::URem => unsigned_left.checked_rem(unsigned_right)? as i64,
        Binary::And => left & right,
        Binary::Or => left | right,
        Binary::Xor => left ^ right,
        Binary::Shl => left << shift?,
        Binary::LShr => (unsigned_left >> shift?) as i64,
        Binary::AShr => left >> shift?,
        Binary::SMin => left.min(right),
        Binary::SMax => left.max(right),
        Binary::UMin => unsigned_left.min(unsigned_right) as i64,
        Binary::UMax => unsigned_left.max(unsigned_right) as i64,
        Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv => return None,
    })
}

fn convert(cast: Cast, bits: i64, from: Type, ty: Type) -> Option<i64> {
    match cast {
        Cast::SExt | Cast::Trunc | Cast::Bits => Some(bits),
        Cast::ZExt => Some(from.unsigned(bits) as i64),
        Cast::SToF | Cast::UToF => {
            let number = number(from, bits, cast == Cast::SToF);
            from_float(ty, if ty == Type::F32 { (number as f32).into() } else { number as f64 })
        }
        Cast::FToS | Cast::FToU => {
            let value = from.float_value(bits);
            (!value.is_nan() && Range::point(value as i128).fits(ty, cast == Cast::FToS))
                .then_some(value as i128 as i64)
        }
        Cast::FConvert => from_float(ty, from.float_value(bits)),
    }
}
