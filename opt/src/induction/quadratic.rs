//! Closed forms for integers whose step changes with the counter, as the position in a packed triangle does.

use std::collections::BTreeMap;

use polygpu_ir::{Binary, Compare, Function, Inst, Op, Remarks, Type, Value};

use super::closed_form::trip_count;
use crate::rewriter::Rewriter;
use crate::shape::{carried_values, definition, has_no_wrap, retain_carried};

const MAX_DEPTH: u32 = 12;

/// Replaces each carried integer of a `for` that moves by a linear function of the counter. What it becomes is not
/// affine, but it no longer ties one iteration to the next.
pub fn quadratic_induction(f: &mut Function, _: &mut Remarks) -> bool {
    Rewriter::run_inside_out(f, |r, inst| match r.f[inst].op {
        Op::For { step: step @ (1 | -1), .. } => {
            r.resolve_inside(inst);
            place(r, inst, step)
        }
        _ => r.keep(inst),
    })
}

/// A sum of multiples of values, in wrapping arithmetic. The constant is the multiple of none.
#[derive(Clone, Default)]
struct Sum(BTreeMap<Option<Value>, i64>);

impl Sum {
    fn of(value: Option<Value>, multiple: i64) -> Sum {
        Sum::default().plus(&Sum([(value, multiple)].into()), 1)
    }

    fn plus(mut self, other: &Sum, factor: i64) -> Sum {
        for (&value, multiple) in &other.0 {
            let own = self.0.entry(value).or_default();
            *own = own.wrapping_add(multiple.wrapping_mul(factor));
        }
        self.0.retain(|_, multiple| *multiple != 0);
        self
    }

    fn take(&mut self, value: Value) -> i64 {
        self.0.remove(&Some(value)).unwrap_or(0)
    }

    fn constant(&self) -> Option<i64> {
        self.0.keys().all(Option::is_none).then(|| self.0.get(&None).copied().unwrap_or(0))
    }
}

/// With `exact`, only operations that do not wrap are taken apart, so that the sum is the true number.
fn expand(f: &Function, counted: Inst, value: Value, exact: bool, depth: u32) -> Sum {
    let part = |value| expand(f, counted, value, exact, depth - 1);
    if let Some(constant) = f.constant(value) {
        return Sum::of(None, constant);
    }
    match definition(f, value).filter(|_| depth > 0) {
        Some((Op::Binary(Binary::SMax), &[left, right])) if is_at_least(f, counted, [left, right], depth - 1) => {
            part(left)
        }
        Some((Op::Binary(Binary::SMax), &[left, right])) if is_at_least(f, counted, [right, left], depth - 1) => {
            part(right)
        }
        _ if exact && !has_no_wrap(f, value) => Sum::of(Some(value), 1),
        Some((Op::Binary(Binary::Add), &[left, right])) => part(left).plus(&part(right), 1),
        Some((Op::Binary(Binary::Sub), &[left, right])) => part(left).plus(&part(right), -1),
        Some((Op::Binary(Binary::Mul), &[left, right])) if let Some(factor @ -8..=8) = f.constant(right) => {
            Sum::default().plus(&part(left), factor)
        }
        _ => Sum::of(Some(value), 1),
    }
}

/// Whether `left >= right` in every iteration.
fn is_at_least(f: &Function, counted: Inst, [left, right]: [Value; 2], depth: u32) -> bool {
    let exactly = |value| expand(f, counted, value, true, depth.min(MAX_DEPTH / 3));
    let (start, bound) = (exactly(f[counted].args[0]), exactly(f[counted].args[1]));
    let beside = |distance| bound.clone().plus(&Sum::of(None, distance), 1);
    let [least, greatest] = match f[counted].op {
        Op::For { compare: Compare::SLt, step: 1 } => [start, beside(-1)],
        Op::For { compare: Compare::SLe, step: 1 } => [start, beside(0)],
        Op::For { compare: Compare::SGt, step: -1 } => [beside(1), start],
        Op::For { compare: Compare::SGe, step: -1 } => [beside(0), start],
        _ => return false,
    };
    let mut excess = exactly(left).plus(&exactly(right), -1);
    let slope = excess.take(f.block_params(f[counted].blocks[0])[0]);
    let smallest = excess.plus(if slope > 0 { &least } else { &greatest }, slope);
    f.ty(left) == Type::I32 && smallest.constant().is_some_and(|smallest| smallest >= 0)
}

fn place(r: &mut Rewriter, counted: Inst, direction: i64) {
    let (body, start) = (r.f[counted].blocks[0], r.f[counted].args[0]);
    let (counter, ty) = (r.f.block_params(body)[0], r.f.ty(start));
    let (mut keep, mut finals) = (Vec::new(), Vec::new());
    for carried in carried_values(r.f, counted) {
        let mut step = expand(r.f, counted, carried.next, false, MAX_DEPTH);
        let (own, slope) = (step.take(carried.param), step.take(counter));
        let is_linear = step.0.keys().flatten().all(|&value| !r.f.is_defined_inside(value, counted));
        let suits = own == 1 && slope != 0 && is_linear && r.f.ty(carried.param) == ty;
        let Some(trips) = suits.then(|| trip_count(r, counted)).flatten() else {
            keep.push(true);
            continue;
        };
        keep.push(false);
        let mut first_step = r.constant(ty, 0);
        for (value, multiple) in step.plus(&Sum::of(Some(start), slope), 1).0 {
            let value = value.unwrap_or_else(|| r.constant(ty, 1));
            let term = r.arithmetic_int(Binary::Mul, value, multiple, false);
            first_step = r.arithmetic(Binary::Add, first_step, term, false);
        }
        let after =
            |r: &mut Rewriter, trips| after(r, carried.initial, first_step, slope.wrapping_mul(direction), trips);
        let value = r.prepend(body, |r| {
            let [far, near] = if direction > 0 { [counter, start] } else { [start, counter] };
            let trips = r.arithmetic(Binary::Sub, far, near, false);
            after(r, trips)
        });
        r.replace(carried.param, value);
        finals.extend(carried.result.map(|result| (result, after(r, trips))));
    }
    retain_carried(r.f, counted, &keep);
    r.keep(counted);
    finals.into_iter().for_each(|(result, value)| r.replace(result, value));
}

/// `initial + trips * first_step + growth * trips * (trips - 1) / 2`. The even factor is halved first, so that the low
/// bits are right even if the product wraps.
fn after(r: &mut Rewriter, initial: Value, first_step: Value, growth: i64, trips: Value) -> Value {
    let (half, fewer) =
        (r.arithmetic_int(Binary::LShr, trips, 1, false), r.arithmetic_int(Binary::Sub, trips, 1, false));
    let odd = r.arithmetic_int(Binary::Or, fewer, 1, false);
    let pairs = r.arithmetic(Binary::Mul, half, odd, false);
    let parts =
        [r.arithmetic(Binary::Mul, trips, first_step, false), r.arithmetic_int(Binary::Mul, pairs, growth, false)];
    parts.into_iter().fold(initial, |sum, part| r.arithmetic(Binary::Add, sum, part, false))
}
