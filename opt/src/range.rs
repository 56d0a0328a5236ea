//! Bounds on integers, from a look at the nearest few definitions.

use polygpu_ir::{Binary, Cast, Def, Flags, Function, GridRegister, Inst, Linkage, Op, Type, Value};

use crate::comparison::Order;

/// Keeps each query constant in time.
const DEPTH: u32 = 4;

/// The numbers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn point(number: i128) -> Range {
        Range { low: number, high: number }
    }

    pub fn of_type(ty: Type, signed: bool) -> Range {
        let count = 1 << ty.bits();
        let low = if signed && ty != Type::Bool { -count / 2 } else { 0 };
        Range { low, high: low + count - 1 }
    }

    /// The numbers that `value` may be, read as signed or as unsigned.
    pub fn of(f: &Function, value: Value, signed: bool) -> Range {
        let range = signed_range(f, value, DEPTH);
        if signed { range } else { range.as_unsigned(f.ty(value)) }
    }

    pub fn fits(self, ty: Type, signed: bool) -> bool {
        let all = Range::of_type(ty, signed);
        all.low <= self.low && self.high <= all.high
    }

    /// The exact results of `add`, `sub` or `mul`.
    pub fn combine(self, op: Binary, other: Range) -> Range {
        match op {
            Binary::Add => Range { low: self.low + other.low, high: self.high + other.high },
            Binary::Sub => Range { low: self.low - other.high, high: self.high - other.low },
            _ => [self.low * other.high, self.high * other.low, self.high * other.high]
                .into_iter()
                .fold(Range::point(self.low * other.low), |range, corner| range.union(Range::point(corner))),
        }
    }

    fn union(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn as_unsigned(self, ty: Type) -> Range {
        match (self.low >= 0, self.high < 0) {
            (true, _) => self,
            (_, true) => self.combine(Binary::Add, Range::point(1 << ty.bits())),
            _ => Range::of_type(ty, false),
        }
    }
}

/// Whether `add`, `sub` or `mul` of these values cannot wrap as a signed number.
pub(crate) fn never_wraps(f: &Function, op: Binary, left: Value, right: Value) -> bool {
    Range::of(f, left, true).combine(op, Range::of(f, right, true)).fits(f.ty(left), true)
}

fn signed_range(f: &Function, value: Value, depth: u32) -> Range {
    let ty = f.ty(value);
    let found = match (f.constant(value), f.def(value)) {
        (Some(bits), _) => Some(Range::point(bits.into())),
        _ if depth == 0 || !ty.is_int() => None,
        (_, Def::Result(inst, _)) => result_range(f, inst, ty, depth - 1),
        (_, Def::Param(block, 0)) => f.owner(block).and_then(|owner| counter_range(f, owner, depth - 1)),
        _ => None,
    };
    found.filter(|range| range.low <= range.high && range.fits(ty, true)).unwrap_or(Range::of_type(ty, true))
}

fn counter_range(f: &Function, inst: Inst, depth: u32) -> Option<Range> {
    let Op::For { compare, step } = f[inst].op else { return None };
    let order = Order::of(compare).filter(|order| order.less == (step > 0))?;
    let [start, bound] = [0, 1].map(|position| signed_range(f, f[inst].args[position], depth));
    let is_monotonic = f[inst].flags.contains(Flags::NO_WRAP) || (order.strict && step == order.unit());
    if !is_monotonic || (!order.signed && (start.low < 0 || bound.low < 0)) {
        return None;
    }
    Some(if order.less {
        Range { low: start.low, high: bound.high - i128::from(order.strict) }
    } else {
        Range { low: bound.low + i128::from(order.strict), high: start.high }
    })
}

fn result_range(f: &Function, inst: Inst, ty: Type, depth: u32) -> Option<Range> {
    let data = &f[inst];
    let operand = |position: usize| signed_range(f, data.args[position], depth);
    match data.op {
        Op::Cast(Cast::SExt | Cast::Trunc) => Some(operand(0)),
        Op::Cast(Cast::ZExt) => Some(operand(0).as_unsigned(f.ty(data.args[0]))),
        Op::Select => Some(operand(1).union(operand(2))),
        Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul)) => {
            let (exact, all) = (operand(0).combine(op, operand(1)), Range::of_type(ty, true));
            let clamped = Range { low: exact.low.max(all.low), high: exact.high.min(all.high) };
            Some(if data.flags.contains(Flags::NO_WRAP) { clamped } else { exact })
        }
        Op::Binary(op) => binary_range(op, ty, operand(0), operand(1)),
        Op::Grid(register, axis) => match (register, f.linkage) {
            (GridRegister::ThreadIndex, Linkage::Kernel { block }) if !block.contains(&0) => {
                Some(Range { low: 0, high: i128::from(block[usize::from(axis)]) - 1 })
            }
            _ => Some(Range { low: 0, high: i32::MAX.into() }),
        },
        _ => None,
    }
}

fn binary_range(op: Binary, ty: Type, left: Range, right: Range) -> Option<Range> {
    let unsigned = left.as_unsigned(ty);
    let constant = (right.low == right.high).then_some(right.low);
    let (low, high) = match (op, constant) {
        (Binary::SMin, _) => (left.low.min(right.low), left.high.min(right.high)),
        (Binary::SMax, _) => (left.low.max(right.low), left.high.max(right.high)),
        (Binary::And | Binary::UMin, _) if right.low >= 0 => (0, right.high),
        (Binary::URem, Some(divisor @ 1..)) => (0, divisor - 1),
        (Binary::SRem, Some(divisor @ 1..)) => (if left.low >= 0 { 0 } else { 1 - divisor }, divisor - 1),
        (Binary::SDiv, Some(divisor @ 1..)) => (left.low / divisor, left.high / divisor),
        (Binary::UDiv, Some(divisor @ 1..)) => (unsigned.low / divisor, unsigned.high / divisor),
        (Binary::LShr, Some(by @ 0..)) if by < ty.bits().into() => (unsigned.low >> by, unsigned.high >> by),
        (Binary::AShr, Some(by @ 0..)) if by < ty.bits().into() => (left.low >> by, left.high >> by),
        _ => return None,
    };
    Some(Range { low, high })
}
