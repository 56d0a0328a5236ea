//! Values that differ from a carried value by amounts that do not change in the loop.

use polygpu_ir::{Binary, Cast, Function, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::motion::is_speculatable;
use crate::range::Range;
use crate::rewriter::Rewriter;
use crate::shape::{definition, has_no_wrap};

/// Finds the values that are, or could be, computed before a loop.
pub(super) struct Invariants {
    looping: Inst,
    answers: FxHashMap<Value, bool>,
}

impl Invariants {
    pub fn new(looping: Inst) -> Invariants {
        Invariants { looping, answers: FxHashMap::default() }
    }

    pub fn contains(&mut self, f: &Function, value: Value) -> bool {
        const DEPTH: u32 = 24;
        self.contains_within(f, value, DEPTH)
    }

    fn contains_within(&mut self, f: &Function, value: Value, depth: u32) -> bool {
        if let Some(&answer) = self.answers.get(&value) {
            return answer;
        }
        let movable = f.def_inst(value).filter(|&inst| depth > 0 && is_speculatable(f, inst));
        let answer = !f.is_defined_inside(value, self.looping)
            || movable.is_some_and(|inst| f[inst].args.iter().all(|&arg| self.contains_within(f, arg, depth - 1)));
        self.answers.insert(value, answer);
        answer
    }

    /// Moves the computation of a value that this contains to the rewriter's place, before the loop.
    pub fn hoist(&self, r: &mut Rewriter, value: Value) {
        if let Some(inst) = r.f.def_inst(value).filter(|_| r.f.is_defined_inside(value, self.looping)) {
            r.f[inst].args.clone().into_iter().for_each(|arg| self.hoist(r, arg));
            r.f.remove(inst);
            r.keep(inst);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Increment {
    /// `add` or `sub`. The amount may be wider than the base, and then only its low bits count.
    Integer(Binary, Value),
    Elements {
        count: Value,
        stride: Value,
    },
    Bytes(i64),
}

/// A value as `base` and what has been added to it.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Offset {
    pub base: Value,
    pub increments: Vec<Increment>,
    /// Whether no sum on the way has wrapped as a signed number.
    pub no_wrap: bool,
}

impl Offset {
    pub fn none(base: Value) -> Offset {
        Offset { base, increments: Vec::new(), no_wrap: true }
    }

    /// Takes invariant amounts off `value` for as long as there are any. The base has the type of `value`.
    pub fn of(f: &Function, invariants: &mut Invariants, value: Value) -> Offset {
        let mut found = Offset::none(value);
        let mut current = found.clone();
        while let Some((op, args)) = definition(f, current.base) {
            let mut is_fixed = |position: usize| invariants.contains(f, args[position]);
            let (inner, increment) = match *op {
                Op::Binary(op @ (Binary::Add | Binary::Sub)) if is_fixed(1) => {
                    (0, Some(Increment::Integer(op, args[1])))
                }
                Op::Binary(Binary::Add) if is_fixed(0) => (1, Some(Increment::Integer(Binary::Add, args[0]))),
                Op::Index if is_fixed(1) && is_fixed(2) => {
                    (0, Some(Increment::Elements { count: args[1], stride: args[2] }))
                }
                Op::Field(bytes) => (0, Some(Increment::Bytes(bytes))),
                // C does narrow arithmetic in `int`. Casts that lose none of the value's bits change nothing.
                Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc) if f.ty(args[0]).bits() >= f.ty(value).bits() => {
                    (0, None)
                }
                _ => break,
            };
            current.no_wrap &= has_no_wrap(f, current.base);
            current.increments.extend(increment);
            current.base = args[inner];
            if f.ty(current.base) == f.ty(value) {
                found.increments.append(&mut current.increments);
                (found.base, found.no_wrap) = (current.base, current.no_wrap);
            }
        }
        found.increments.reverse();
        found.no_wrap &= found.exact_total(f).is_none_or(|total| Range::point(total).fits(f.ty(value), true));
        found
    }

    /// The whole amount if it is constant; in bytes for a pointer.
    pub fn constant(&self, f: &Function) -> Option<i64> {
        self.exact_total(f).map(|total| f.ty(self.base).wrap(total as i64))
    }

    fn exact_total(&self, f: &Function) -> Option<i128> {
        let amount = |increment: &Increment| match *increment {
            Increment::Integer(Binary::Add, amount) => f.constant(amount).map(i128::from),
            Increment::Integer(_, amount) => f.constant(amount).map(|amount| -i128::from(amount)),
            Increment::Elements { count, stride } => {
                f.constant(count)?.checked_mul(f.constant(stride)?).map(i128::from)
            }
            Increment::Bytes(bytes) => Some(bytes.into()),
        };
        self.increments.iter().map(amount).sum()
    }

    pub fn hoist(&self, r: &mut Rewriter, invariants: &Invariants) {
        for increment in &self.increments {
            match *increment {
                Increment::Integer(_, amount) => invariants.hoist(r, amount),
                Increment::Elements { count, stride } => {
                    [count, stride].into_iter().for_each(|part| invariants.hoist(r, part))
                }
                Increment::Bytes(_) => {}
            }
        }
    }

    /// Emits the same additions on another base.
    pub fn add_to(&self, r: &mut Rewriter, base: Value) -> Value {
        let ty = r.f.ty(base);
        self.increments.iter().fold(base, |sum, increment| match *increment {
            Increment::Integer(op, amount) => combine(r, op, sum, amount, ty, self.no_wrap),
            Increment::Elements { count, stride } => r.index(sum, count, stride),
            Increment::Bytes(bytes) => r.builder().field(sum, bytes),
        })
    }

    /// Emits what undoes the additions, on an integer.
    pub fn take_from(&self, r: &mut Rewriter, sum: Value) -> Value {
        let ty = r.f.ty(sum);
        self.increments.iter().rev().fold(sum, |rest, increment| match *increment {
            Increment::Integer(Binary::Add, amount) => combine(r, Binary::Sub, rest, amount, ty, self.no_wrap),
            Increment::Integer(_, amount) => combine(r, Binary::Add, rest, amount, ty, self.no_wrap),
            _ => unreachable!("only pointers move by elements or bytes"),
        })
    }
}

fn combine(r: &mut Rewriter, op: Binary, left: Value, amount: Value, ty: Type, no_wrap: bool) -> Value {
    let amount = r.resize(Cast::SExt, amount, ty);
    r.arithmetic(op, left, amount, no_wrap)
}
