//! Arithmetic, comparisons and conversions.
//!
//! Float instructions always name their rounding: ptxas would fuse a bare `mul` and `add`.

use polygpu_ir::{Binary, Cast, Compare, Space, Type, Unary, Value};

use super::memory::space_suffix;
use super::printer::{Printer, assign};
use super::registers::Sign::{Signed, Unsigned};
use super::registers::{Class, Operand, Register, exact_type};

impl Printer<'_> {
    pub fn binary(&mut self, op: Binary, left: Value, right: Value, result: Value) {
        let class = self.class(result);
        if class == Class::Predicate && op == Binary::Xor && self.function.constant(right) == Some(1) {
            let operand = self.register(left);
            assign!(self, self.define(result), "not.pred", operand);
            return;
        }
        // The sign, where the result depends on it and thus on the upper bits of narrow operands.
        let (name, sign) = match op {
            Binary::Add => ("add", None),
            Binary::Sub => ("sub", None),
            Binary::Mul => ("mul.lo", None),
            Binary::UMulHigh => ("mul.hi", Some(Unsigned)),
            Binary::SDiv => ("div", Some(Signed)),
            Binary::UDiv => ("div", Some(Unsigned)),
            Binary::SRem => ("rem", Some(Signed)),
            Binary::URem => ("rem", Some(Unsigned)),
            Binary::And => ("and", None),
            Binary::Or => ("or", None),
            Binary::Xor => ("xor", None),
            Binary::Shl => ("shl", None),
            Binary::LShr => ("shr", Some(Unsigned)),
            Binary::AShr => ("shr", Some(Signed)),
            Binary::SMin => ("min", Some(Signed)),
            Binary::SMax => ("max", Some(Signed)),
            Binary::UMin => ("min", Some(Unsigned)),
            Binary::UMax => ("max", Some(Unsigned)),
            Binary::FAdd => ("add.rn", None),
            Binary::FSub => ("sub.rn", None),
            Binary::FMul => ("mul.rn", None),
            Binary::FDiv => ("div.rn", None),
        };
        let mut prepared = |value| match sign {
            Some(sign) => self.extended(value, sign),
            None if class == Class::Predicate => self.register(value),
            None => self.operand(value),
        };
        let left = prepared(left);
        let is_shift = matches!(op, Binary::Shl | Binary::LShr | Binary::AShr);
        let right = if is_shift { self.resized(right, Class::B32, Unsigned) } else { prepared(right) };
        let is_bitwise = matches!(op, Binary::And | Binary::Or | Binary::Xor | Binary::Shl);
        let ty = if is_bitwise { class.untyped() } else { class.typed(sign.unwrap_or(Signed)) };
        assign!(self, self.define(result), "{name}.{ty}", left, right);
    }

    pub fn unary(&mut self, op: Unary, value: Value, result: Value) {
        let (operand, class) = (self.register(value), self.class(value));
        let ty = class.untyped();
        let name = match op {
            Unary::FNeg => "neg".into(),
            Unary::FAbs => "abs".into(),
            Unary::FSqrt => "sqrt.rn".into(),
            Unary::Floor => format!("cvt.rmi.{ty}"),
            Unary::Ceil => format!("cvt.rpi.{ty}"),
            Unary::Trunc => format!("cvt.rzi.{ty}"),
            Unary::Nearest => format!("cvt.rni.{ty}"),
            Unary::LeadingZeros => "clz".into(),
            Unary::PopCount => "popc".into(),
        };
        if class == Class::B64 {
            let count = assign!(self, self.fresh(Class::B32), "{name}.{ty}", operand);
            assign!(self, self.define(result), "cvt.u64.u32", count);
        } else {
            assign!(self, self.define(result), "{name}.{ty}", operand);
        }
    }

    pub fn compare(&mut self, op: Compare, left: Value, right: Value, destination: Register) -> Operand {
        let name = match op {
            Compare::Eq | Compare::FEq => "eq",
            Compare::Ne => "ne",
            Compare::FNe => "neu",
            Compare::SLt | Compare::ULt | Compare::FLt => "lt",
            Compare::SLe | Compare::ULe | Compare::FLe => "le",
            Compare::SGt | Compare::UGt | Compare::FGt => "gt",
            Compare::SGe | Compare::UGe | Compare::FGe => "ge",
        };
        let is_unsigned = matches!(op, Compare::ULt | Compare::ULe | Compare::UGt | Compare::UGe);
        let sign = if is_unsigned { Unsigned } else { Signed };
        let ty = self.class(left).typed(sign);
        let (left, right) = (self.extended(left, sign), self.extended(right, sign));
        assign!(self, destination, "setp.{name}.{ty}", left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value, result: Value) {
        let (condition, class) = (self.register(condition), self.class(result));
        if class == Class::Predicate {
            // `selp` takes no predicates.
            let (if_true, if_false) = (self.register(if_true), self.register(if_false));
            let difference = assign!(self, self.fresh(class), "xor.pred", if_true, if_false);
            let change = assign!(self, self.fresh(class), "and.pred", difference, condition);
            assign!(self, self.define(result), "xor.pred", if_false, change);
        } else {
            let (if_true, if_false, ty) = (self.operand(if_true), self.operand(if_false), class.untyped());
            assign!(self, self.define(result), "selp.{ty}", if_true, if_false, condition);
        }
    }

    pub fn cast(&mut self, op: Cast, value: Value, result: Value) {
        let (from, to) = (self.function.ty(value), self.function.ty(result));
        let class = Class::of(to);
        let sign = if matches!(op, Cast::SExt | Cast::SToF | Cast::FToS) { Signed } else { Unsigned };
        let opcode = match (op, from, to) {
            (_, Type::Bool, _) => {
                let (condition, ty) = (self.register(value), class.untyped());
                assign!(self, self.define(result), "selp.{ty}", 1, 0, condition);
                return;
            }
            (_, Type::Ptr(from), Type::Ptr(to)) => return self.change_space(value, from, to, result),
            (Cast::Trunc, ..) if Class::of(from) == class => {
                let operand = self.operand(value);
                return self.bind(result, operand);
            }
            (Cast::Bits, ..) if from.is_float() || to.is_float() => format!("mov.b{}", to.bits()),
            (Cast::SExt | Cast::ZExt | Cast::Trunc | Cast::Bits, ..) => {
                let operand = self.resized(value, class, sign);
                return self.bind(result, operand);
            }
            (Cast::SToF | Cast::UToF, ..) => format!("cvt.rn.{}.{}", class.untyped(), exact_type(from, sign)),
            (Cast::FToS | Cast::FToU, ..) => format!("cvt.rzi.{}.{}", class.typed(sign), exact_type(from, sign)),
            (Cast::FConvert, _, Type::F64) => "cvt.f64.f32".into(),
            (Cast::FConvert, ..) => "cvt.rn.f32.f64".into(),
        };
        let operand = self.register(value);
        assign!(self, self.define(result), "{opcode}", operand);
    }

    /// One of the two spaces is the generic one.
    fn change_space(&mut self, value: Value, from: Space, to: Space, result: Value) {
        let wide = self.resized(value, Class::B64, Unsigned);
        let wide = self.in_register(wide);
        let (direction, space) =
            if to == Space::Generic { ("", space_suffix(from)) } else { (".to", space_suffix(to)) };
        let converted = assign!(self, self.fresh(Class::B64), "cvta{direction}{space}.u64", wide);
        if to == Space::Shared {
            assign!(self, self.define(result), "cvt.u32.u64", converted);
        } else {
            self.bind(result, converted);
        }
    }
}
