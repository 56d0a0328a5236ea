//! Computes the other induction variables of a `for` from its counter.

use polygpu_ir::{Binary, Cast, Compare, Flags, Function, Inst, Op, Type, Unary, Value, ValueMap};

use super::recurrence::{Increment, Invariants, Offset};
use crate::comparison::Order;
use crate::range::{Range, never_wraps};
use crate::rewriter::Rewriter;
use crate::shape::{Carried, carried_values, retain_carried};

/// Puts a `for` in its place. Each carried value that moves by an invariant step becomes
/// `initial + iterations * step`, in the body and after it. One that alternates between two values becomes a choice.
pub(super) fn place_with_closed_forms(r: &mut Rewriter, counted: Inst) {
    let Some(progress) = Progress::of(r.f, counted) else { return r.keep(counted) };
    let (body, mut invariants) = (r.f[counted].blocks[0], Invariants::new(counted));
    let (mut keep, mut finals) = (Vec::new(), Vec::new());
    for carried in carried_values(r.f, counted) {
        let step = Offset::of(r.f, &mut invariants, carried.next);
        let variable = if step.base == carried.param {
            step.hoist(r, &invariants);
            Some(Variable::new(r, carried.initial, &step))
        } else {
            Variable::alternating(r, carried)
        };
        keep.push(variable.is_none());
        if let Some(variable) = variable {
            let now = Place { counter: r.f.block_params(body)[0], is_on_a_step: true };
            let value = r.prepend(body, |r| variable.at(r, &progress, now));
            r.replace(carried.param, value);
            finals.extend(carried.result.map(|result| (result, variable)));
        }
    }
    retain_carried(r.f, counted, &keep);
    r.keep(counted);
    if !finals.is_empty() {
        let end = progress.end(r);
        for (result, variable) in finals {
            let value = variable.at(r, &progress, end);
            r.replace(result, value);
        }
    }
}

/// Emits the number of iterations of a `for`, as an unsigned number of its counter's type.
pub(super) fn trip_count(r: &mut Rewriter, counted: Inst) -> Option<Value> {
    let progress = Progress::of(r.f, counted)?;
    let end = progress.end(r);
    Some(progress.iterations(r, end, r.f.ty(progress.start)).value)
}

/// A value, and whether it is the true number when read as signed, rather than just its low bits.
#[derive(Clone, Copy)]
struct Number {
    value: Value,
    is_exact: bool,
}

impl Number {
    fn combine(self, r: &mut Rewriter, op: Binary, other: Number, is_known_to_fit: bool) -> Number {
        let is_exact =
            self.is_exact && other.is_exact && (is_known_to_fit || never_wraps(r.f, op, self.value, other.value));
        Number { value: r.arithmetic(op, self.value, other.value, is_exact), is_exact }
    }

    fn exact(value: Value) -> Number {
        Number { value, is_exact: true }
    }

    /// As a type that is no wider.
    fn truncate(self, r: &mut Rewriter, ty: Type) -> Number {
        let is_exact = self.is_exact && Range::of(r.f, self.value, true).fits(ty, true);
        Number { value: r.cast(Cast::Trunc, self.value, ty), is_exact }
    }
}

enum Variable {
    Integer {
        initial: Value,
        amount: Number,
        no_wrap: bool,
    },
    /// Each move is a count of elements and their stride.
    Pointer {
        initial: Value,
        moves: Vec<(Value, Value)>,
    },
    /// Its values after an even and an odd number of iterations.
    Alternating([Value; 2]),
}

impl Variable {
    /// For a step that undoes itself: `current = 1 - current`, `current ^= 1` and `sign = -sign`.
    fn alternating(r: &mut Rewriter, carried: Carried) -> Option<Variable> {
        let step = r.f.def_inst(carried.next)?;
        let is_involution = match (&r.f[step].op, &r.f[step].args[..]) {
            (Op::Binary(Binary::Sub), &[fixed, own]) | (Op::Binary(Binary::Xor), &[own, fixed]) => {
                own == carried.param && r.f.constant(fixed).is_some()
            }
            (op, args) => *op == Op::Unary(Unary::FNeg) && args == [carried.param],
        };
        let mut values = is_involution.then(|| ValueMap::from_iter([(carried.param, carried.initial)]))?;
        r.emit_again(step, &mut values);
        Some(Variable::Alternating([carried.initial, values[&carried.next]]))
    }

    fn new(r: &mut Rewriter, initial: Value, step: &Offset) -> Variable {
        let ty = r.f.ty(initial);
        let (mut amount, mut moves) = (None, Vec::new());
        for &increment in &step.increments {
            match increment {
                Increment::Integer(op, part) => {
                    let sum = amount.unwrap_or_else(|| Number::exact(r.constant(ty, 0)));
                    let part = Number::exact(part).truncate(r, ty);
                    amount = Some(sum.combine(r, op, part, false));
                }
                Increment::Elements { count, stride } => moves.push((r.cast(Cast::SExt, count, Type::I64), stride)),
                Increment::Bytes(bytes) => {
                    moves.push((r.constant(Type::I64, bytes.signum()), r.constant(Type::I64, bytes.wrapping_abs())));
                }
            }
        }
        match amount {
            Some(amount) => Variable::Integer { initial, amount, no_wrap: step.no_wrap },
            None => Variable::Pointer { initial, moves },
        }
    }

    fn at(&self, r: &mut Rewriter, progress: &Progress, place: Place) -> Value {
        match *self {
            Variable::Integer { initial, amount, no_wrap } => {
                // A variable that does not wrap, and moves away from zero, has moved less than its own size.
                let [from, by] = [initial, amount.value].map(|value| Range::of(r.f, value, true));
                let leaves_zero = from == Range::point(0) || from.low.min(by.low) >= 0 || from.high.max(by.high) <= 0;
                let moved = progress.total(r, place, amount, no_wrap && leaves_zero);
                Number::exact(initial).combine(r, Binary::Add, moved, no_wrap).value
            }
            Variable::Pointer { initial, ref moves } => moves.iter().fold(initial, |pointer, &(count, stride)| {
                let moved = progress.total(r, place, Number::exact(count), true);
                r.index(pointer, moved.value, stride)
            }),
            Variable::Alternating([even, odd]) => {
                let iterations = progress.iterations(r, place, r.f.ty(place.counter)).value;
                let (parity, zero) =
                    (r.arithmetic_int(Binary::And, iterations, 1, false), r.constant(r.f.ty(iterations), 0));
                let is_even = r.compare(Compare::Eq, parity, zero);
                r.select(is_even, even, odd)
            }
        }
    }
}

/// A point in the loop's run: the first time that the counter is at or past `counter`.
#[derive(Clone, Copy)]
struct Place {
    counter: Value,
    /// Whether the counter takes exactly this value.
    is_on_a_step: bool,
}

/// A `for` whose counter shows how many iterations have run, since it never comes round.
struct Progress {
    start: Value,
    bound: Value,
    step: i64,
    order: Option<Order>,
    /// Whether the counter moves steadily as a signed number or as an unsigned one; none if it may wrap as both.
    signed: Option<bool>,
}

impl Progress {
    fn of(f: &Function, counted: Inst) -> Option<Progress> {
        let Op::For { compare, step } = f[counted].op else { return None };
        let (start, bound, no_wrap) =
            (f[counted].args[0], f[counted].args[1], f[counted].flags.contains(Flags::NO_WRAP));
        // With such a step a counter that came round would repeat its values, and a `for` ends.
        let divides_range = step.checked_abs()?.count_ones() == 1;
        let order = Order::of(compare);
        let signed = match order {
            Some(order) => {
                let last = Range::of(f, bound, order.signed).combine(Binary::Add, Range::point(step.into()));
                let is_steady = divides_range || (order.signed && no_wrap) || last.fits(f.ty(bound), order.signed);
                (is_steady && order.less == (step > 0)).then_some(Some(order.signed))?
            }
            None => (compare == Compare::Ne && (no_wrap || divides_range)).then_some(no_wrap.then_some(true))?,
        };
        Some(Progress { start, bound, step, order, signed })
    }

    fn end(&self, r: &mut Rewriter) -> Place {
        let Some(order) = self.order else { return Place { counter: self.bound, is_on_a_step: true } };
        let past = r.arithmetic_int(Binary::Add, self.bound, if order.strict { 0 } else { order.unit() }, order.signed);
        Place { counter: r.binary(order.last(), past, self.start), is_on_a_step: self.step.abs() == 1 }
    }

    /// `amount` times the number of iterations before `place`.
    fn total(&self, r: &mut Rewriter, place: Place, amount: Number, is_known_to_fit: bool) -> Number {
        let ty = r.f.ty(amount.value);
        let multiple =
            r.f.constant(amount.value).filter(|&amount| place.is_on_a_step && amount.checked_rem(self.step) == Some(0));
        let (count, factor) =
            match multiple.map(|amount| amount / self.step).filter(|&factor| factor != ty.wrap(1 << (ty.bits() - 1))) {
                Some(factor) => {
                    let value = r.constant(ty, factor.abs());
                    (self.difference(r, place.counter, factor > 0, ty), Number { value, ..amount })
                }
                None => (self.iterations(r, place, ty), amount),
            };
        count.combine(r, Binary::Mul, factor, is_known_to_fit)
    }

    fn iterations(&self, r: &mut Rewriter, place: Place, ty: Type) -> Number {
        let size = self.step.abs();
        if size == 1 {
            return self.difference(r, place.counter, self.step > 0, ty);
        }
        let distance = self.difference(r, place.counter, self.step > 0, Type::I64);
        let slack = if place.is_on_a_step { 0 } else { size - 1 };
        let slack_value = Number::exact(r.constant(Type::I64, slack));
        let value = if distance.is_exact && never_wraps(r.f, Binary::Add, distance.value, slack_value.value) {
            let rounded = distance.combine(r, Binary::Add, slack_value, true);
            r.arithmetic_int(Binary::SDiv, rounded.value, size, false)
        } else if slack == 0 {
            r.arithmetic_int(Binary::UDiv, distance.value, size, false)
        } else {
            let [quotient, rest] =
                [Binary::UDiv, Binary::URem].map(|op| r.arithmetic_int(op, distance.value, size, false));
            let extra = r.arithmetic_int(Binary::UMin, rest, 1, false);
            r.binary(Binary::Add, quotient, extra)
        };
        Number::exact(value).truncate(r, ty)
    }

    /// `counter - start` if `is_forward`, else `start - counter`.
    fn difference(&self, r: &mut Rewriter, counter: Value, is_forward: bool, ty: Type) -> Number {
        let ends = if is_forward { [counter, self.start] } else { [self.start, counter] };
        let is_wider = ty.bits() > r.f.ty(counter).bits();
        let [left, right] = match self.signed {
            Some(signed) if is_wider => {
                ends.map(|end| Number::exact(r.cast(if signed { Cast::SExt } else { Cast::ZExt }, end, ty)))
            }
            None if is_wider => {
                let distance = self.difference(r, counter, self.step > 0, r.f.ty(counter));
                let ends = [r.cast(Cast::ZExt, distance.value, ty), r.constant(ty, 0)].map(Number::exact);
                if is_forward == (self.step > 0) { ends } else { [ends[1], ends[0]] }
            }
            signed => ends.map(|value| {
                let is_exact = signed.is_some_and(|signed| signed || Range::of(r.f, value, true).low >= 0);
                Number { value, is_exact }
            }),
        };
        left.combine(r, Binary::Sub, right, false).truncate(r, ty)
    }
}
