//! Works out the header of a `for` from the condition under which a `loop` goes on.

use polygpu_ir::{Binary, Cast, Compare, Counter, Flags, Function, Inst, Op, Type, Value};

use super::recurrence::{Increment, Invariants, Offset};
use crate::comparison::{Order, negated, swapped};
use crate::fold::conditions::{decide_by_ranges, negation_of};
use crate::range::Range;
use crate::rewriter::Rewriter;
use crate::shape::{Carried, binary_operands, definition, holds_call_or_trap, holds_trap};

/// `extension(carried + offset) compare bound`, where the carried value has a constant step.
#[derive(Clone)]
pub(super) struct Test {
    carried: Carried,
    step: Offset,
    /// The step as a number; in bytes for a pointer.
    amount: i64,
    offset: Offset,
    extension: Option<Cast>,
    compare: Compare,
    bound: Value,
}

/// The header of the new `for`.
pub(super) struct Header {
    pub counter: Counter,
    /// None for a new counter, beside which all carried values stay.
    pub replaces: Option<Replaced>,
}

/// The carried value that the counter takes over: the counter is `extension(value + offset)`.
pub(super) struct Replaced {
    pub offset: Offset,
    pub extension: Option<Cast>,
}

/// The tests that must all hold for `condition` to equal `goes_on`.
pub(super) fn tests(
    f: &Function,
    invariants: &mut Invariants,
    carried: &[Carried],
    condition: Value,
    goes_on: bool,
) -> Option<Vec<Test>> {
    const MOST_TESTS: usize = 8;
    let (mut pending, mut found) = (vec![(condition, goes_on)], Vec::new());
    while let Some((condition, truth)) = pending.pop() {
        if let Some(opposite) = negation_of(f, condition) {
            pending.push((opposite, !truth));
        } else if let Some((a, b)) = binary_operands(f, condition, if truth { Binary::And } else { Binary::Or }) {
            pending.extend([(b, truth), (a, truth)]);
        } else {
            let (&Op::Compare(compare), &[left, right]) = definition(f, condition)? else { return None };
            let compare = if truth { compare } else { negated(compare)? };
            let mut readings = [(left, compare, right), (right, swapped(compare), left)].into_iter();
            found.push(readings.find_map(|reading| Test::new(f, invariants, carried, reading))?);
        }
        if found.len() > MOST_TESTS {
            return None;
        }
    }
    found.iter().all(|test| test.carried.param == found[0].carried.param).then_some(found)
}

impl Test {
    fn new(
        f: &Function,
        invariants: &mut Invariants,
        carried: &[Carried],
        (tested, compare, bound): (Value, Compare, Value),
    ) -> Option<Test> {
        let (extension, narrow) = match definition(f, tested) {
            Some((&Op::Cast(cast @ (Cast::SExt | Cast::ZExt)), &[narrow])) => (Some(cast), narrow),
            _ => (None, tested),
        };
        let offset = Offset::of(f, invariants, narrow);
        let carried = *carried.iter().find(|carried| carried.param == offset.base)?;
        let step = Offset::of(f, invariants, carried.next);
        let amount =
            step.constant(f).filter(|&amount| step.base == carried.param && amount != 0 && amount != i64::MIN)?;
        let approaches = Order::of(compare).map_or(compare == Compare::Ne, |order| order.less == (amount > 0));
        let test = Test { carried, step, amount, offset, extension, compare, bound };
        (approaches && invariants.contains(f, bound)).then_some(test)
    }

    /// Whether the tested value, before any extension, never wraps as a signed number.
    fn no_wrap(&self) -> bool {
        self.step.no_wrap && self.offset.no_wrap
    }

    /// Whether the test would end the loop before the counter wraps, even if no other exit were taken first.
    pub fn ends_in_time(&self, f: &Function) -> bool {
        let (is_pointer, is_plain) = (f.ty(self.bound).is_ptr(), self.extension.is_none() && self.amount.abs() == 1);
        Order::of(self.compare).is_some_and(|order| is_pointer || self.no_wrap() || is_plain && order.strict)
    }

    fn hoist(&self, r: &mut Rewriter, invariants: &Invariants) {
        invariants.hoist(r, self.bound);
        self.offset.hoist(r, invariants);
    }

    /// Whether a counter of the extended type goes through the same values as the narrow one.
    fn may_widen(&self, f: &Function, looping: Inst) -> bool {
        let is_signed = self.extension == Some(Cast::SExt);
        if is_signed && self.no_wrap() {
            return true;
        }
        let Some(order) = Order::of(self.compare).filter(|order| order.signed || !is_signed) else { return false };
        let overshoot = i128::from(self.amount) - i128::from(order.unit()) * i128::from(order.strict);
        let last = Range::of(f, self.bound, order.signed).combine(Binary::Add, Range::point(overshoot));
        let all = Range::of_type(f.ty(self.carried.param), is_signed);
        // A counter that wraps by single steps passes the test with every value. Without a call, such a loop
        // could only run for ever, which C lets us rule out (C11 6.8.5p6).
        (if order.less { last.high <= all.high } else { last.low >= all.low })
            || (self.amount.abs() == 1 && !holds_call_or_trap(f, looping))
    }

    /// The header for a loop that tests at its top. Emits nothing if there is none.
    fn header(mut self, r: &mut Rewriter, invariants: &Invariants, looping: Inst) -> Option<Header> {
        let ty = r.f.ty(self.carried.param);
        let narrows = self.extension.is_some() && !self.may_widen(r.f, looping);
        if narrows {
            let is_signed = self.extension.take() == Some(Cast::SExt);
            if self.compare != Compare::Ne || !Range::of(r.f, self.bound, true).fits(ty, is_signed) {
                return None;
            }
        }
        self.hoist(r, invariants);
        if ty.is_ptr() {
            return Some(self.count_elements(r, looping));
        }
        if narrows {
            self.bound = r.cast(Cast::Trunc, self.bound, ty);
        }
        self.move_offset_into_constant_bound(r);
        let start = self.offset.add_to(r, self.carried.initial);
        let start = self.extension.map_or(start, |extension| r.cast(extension, start, r.f.ty(self.bound)));
        let stops_at_bound = matches!(self.compare, Compare::SLt | Compare::SGt) && self.amount.abs() == 1;
        let no_wrap = self.no_wrap() || self.extension.is_some() || stops_at_bound;
        let flags = if no_wrap { Flags::NO_WRAP } else { Flags::empty() };
        Some(Header {
            counter: Counter { start, compare: self.compare, bound: self.bound, step: self.amount, flags },
            replaces: Some(Replaced { offset: self.offset, extension: self.extension }),
        })
    }

    /// `i + 1 < 10` is `i < 9`. With other bounds the subtraction might wrap, so the counter becomes `i + 1`.
    fn move_offset_into_constant_bound(&mut self, r: &mut Rewriter) {
        let (Some(offset), Some(bound)) = (self.offset.constant(r.f), r.f.constant(self.bound)) else { return };
        let ty = r.f.ty(self.bound);
        let is_exact = self.offset.no_wrap && Range::point(i128::from(bound) - i128::from(offset)).fits(ty, true);
        if self.extension.is_none() && Order::of(self.compare).is_none_or(|order| order.signed && is_exact) {
            self.bound = r.constant(ty, bound.wrapping_sub(offset));
            self.offset = Offset::none(self.offset.base);
        }
    }

    /// For a pointer: a counter of the elements that it has moved.
    fn count_elements(&self, r: &mut Rewriter, looping: Inst) -> Header {
        let stride = match self.step.increments[..] {
            [Increment::Elements { stride, .. }] if let Some(stride @ 1..) = r.f.constant(stride) => stride,
            _ => self.amount.abs(),
        };
        let strict = Order::of(self.compare).is_none_or(|order| order.strict);
        let order = Order { signed: true, less: self.amount > 0, strict };
        let first = self.offset.add_to(r, self.carried.initial);
        let mut bound = elements_between(r, first, self.bound, stride, order.less == order.strict);
        let start = r.constant(Type::I64, 0);
        // A pointer that misses a bound tested with `!=` leaves its array, unless an error check stops it.
        let mut compare = order.compare();
        if self.compare == Compare::Ne && holds_trap(r.f, looping) {
            // An end between two elements is never met, and nor is a count behind the start.
            let other = elements_between(r, first, self.bound, stride, !order.less);
            let (is_whole, behind) = (r.compare(Compare::Eq, bound, other), r.constant(Type::I64, -order.unit()));
            (compare, bound) = (Compare::Ne, r.select(is_whole, bound, behind));
        }
        let counter = Counter { start, compare, bound, step: self.amount / stride, flags: Flags::NO_WRAP };
        Header { counter, replaces: None }
    }
}

/// `(to - from) / stride`, rounded up or down.
fn elements_between(r: &mut Rewriter, from: Value, to: Value, stride: i64, rounds_up: bool) -> Value {
    let zero = r.constant(Type::I64, 0);
    let readings = |pointer: Value| match definition(r.f, pointer) {
        Some((Op::Index, &[base, index, own])) if r.f.constant(own) == Some(stride) => [(pointer, zero), (base, index)],
        _ => [(pointer, zero); 2],
    };
    let mut pairs = readings(from).into_iter().flat_map(|first| readings(to).map(|last| (first, last)));
    if let Some((first, last)) = pairs.find(|(first, last)| first.0 == last.0) {
        let [first, last] = [first.1, last.1].map(|index| r.cast(Cast::SExt, index, Type::I64));
        return r.arithmetic(Binary::Sub, last, first, true);
    }
    let [from, to] = [from, to].map(|pointer| r.cast(Cast::Bits, pointer, Type::I64));
    let bytes = r.arithmetic(Binary::Sub, to, from, true);
    let bytes = r.arithmetic_int(Binary::Add, bytes, if rounds_up { stride - 1 } else { 0 }, true);
    if stride.count_ones() == 1 {
        return r.arithmetic_int(Binary::AShr, bytes, stride.trailing_zeros().into(), false);
    }
    let [is_negative, bias] = [r.compare(Compare::SLt, bytes, zero), r.constant(Type::I64, stride - 1)];
    let bias = r.select(is_negative, bias, zero);
    let bytes = r.arithmetic(Binary::Sub, bytes, bias, true);
    r.arithmetic_int(Binary::SDiv, bytes, stride, false)
}

/// The header for a loop that makes these tests before each iteration.
pub(super) fn header_for_top(
    r: &mut Rewriter,
    invariants: &Invariants,
    looping: Inst,
    tests: &[Test],
) -> Option<Header> {
    let (first, others) = tests.split_first()?;
    if others.is_empty() {
        return first.clone().header(r, invariants, looping);
    }
    let orders: Vec<Order> = tests.iter().map(|test| Order::of(test.compare)).collect::<Option<_>>()?;
    let ty = r.f.ty(first.carried.param);
    let tests_one_value = tests.iter().zip(&orders).all(|(test, order)| {
        (&test.offset, test.extension, r.f.ty(test.bound), order.signed)
            == (&first.offset, first.extension, r.f.ty(first.bound), orders[0].signed)
    });
    let mut merged = first.clone();
    let bounds: Vec<Value> = if ty.is_int() && tests_one_value {
        if first.extension.is_some() && !first.may_widen(r.f, looping) {
            return None;
        }
        tests.iter().for_each(|test| test.hoist(r, invariants));
        tests.iter().map(|test| test.bound).collect()
    } else {
        // In 64 bits, each test of an `int` that does not wrap can be solved for the counter.
        let is_solvable = |(test, order): (&Test, &Order)| {
            let has_room =
                test.extension.is_none() || (test.extension == Some(Cast::SExt) && test.offset.increments.is_empty());
            order.signed && test.no_wrap() && has_room
        };
        if ty != Type::I32 || !tests.iter().zip(&orders).all(is_solvable) {
            return None;
        }
        (merged.offset, merged.extension) = (Offset::none(first.carried.param), Some(Cast::SExt));
        let solve = |test: &Test| {
            test.hoist(r, invariants);
            let bound = r.cast(Cast::SExt, test.bound, Type::I64);
            test.offset.take_from(r, bound)
        };
        tests.iter().map(solve).collect()
    };
    let (bound, order) = bounds.into_iter().zip(orders).reduce(|one, other| tighter(r, one, other))?;
    (merged.bound, merged.compare) = (bound, order.compare());
    merged.header(r, invariants, looping)
}

/// One bound that stops a counter where the first of two does.
fn tighter(r: &mut Rewriter, one: (Value, Order), other: (Value, Order)) -> (Value, Order) {
    if one.1 == other.1 {
        return (r.binary(one.1.first(), one.0, other.0), one.1);
    }
    let ((excluded, order), (included, _)) = if one.1.strict { (one, other) } else { (other, one) };
    // One step past the included bound may wrap, but not where it is the nearer one.
    let is_nearer = r.compare(order.compare(), included, excluded);
    let past = r.arithmetic_int(Binary::Add, included, order.unit(), order.signed);
    (r.select(is_nearer, past, excluded), order)
}

/// The header for a loop that tests its counter's next value after each iteration: the bound lets the first one in.
pub(super) fn header_for_bottom(
    r: &mut Rewriter,
    invariants: &Invariants,
    looping: Inst,
    tests: &[Test],
) -> Option<Header> {
    let [test] = tests else { return None };
    let (initial, ty) = (test.carried.initial, r.f.ty(test.carried.param));
    let first_step_is_plain = match Order::of(test.compare) {
        // With `!=` and a start at the bound, the loop runs on until it overflows or an error check stops it.
        None if holds_trap(r.f, looping) && decide_by_ranges(r.f, Compare::Ne, initial, test.bound) != Some(true) => {
            false
        }
        _ if ty.is_ptr() => true,
        _ if test.extension == Some(Cast::ZExt) => false,
        Some(order) if order.signed && test.no_wrap() => true,
        None if test.no_wrap() => true,
        _ if test.extension.is_some() => false,
        Some(order) => {
            let next = Range::of(r.f, initial, order.signed).combine(Binary::Add, Range::point(test.amount.into()));
            next.fits(ty, order.signed)
        }
        None => decide_by_ranges(r.f, Compare::Ne, initial, test.bound) == Some(true),
    };
    if test.offset.constant(r.f) != Some(test.amount) || !first_step_is_plain {
        return None;
    }
    let offset = Offset { no_wrap: test.offset.no_wrap, ..Offset::none(test.carried.param) };
    let mut header = Test { offset, ..test.clone() }.header(r, invariants, looping)?;
    let counter = &mut header.counter;
    if let Some(order) = Order::of(counter.compare) {
        let reach = if order.strict { order.unit() } else { 0 };
        let least = r.arithmetic_int(Binary::Add, counter.start, reach, order.signed);
        counter.bound = r.binary(order.last(), counter.bound, least);
    }
    Some(header)
}
