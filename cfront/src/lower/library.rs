//! The functions of the C library, and the compilers' built-ins, that have operations in the IR.

use polygpu_ir::{Binary, Cast, Compare, Flags, Math, Type, Unary, Value};

use super::{Lowered, Lowering};
use crate::ast::{Expr, ExprKind, Obstacle, Operator};
use crate::types::CType;

fn may_set_errno(function: Math) -> bool {
    use Math::*;
    !matches!(function, Fmin | Fmax | Copysign | Round | Cbrt | Atan | Tanh | Asinh | Erf)
}

fn exact_function(name: &str) -> Option<Unary> {
    Some(match name {
        "fabs" => Unary::FAbs,
        "floor" => Unary::Floor,
        "ceil" => Unary::Ceil,
        "trunc" => Unary::Trunc,
        "rint" | "nearbyint" | "roundeven" => Unary::Nearest,
        _ => return None,
    })
}

/// Whether C reserves this name for a function that we may know. A program may have its own `popcount` or `expect`.
pub fn is_standard(name: &str) -> bool {
    let is_math = |name: &str| {
        Math::from_name(name).is_some()
            || exact_function(name).is_some()
            || matches!(name, "fma" | "lround" | "llround" | "lrint" | "llrint")
    };
    is_math(name) || name.strip_suffix('f').is_some_and(is_math) || matches!(name, "abs" | "labs" | "llabs" | "imaxabs")
}

impl<'a> Lowering<'_, 'a> {
    /// The name, without `__builtin_`, of the library function that `expr` calls.
    fn library_name(&self, expr: &Expr) -> Option<&'a str> {
        let ExprKind::Call(callee) = expr.kind else { return None };
        let (function, dialect) = (&self.unit.functions[callee], self.translator.dialect);
        let is_builtin =
            !dialect.no_builtin && !dialect.no_builtin_names.contains(&function.name) || self.is_on_device();
        let plain = Some(function.name.as_str())
            .filter(|name| is_builtin && (is_standard(name) || matches!(*name, "memcpy" | "memmove" | "memset")));
        let name = function.name.strip_prefix("__builtin_").or(plain);
        name.filter(|_| function.definition.is_none() && function.replaceable.is_none())
    }

    /// Whether a call's result is not zero, for those functions whose result is a truth.
    pub(super) fn library_truth(&mut self, call: &Expr) -> Lowered<Option<Value>> {
        let Some(name) = self.library_name(call) else { return Ok(None) };
        let at = call.at;

        let is_float = |operand: &Expr| matches!(operand.ty, CType::Float(_));
        let compare = match name {
            "isgreater" => Some(Compare::FGt),
            "isgreaterequal" => Some(Compare::FGe),
            "isless" => Some(Compare::FLt),
            "islessequal" => Some(Compare::FLe),
            _ => None,
        };
        Ok(Some(match (name, compare, &call.operands[..]) {
            ("expect", _, [value, expected]) if is_constant(expected) => self.truth(value)?,
            (_, Some(compare), [left, right]) if is_float(left) && left.ty == right.ty => {
                let values = self.values(&call.operands, at)?;
                self.at(at).compare(compare, values[0], values[1])
            }
            ("isnan" | "isnanf", _, [operand]) if is_float(operand) => {
                let value = self.value(operand)?;
                self.at(at).compare(Compare::FNe, value, value)
            }
            ("isinf" | "isinff" | "isinf_sign" | "isfinite" | "finite", _, [operand]) if is_float(operand) => {
                let value = self.value(operand)?;
                let size = self.at(at).unary(Unary::FAbs, value);
                let infinity = self.builder.float(self.builder.ty(value), f64::INFINITY);
                self.builder.compare(if name.ends_with("finite") { Compare::FLt } else { Compare::FEq }, size, infinity)
            }
            ("signbit" | "signbitf", _, [operand]) if is_float(operand) => {
                let value = self.value(operand)?;
                let integer = self.builder.ty(value).as_int();
                let bits = self.at(at).cast(Cast::Bits, value, integer);
                self.builder.compare_int(Compare::SLt, bits, 0)
            }
            _ => return Ok(None),
        }))
    }

    /// The result of a call, if it is to a function that we know.
    pub(super) fn library_value(&mut self, call: &Expr) -> Lowered<Option<Value>> {
        let (Some(name), Some(ty), at) = (self.library_name(call), call.ty.scalar(), call.at) else { return Ok(None) };
        let is_integer = |operand: &Expr| matches!(operand.ty, CType::Int { ty: Type::I32 | Type::I64, .. });
        Ok(Some(match (name, &call.operands[..]) {
            ("memcpy" | "memmove" | "memset", _) if !self.is_on_device() => return self.bulk_operation(name, call),
            ("expect", [value, expected]) if is_constant(expected) => self.value_as(value, &call.ty)?,
            ("assume_aligned", [pointer, alignment]) if is_constant(alignment) => self.value(pointer)?,
            ("abs" | "labs" | "llabs" | "imaxabs", [operand]) if is_integer(operand) && operand.ty == call.ty => {
                let value = self.value(operand)?;
                let negated = self.negate(value, call)?;
                self.builder.binary(Binary::SMax, value, negated)
            }
            (_, [operand])
                if is_integer(operand)
                    && matches!(name.trim_end_matches('l'), "popcount" | "parity" | "clz" | "ctz") =>
            {
                let value = self.value(operand)?;
                let count = self.count_bits(name.trim_end_matches('l'), value, call);
                self.builder.resize(count, ty, false)
            }
            ("isinf_sign", [operand]) if matches!(operand.ty, CType::Float(_)) => {
                let value = self.value(operand)?;
                let builder = self.at(at);
                let [above, below] = [f64::INFINITY, f64::NEG_INFINITY].map(|infinity| {
                    let infinity = builder.float(builder.ty(value), infinity);
                    let truth = builder.compare(Compare::FEq, value, infinity);
                    builder.cast(Cast::ZExt, truth, ty)
                });
                builder.binary(Binary::Sub, above, below)
            }
            _ if (name.contains("signbit") || name.contains("isinf")) && !self.is_on_device() => {
                return Err(Obstacle::new(
                    at,
                    format!("`{name}` is used as a number, and compilers differ on which it is"),
                ));
            }
            _ => match self.library_truth(call)? {
                Some(truth) => self.builder.resize(truth, ty, false),
                None => return self.math(name, call),
            },
        }))
    }

    fn count_bits(&mut self, name: &str, value: Value, call: &Expr) -> Value {
        let builder = self.at(call.at);
        match name {
            "clz" => builder.unary(Unary::LeadingZeros, value),
            "ctz" => {
                let (inverted, less) = (builder.not(value), builder.binary_int(Binary::Sub, value, 1));
                let trailing = builder.binary(Binary::And, inverted, less);
                builder.unary(Unary::PopCount, trailing)
            }
            "parity" => {
                let count = builder.unary(Unary::PopCount, value);
                builder.binary_int(Binary::And, count, 1)
            }
            _ => builder.unary(Unary::PopCount, value),
        }
    }

    /// A function of `<math.h>`, if the call has that function's types.
    fn math(&mut self, name: &str, call: &Expr) -> Lowered<Option<Value>> {
        let (at, Some(operand_type @ &CType::Float(ty))) = (call.at, call.operands.first().map(|first| &first.ty))
        else {
            return Ok(None);
        };
        let Some(name) = name.strip_suffix(if ty == Type::F32 { "f" } else { "" }) else { return Ok(None) };
        let to_integer = matches!(name, "lround" | "llround" | "lrint" | "llrint");
        let name = if to_integer { name.trim_start_matches('l') } else { name };
        let (exact, inexact) = (exact_function(name), Math::from_name(name));
        let arity = exact.map(|_| 1).or(inexact.map(Math::arity)).or((name == "fma").then_some(3));
        if arity != Some(call.operands.len())
            || call.operands.iter().any(|operand| operand.ty != *operand_type)
            || call.ty != *if to_integer { &CType::LONG } else { operand_type }
        {
            return Ok(None);
        }
        let values = self.values(&call.operands, at)?;
        let result = match (exact, inexact) {
            (Some(op), _) => self.at(at).unary(op, values[0]),
            (_, Some(Math::Pow)) if let Some(power) = self.exact_power(values[0], call)? => power,
            (_, Some(function)) => {
                let result = self.at(at).math(function, &values);
                let sets_errno = self.translator.dialect.math_errno && !self.is_on_device() && may_set_errno(function);
                self.builder.flagged(result, if sets_errno { Flags::ERRNO } else { Flags::empty() })
            }
            (None, None) => {
                let result = self.at(at).fma(values[0], values[1], values[2]);
                let may_reorder = self.definition.settings.may_reorder;
                self.builder.flagged(result, if may_reorder { Flags::MAY_REORDER } else { Flags::empty() })
            }
        };
        self.convert(result, operand_type, &call.ty, at).map(Some)
    }

    /// The powers that compilers turn into one operation, or none.
    fn exact_power(&mut self, base: Value, call: &Expr) -> Lowered<Option<Value>> {
        let ty = self.builder.ty(base);
        let one = self.at(call.at).float(ty, 1.0);
        Ok(match self.small_integer(&call.operands[1]) {
            Some(2) => Some(self.arithmetic(Operator::Multiply, &call.ty, [base, base], call.at)?),
            Some(1) => Some(base),
            Some(0) => Some(one),
            Some(-1) => Some(self.arithmetic(Operator::Divide, &call.ty, [one, base], call.at)?),
            _ => None,
        })
    }

    /// The value of a constant that is a small integer, through the conversions that keep it.
    fn small_integer(&self, expr: &Expr) -> Option<i8> {
        let bits = match (&expr.kind, &expr.operands[..]) {
            (&ExprKind::Constant(bits), _) => bits,
            (&ExprKind::Variable(variable), _) => self.unit.variables[variable].constant?,
            (ExprKind::Convert, [operand]) if matches!(expr.ty, CType::Float(_)) => return self.small_integer(operand),
            (ExprKind::Negate, [operand]) if expr.ty.is_signed() || matches!(expr.ty, CType::Float(_)) => {
                return self.small_integer(operand)?.checked_neg();
            }
            _ => return None,
        };
        let value = match expr.ty {
            CType::Float(ty) => ty.float_value(bits),
            CType::Int { ty, signed: false } => ty.unsigned(bits) as f64,
            _ => bits as f64,
        };
        Some(value as i8).filter(|&integer| f64::from(integer) == value)
    }
}

fn is_constant(expr: &Expr) -> bool {
    expr.walk().all(|part| matches!(part.kind, ExprKind::Constant(_) | ExprKind::Convert))
}
