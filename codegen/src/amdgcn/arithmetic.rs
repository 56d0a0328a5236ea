//! Arithmetic, comparisons and conversions. Each function gives the text of the last instruction that it needs.
//!
//! Without flags and metadata, LLVM neither fuses nor approximates, and keeps subnormals.

use polygpu_ir::{Binary, Cast, Compare, Type, Unary, Value};

use super::printer::{Printer, compute, type_name};

impl Printer<'_, '_> {
    /// The call of an intrinsic whose operands and result have one type.
    pub fn overloaded(&mut self, name: &str, operands: &[Value]) -> String {
        let arguments: Vec<_> = operands.iter().map(|&operand| (self.ty(operand), self.operand(operand))).collect();
        self.intrinsic(arguments[0].0, &format!("{name}.{}", self.function.ty(operands[0])), &arguments)
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> String {
        let (ty, bits) = (self.ty(left), self.function.ty(left).bits());
        let second = match op {
            Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax => {
                return self.overloaded(op.name(), &[left, right]);
            }
            Binary::UMulHigh => {
                let wide = format!("i{}", 2 * bits);
                let [left, right] = [left, right].map(|value| compute!(self, "zext {} to {wide}", self.typed(value)));
                let product = compute!(self, "mul {wide} {left}, {right}");
                let high = compute!(self, "lshr {wide} {product}, {bits}");
                return format!("trunc {wide} {high} to {ty}");
            }
            Binary::Shl | Binary::LShr | Binary::AShr => match self.function.constant(right) {
                Some(count) => (count & i64::from(bits - 1)).to_string(),
                None => compute!(self, "and {}, {}", self.typed(right), bits - 1),
            },
            Binary::SDiv | Binary::SRem => self.divisor(left, right, true),
            Binary::UDiv | Binary::URem => self.divisor(left, right, false),
            _ => self.operand(right),
        };
        format!("{} {}, {second}", op.name(), self.typed(left))
    }

    /// The idle points of a tile may divide by anything. LLVM would conclude that they are never idle.
    fn divisor(&mut self, dividend: Value, divisor: Value, is_signed: bool) -> String {
        if self.function.constant(divisor).is_some_and(|divisor| divisor != 0 && divisor != -1) {
            return self.operand(divisor);
        }
        let ty = self.ty(divisor);
        let divisor = compute!(self, "freeze {}", self.typed(divisor));
        let mut is_undefined = compute!(self, "icmp eq {ty} {divisor}, 0");
        if is_signed {
            let least = i64::MIN >> (64 - self.function.ty(dividend).bits());
            let is_least = compute!(self, "icmp eq {}, {least}", self.typed(dividend));
            let negates = compute!(self, "icmp eq {ty} {divisor}, -1");
            let overflows = compute!(self, "and i1 {is_least}, {negates}");
            is_undefined = compute!(self, "or i1 {is_undefined}, {overflows}");
        }
        compute!(self, "select i1 {is_undefined}, {ty} 1, {ty} {divisor}")
    }

    pub fn unary(&mut self, op: Unary, value: Value) -> String {
        let name = match op {
            Unary::FNeg => return format!("fneg {}", self.typed(value)),
            Unary::LeadingZeros => {
                let arguments = [(self.ty(value), self.operand(value)), ("i1", "false".into())];
                return self.intrinsic(self.ty(value), &format!("ctlz.{}", self.ty(value)), &arguments);
            }
            Unary::FAbs => "fabs",
            Unary::FSqrt => "sqrt",
            Unary::Floor => "floor",
            Unary::Ceil => "ceil",
            Unary::Trunc => "trunc",
            Unary::Nearest => "roundeven",
            Unary::PopCount => "ctpop",
        };
        self.overloaded(name, &[value])
    }

    pub fn compare(&self, op: Compare, left: &str, right: Value) -> String {
        let test = match (op, op.name().strip_prefix('f')) {
            (Compare::FNe, _) => "fcmp une".into(),
            (_, Some(order)) => format!("fcmp o{order}"),
            (_, None) => format!("icmp {}", op.name()),
        };
        format!("{test} {} {left}, {}", self.ty(right), self.operand(right))
    }

    pub fn cast(&mut self, op: Cast, value: Value, to: Type) -> String {
        let name = match (op, self.function.ty(value), to) {
            (Cast::SExt | Cast::ZExt | Cast::Trunc, ..) => op.name(),
            (Cast::SToF, ..) => "sitofp",
            (Cast::UToF, ..) => "uitofp",
            (Cast::FToS | Cast::FToU, ..) => {
                let (name, to) = (if op == Cast::FToS { "fptosi" } else { "fptoui" }, type_name(to));
                return format!("freeze {to} {}", compute!(self, "{name} {} to {to}", self.typed(value)));
            }
            (Cast::FConvert, _, Type::F64) => "fpext",
            (Cast::FConvert, ..) => "fptrunc",
            (Cast::Bits, Type::Ptr(_), Type::Ptr(_)) => "addrspacecast",
            (Cast::Bits, Type::Ptr(_), _) => "ptrtoint",
            (Cast::Bits, _, Type::Ptr(_)) => "inttoptr",
            (Cast::Bits, ..) => "bitcast",
        };
        format!("{name} {} to {}", self.typed(value), type_name(to))
    }
}
