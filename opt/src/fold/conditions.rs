//! What follows from conditions, and simpler forms of comparisons and selects, which undo C's habit of keeping truth in
//! an `int`.

use polygpu_ir::{Binary, Cast, Compare, Function, Inst, Op, Type, Value};

use super::algebra::are_equal;
use super::evaluate::holds;
use crate::comparison::{Order, swapped};
use crate::range::Range;
use crate::rewriter::Rewriter;
use crate::shape::{binary_operands, definition, yield_of};

/// The `bool` of which the integer `value` is the extension.
pub(super) fn as_bool(r: &mut Rewriter, value: Value) -> Option<Value> {
    match definition(r.f, value).filter(|_| r.f.ty(value).is_int())? {
        (&Op::Const(bits @ (0 | 1)), _) => Some(r.bool(bits == 1)),
        (Op::Cast(Cast::ZExt), &[source]) if r.f.ty(source) == Type::Bool => Some(source),
        _ => None,
    }
}

/// The condition of which `condition` is the negation.
pub(crate) fn negation_of(f: &Function, condition: Value) -> Option<Value> {
    binary_operands(f, condition, Binary::Xor).filter(|&(_, mask)| f.constant(mask) == Some(1)).map(|pair| pair.0)
}

/// The conditions, each with its value, that follow from `condition` having the value `truth`.
pub fn implied(f: &Function, condition: Value, truth: bool) -> Vec<(Value, bool)> {
    const MOST: usize = 16;
    let (mut found, mut next) = (vec![(condition, truth)], 0);
    while let Some(&(condition, truth)) = found.get(next).filter(|_| next < MOST) {
        next += 1;
        if let Some((left, right)) = binary_operands(f, condition, if truth { Binary::And } else { Binary::Or }) {
            found.extend([(left, truth), (right, truth)]);
        } else if let Some(choice) =
            f.def_inst(condition).filter(|&inst| f[inst].op == Op::If && f[inst].results.len() == 1)
        {
            // `&&` and `||` with a right side that may trap.
            let fails =
                |branch| yield_of(f, branch).and_then(|end| f.constant(f[end].args[0])) == Some((!truth).into());
            found.extend(
                f[choice].blocks.iter().position(|&branch| fails(branch)).map(|at| (f[choice].args[0], at == 1)),
            );
        }
    }
    found
}

pub(super) fn simplify_compare(r: &mut Rewriter, compare: Compare, left: Value, right: Value) -> Option<Value> {
    let ty = r.f.ty(left);
    match (r.f.constant(left), r.f.constant(right)) {
        (Some(_), None) => return Some(r.compare(swapped(compare), right, left)),
        (_, Some(bits)) if let Some((condition, cases)) = two_constants(r.f, left) => {
            let [if_true, if_false] = cases.map(|case| r.bool(holds(compare, ty, case, bits)));
            return Some(r.select(condition, if_true, if_false));
        }
        _ if ty.is_float() => return None,
        _ if are_equal(r.f, left, right) => return Some(r.bool(holds(compare, ty, 0, 0))),
        _ => {}
    }
    decide_by_ranges(r.f, compare, left, right).map(|answer| r.bool(answer))
}

/// A condition, and the constants that `value` is when it holds and when it does not.
fn two_constants(f: &Function, value: Value) -> Option<(Value, [i64; 2])> {
    match definition(f, value) {
        _ if f.ty(value) == Type::Bool => Some((value, [1, 0])),
        Some((Op::Cast(Cast::ZExt), &[source])) if f.ty(source) == Type::Bool => Some((source, [1, 0])),
        Some((Op::Select, &[condition, a, b])) => Some((condition, [f.constant(a)?, f.constant(b)?])),
        _ => None,
    }
}

/// Whether a loop's body runs at least once, if that is known.
pub(crate) fn is_entered(f: &Function, inst: Inst) -> Option<bool> {
    let Op::For { compare, .. } = f[inst].op else { return Some(true) };
    let (start, bound) = (f[inst].args[0], f[inst].args[1]);
    match (f.constant(start), f.constant(bound)) {
        (Some(start), Some(end)) => Some(holds(compare, f.ty(bound), start, end)),
        _ if start == bound => Some(holds(compare, f.ty(bound), 0, 0)),
        _ => decide_by_ranges(f, compare, start, bound),
    }
}

pub(crate) fn decide_by_ranges(f: &Function, compare: Compare, left: Value, right: Value) -> Option<bool> {
    let order = Order::of(compare);
    let [a, b] = [left, right].map(|value| Range::of(f, value, order.is_none_or(|order| order.signed)));
    let Some(order) = order else { return (a.high < b.low || b.high < a.low).then_some(compare == Compare::Ne) };
    let (lesser, greater) = if order.less { (a, b) } else { (b, a) };
    let gap = i128::from(order.strict);
    if lesser.high + gap <= greater.low { Some(true) } else { (lesser.low + gap > greater.high).then_some(false) }
}

pub(super) fn simplify_select(r: &mut Rewriter, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
    let ty = r.f.ty(if_true);
    if let Some(bits) = r.f.constant(condition) {
        return Some(if bits == 1 { if_true } else { if_false });
    }
    if are_equal(r.f, if_true, if_false) {
        return Some(if_true);
    }
    if let Some(opposite) = negation_of(r.f, condition) {
        return Some(r.select(opposite, if_false, if_true));
    }
    if ty == Type::Bool {
        let (op, flips, other) = match (r.f.constant(if_true), r.f.constant(if_false)) {
            (_, Some(bits)) => (if bits == 0 { Binary::And } else { Binary::Or }, bits == 1, if_true),
            (Some(bits), _) => (if bits == 0 { Binary::And } else { Binary::Or }, bits == 0, if_false),
            _ => return None,
        };
        let condition = if flips { r.not(condition) } else { condition };
        return Some(r.binary(op, condition, other));
    }
    if let Some((if_true, if_false)) = as_bool(r, if_true).and_then(|first| Some((first, as_bool(r, if_false)?))) {
        let truth = r.select(condition, if_true, if_false);
        return Some(r.cast(Cast::ZExt, truth, ty));
    }
    let (&Op::Compare(compare), &[a, b]) = definition(r.f, condition)? else { return None };
    let order = Order::of(compare).filter(|_| ty.is_int())?;
    let picks = |first, second| are_equal(r.f, a, first) && are_equal(r.f, b, second);
    let op = if picks(if_true, if_false) { order.first() } else { picks(if_false, if_true).then(|| order.last())? };
    Some(r.binary(op, a, b))
}
