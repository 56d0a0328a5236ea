//! Counts the iterations of a loop whose test has no counter of its own: `2 * i + 1 < n`, `low++ < high--`, or
//! `i < n` with a step that is a variable.

use polygpu_ir::{Binary, Cast, Compare, Counter, Flags, Function, Inst, Op, Type, Value, ValueMap, mapped};

use super::exit_test::Header;
use super::recurrence::{Increment, Invariants, Offset};
use crate::comparison::{Order, negated};
use crate::range::Range;
use crate::rewriter::Rewriter;
use crate::shape::{Carried, carried_values, definition, has_no_wrap, holds_call_or_trap, slice};

/// A signed comparison of two `int`s that close in on each other by the same amount in each iteration.
pub(super) struct LinearTest {
    lesser: Value,
    greater: Value,
    strict: bool,
    closing: Closing,
}

enum Closing {
    Constant(i32),
    /// An invariant `int` that is added to zero or taken from it. If that is not positive, a loop that is entered
    /// overflows or never ends, which C lets us rule out, unless it makes a call or reaches a `trap`.
    Variable(Binary, Value),
}

impl LinearTest {
    /// The test that holds when `condition` equals `goes_on`.
    pub fn new(
        f: &Function,
        invariants: &mut Invariants,
        carried: &[Carried],
        condition: Value,
        goes_on: bool,
    ) -> Option<LinearTest> {
        const DEPTH: u32 = 6;
        let (&Op::Compare(compare), &[left, right]) = definition(f, condition)? else { return None };
        let order = Order::of(if goes_on { compare } else { negated(compare)? }).filter(|order| order.signed)?;
        let (lesser, greater) = if order.less { (left, right) } else { (right, left) };
        let [low, high] = [lesser, greater].map(|side| {
            slope(f, invariants, carried, side, DEPTH).filter(|_| Range::of(f, side, true).fits(Type::I32, true))
        });
        let closing = match (low, high) {
            (Some(low), Some(high)) => Closing::Constant(low.checked_sub(high).filter(|&closing| closing > 0)?),
            (None, Some(0)) => variable_step(f, invariants, carried, lesser, Binary::Add)?,
            (Some(0), None) => variable_step(f, invariants, carried, greater, Binary::Sub)?,
            _ => return None,
        };
        Some(LinearTest { lesser, greater, strict: order.strict, closing })
    }

    pub fn has_constant_step(&self) -> bool {
        matches!(self.closing, Closing::Constant(_))
    }

    /// A new counter from zero. `before` are the instructions that precede the test, and `is_last` tells whether they
    /// are the whole body, which then runs once more than the test holds.
    pub fn header(
        &self,
        r: &mut Rewriter,
        invariants: &Invariants,
        looping: Inst,
        before: &[Inst],
        is_last: bool,
    ) -> Header {
        let mut values: ValueMap = carried_values(r.f, looping).iter().map(|one| (one.param, one.initial)).collect();
        slice(r.f, before, &[self.lesser, self.greater]).into_iter().for_each(|inst| r.emit_again(inst, &mut values));
        let [low, high] = [self.lesser, self.greater].map(|side| r.cast(Cast::SExt, mapped(&values, side), Type::I64));
        let gap = r.arithmetic(Binary::Sub, high, low, true);
        let closing = match self.closing {
            Closing::Constant(closing) => r.constant(Type::I64, closing.into()),
            Closing::Variable(sign, amount) => {
                invariants.hoist(r, amount);
                let (zero, amount) = (r.constant(Type::I64, 0), r.cast(Cast::SExt, amount, Type::I64));
                let closing = r.arithmetic(sign, zero, amount, true);
                if holds_call_or_trap(r.f, looping) {
                    let goes_on =
                        r.compare(Order { signed: true, less: true, strict: self.strict }.compare(), low, high);
                    let never_closes = r.compare(Compare::SLe, closing, zero);
                    let misses_bound = r.binary(Binary::And, goes_on, never_closes);
                    r.builder().if_then(misses_bound, |builder| _ = builder.inst(Op::Trap, &[], &[]));
                }
                r.arithmetic_int(Binary::SMax, closing, 1, false)
            }
        };
        let slack = r.arithmetic_int(Binary::Sub, closing, self.strict.into(), true);
        let gap = r.arithmetic(Binary::Add, gap, slack, true);
        let mut bound = r.binary(Binary::SDiv, gap, closing);
        if is_last {
            let passes = r.arithmetic_int(Binary::SMax, bound, 0, false);
            bound = r.arithmetic_int(Binary::Add, passes, 1, true);
        }
        if Range::of(r.f, bound, true).fits(Type::I32, true) {
            bound = r.cast(Cast::Trunc, bound, Type::I32);
        }
        let start = r.constant(r.f.ty(bound), 0);
        Header {
            counter: Counter { start, compare: Compare::SLt, bound, step: 1, flags: Flags::NO_WRAP },
            replaces: None,
        }
    }
}

/// The step of `counter`, a carried `int` that gets nearer to its bound by the operation `towards`.
fn variable_step(
    f: &Function,
    invariants: &mut Invariants,
    carried: &[Carried],
    counter: Value,
    towards: Binary,
) -> Option<Closing> {
    let step = Offset::of(f, invariants, carried.iter().find(|one| one.param == counter)?.next);
    let [Increment::Integer(op, amount)] = step.increments[..] else { return None };
    let is_plain = step.base == counter && step.no_wrap && f.types(&[counter, amount]) == [Type::I32; 2];
    is_plain.then_some(Closing::Variable(if op == towards { Binary::Add } else { Binary::Sub }, amount))
}

/// By how much `value` grows in each iteration, if that is constant and nothing on the way wraps.
fn slope(f: &Function, invariants: &mut Invariants, carried: &[Carried], value: Value, depth: u32) -> Option<i32> {
    if invariants.contains(f, value) {
        return Some(0);
    }
    if let Some(one) = carried.iter().find(|one| one.param == value) {
        let step = Offset::of(f, invariants, one.next);
        return step.constant(f).filter(|_| step.base == value && step.no_wrap)?.try_into().ok();
    }
    let (op, args) = definition(f, value)?;
    let mut operand = |position: usize| slope(f, invariants, carried, args[position], depth.checked_sub(1)?);
    match op {
        Op::Cast(Cast::SExt) => operand(0),
        _ if !has_no_wrap(f, value) => None,
        Op::Binary(Binary::Add) => operand(0)?.checked_add(operand(1)?),
        Op::Binary(Binary::Sub) => operand(0)?.checked_sub(operand(1)?),
        Op::Binary(Binary::Mul) => operand(0)?.checked_mul(f.constant(args[1])?.try_into().ok()?),
        _ => None,
    }
}
