//! Division by a constant, as shifts and multiplications. ptxas would compute a reciprocal even for a power of two.
//!
//! Granlund and Montgomery, "Division by invariant integers using multiplication", figures 4.1 and 5.1.

use polygpu_ir::{Binary, Type, Value};

use super::printer::{Printer, assign};
use super::registers::{Operand, Sign};

impl Printer<'_> {
    /// Gives false, and prints nothing, for any other operation.
    pub fn divide_by_constant(&mut self, op: Binary, dividend: Value, divisor: Value, result: Value) -> bool {
        let (ty, class) = (self.function.ty(result), self.class(result));
        let (sign, is_remainder) = match op {
            Binary::SDiv | Binary::SRem => (Sign::Signed, op == Binary::SRem),
            Binary::UDiv | Binary::URem => (Sign::Unsigned, op == Binary::URem),
            _ => return false,
        };
        let (Some(divisor @ 2..), Type::I32 | Type::I64) = (self.function.constant(divisor), ty) else { return false };
        let (dividend, typed, bits) = (self.register(dividend), class.typed(sign), ty.bits());
        let logarithm = (divisor - 1).ilog2() + 1;
        let quotient = if sign == Sign::Unsigned && divisor.count_ones() == 1 {
            if is_remainder {
                let untyped = class.untyped();
                assign!(self, self.define(result), "and.{untyped}", dividend, Operand::Immediate(class, divisor - 1));
                return true;
            }
            assign!(self, self.fresh(class), "shr.{typed}", dividend, logarithm)
        } else {
            // The multiplier's leading bit does not fit, and is made up for by adding the dividend.
            let scale = bits + logarithm - u32::from(sign == Sign::Signed);
            let multiplier = Operand::Immediate(class, ty.wrap(((1u128 << scale) / divisor as u128 + 1) as i64));
            let high = assign!(self, self.fresh(class), "mul.hi.{typed}", dividend, multiplier);
            if sign == Sign::Signed {
                let sum = assign!(self, self.fresh(class), "add.{typed}", high, dividend);
                let floor = assign!(self, self.fresh(class), "shr.{typed}", sum, logarithm - 1);
                let negative = assign!(self, self.fresh(class), "shr.{typed}", dividend, bits - 1);
                assign!(self, self.fresh(class), "sub.{typed}", floor, negative)
            } else {
                let rest = assign!(self, self.fresh(class), "sub.{typed}", dividend, high);
                let half = assign!(self, self.fresh(class), "shr.{typed}", rest, 1);
                let sum = assign!(self, self.fresh(class), "add.{typed}", half, high);
                assign!(self, self.fresh(class), "shr.{typed}", sum, logarithm - 1)
            }
        };
        if is_remainder {
            let (signed, negated) = (class.typed(Sign::Signed), Operand::Immediate(class, -divisor));
            assign!(self, self.define(result), "mad.lo.{signed}", quotient, negated, dividend);
        } else {
            let untyped = class.untyped();
            assign!(self, self.define(result), "mov.{untyped}", quotient);
        }
        true
    }
}
