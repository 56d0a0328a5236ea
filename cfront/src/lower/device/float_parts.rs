//! The functions of `<math.h>` that take a number apart or scale it. All but `sincos` are exact.
//!
//! Those on `float` work in `double`, which holds each of their intermediate values.

use polygpu_ir::{Binary, Builder, Cast, Compare, Math, Type, Unary, Value};

use super::super::{Lowered, Lowering};
use crate::ast::Expr;
use crate::types::CType;

const BIAS: i64 = 1023;
const FRACTION_BITS: i64 = 52;

/// `value` times two to an `i64` power, which must be that of a normal number.
fn scale(builder: &mut Builder, value: Value, power: Value) -> Value {
    let biased = builder.binary_int(Binary::Add, power, BIAS);
    let bits = builder.binary_int(Binary::Shl, biased, FRACTION_BITS);
    let factor = builder.cast(Cast::Bits, bits, Type::F64);
    builder.binary(Binary::FMul, value, factor)
}

/// In up to three steps. A step down that is not the last stays clear of subnormal results, which would round twice.
fn ldexp(builder: &mut Builder, mut value: Value, power: Value) -> Value {
    let mut rest = builder.resize(power, Type::I64, true);
    for _ in 0..2 {
        let mut step = builder.int(Type::I64, 0);
        for (beyond, limit, size) in [(Compare::SGt, BIAS, BIAS), (Compare::SLt, 1 - BIAS, FRACTION_BITS + 2 - BIAS)] {
            let (is_beyond, size) = (builder.compare_int(beyond, rest, limit), builder.int(Type::I64, size));
            step = builder.select(is_beyond, size, step);
        }
        (value, rest) = (scale(builder, value, step), builder.binary(Binary::Sub, rest, step));
    }
    let rest = builder.binary_int(Binary::SMin, rest, BIAS);
    let rest = builder.binary_int(Binary::SMax, rest, 1 - BIAS);
    scale(builder, value, rest)
}

/// The fraction and the exponent.
fn frexp(builder: &mut Builder, value: Value) -> [Value; 2] {
    let size = builder.unary(Unary::FAbs, value);
    let [zero, least_normal, infinity] = [0.0, f64::MIN_POSITIVE, f64::INFINITY].map(|it| builder.float(Type::F64, it));
    let [none, lift] = [0, FRACTION_BITS].map(|power| builder.int(Type::I64, power));
    let is_subnormal = builder.compare(Compare::FLt, size, least_normal);
    let lifted = builder.select(is_subnormal, lift, none);
    let normal = scale(builder, size, lifted);
    let bits = builder.cast(Cast::Bits, normal, Type::I64);
    let biased = builder.binary_int(Binary::LShr, bits, FRACTION_BITS);
    let exponent = builder.binary_int(Binary::Sub, biased, BIAS - 1);
    let exponent = builder.binary(Binary::Sub, exponent, lifted);
    let (is_positive, is_finite) =
        (builder.compare(Compare::FGt, size, zero), builder.compare(Compare::FLt, size, infinity));
    let has_parts = builder.binary(Binary::And, is_positive, is_finite);
    let exponent = builder.select(has_parts, exponent, none);
    let opposite = builder.binary(Binary::Sub, none, exponent);
    [ldexp(builder, value, opposite), builder.resize(exponent, Type::I32, true)]
}

/// The fraction and the whole part.
fn modf(builder: &mut Builder, value: Value) -> [Value; 2] {
    let (whole, zero) = (builder.unary(Unary::Trunc, value), builder.float(builder.ty(value), 0.0));
    let (is_whole, difference) =
        (builder.compare(Compare::FEq, value, whole), builder.binary(Binary::FSub, value, whole));
    let fraction = builder.select(is_whole, zero, difference);
    [builder.math(Math::Copysign, &[fraction, value]), whole]
}

impl Lowering<'_, '_> {
    /// If the call is to one of these functions, what it gives.
    pub(super) fn float_parts(&mut self, name: &str, call: &Expr) -> Lowered<Option<Option<Value>>> {
        let Some((Expr { ty: real @ CType::Float(ty), .. }, others)) = call.operands.split_first() else {
            return Ok(None);
        };
        let name = name.strip_suffix(if *ty == Type::F32 { "f" } else { "" }).unwrap_or_default();
        let to = |ty: &CType| CType::Pointer(ty.clone().into());
        let (result, parameters) = match name {
            "ldexp" | "scalbn" => (real, vec![CType::INT]),
            "frexp" => (real, vec![to(&CType::INT)]),
            "modf" => (real, vec![to(real)]),
            "sincos" => (&CType::Void, vec![to(real); 2]),
            _ => return Ok(None),
        };
        if call.ty != *result || !others.iter().map(|operand| &operand.ty).eq(&parameters) {
            return Ok(None);
        }
        let (values, double, at) = (self.values(&call.operands, call.at)?, CType::Float(Type::F64), call.at);
        let wide = self.convert(values[0], real, &double, at)?;
        let builder = &mut self.builder;
        let result = match name {
            "sincos" => {
                for (function, &address) in [Math::Sin, Math::Cos].into_iter().zip(&values[1..]) {
                    let value = builder.math(function, &values[..1]);
                    builder.store(address, value);
                }
                return Ok(Some(None));
            }
            "modf" => {
                let [fraction, whole] = modf(builder, values[0]);
                builder.store(values[1], whole);
                return Ok(Some(Some(fraction)));
            }
            "frexp" => {
                let [fraction, exponent] = frexp(builder, wide);
                builder.store(values[1], exponent);
                fraction
            }
            _ => ldexp(builder, wide, values[1]),
        };
        self.convert(result, &double, real, at).map(|result| Some(Some(result)))
    }
}
