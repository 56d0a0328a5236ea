//! Finds what repeats in a time loop: pointers that trade places, and remainders of the counter that pick a buffer.

use polygpu_ir::{Binary, Cast, Def, Flags, Function, Inst, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::alias::base_pointer;
use crate::fold::evaluate::evaluate;
use crate::shape::{Carried, carried_values, constant_step, definition, has_no_wrap};

/// Enough for two pairs and a triple that all take turns.
const LONGEST_PERIOD: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    Bits(i64),
    /// It is defined before the loop.
    Value(Value),
}

/// For each iteration of one period, the values of the loop that are the same one period later.
pub(super) struct Period(pub Vec<Vec<(Value, Known)>>);

/// `first + slope * iteration`, and so many times the counter's initial value if that is not constant.
#[derive(Clone, Copy)]
struct Line {
    first: i64,
    slope: i64,
    starts: i64,
    may_wrap: bool,
}

/// A remainder of the counter.
struct Phase {
    value: Value,
    modulus: i64,
    line: Line,
}

impl Period {
    /// The shortest one after which every address that takes turns is what it was. None if none does.
    pub fn of(f: &Function, looping: Inst) -> Option<Period> {
        let inside = f.walk(f[looping].blocks[0]);
        let accesses = inside.iter().filter(|&&inst| matches!(f[inst].op, Op::Load | Op::Store));
        let addresses: Vec<Value> = accesses.map(|&inst| f[inst].args[0]).collect();
        let in_addresses = sources(f, looping, addresses.iter().copied());
        // The model understands `grid[t % 2][i]` as it is, but needs to know which object a pointer points to.
        let in_objects = sources(f, looping, addresses.iter().map(|&address| base_pointer(f, address)));

        let carried = carried_values(f, looping);
        let repeating: Vec<_> = (1..=LONGEST_PERIOD).map(|length| states(f, looping, &carried, length)).collect();
        let repeats_after = |length: usize, value| repeating[length - 1][0].iter().any(|&(param, _)| param == value);
        let takes_turns = |&param: &Value| {
            in_addresses.contains(&param) && !repeats_after(1, param) && [4, 6].iter().any(|&n| repeats_after(n, param))
        };
        let turning: Vec<Value> = carried.iter().map(|one| one.param).filter(takes_turns).collect();
        let phases: Vec<Phase> = inside.iter().filter_map(|&inst| Phase::of(f, looping, inst)).collect();
        let choosing: Vec<&Phase> = phases.iter().filter(|phase| in_objects.contains(&phase.value)).collect();
        if turning.is_empty() && choosing.is_empty() {
            return None;
        }
        let length = (2..=LONGEST_PERIOD).find(|&length| {
            turning.iter().all(|&param| repeats_after(length, param))
                && choosing.iter().all(|phase| length as i64 % phase.modulus == 0)
        })?;
        let mut iterations = repeating[length - 1].clone();
        for Phase { value, modulus, line } in phases.iter().filter(|phase| length as i64 % phase.modulus == 0) {
            for (known, iteration) in iterations.iter_mut().zip(0..) {
                known.push((*value, Known::Bits((line.first + line.slope * iteration).rem_euclid(*modulus))));
            }
        }
        Some(Period(iterations))
    }
}

/// The values in a loop from which `values` come, through loads too.
fn sources(f: &Function, looping: Inst, values: impl Iterator<Item = Value>) -> FxHashSet<Value> {
    let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(values));
    while let Some(value) = pending.pop() {
        if f.is_defined_inside(value, looping) && found.insert(value) {
            let maker = match f.def(value) {
                Def::Result(inst, _) => Some(inst),
                Def::Param(block, _) => f.owner(block).filter(|&owner| owner != looping),
            };
            pending.extend(maker.iter().flat_map(|&inst| &f[inst].args));
        }
    }
    found
}

/// The states, in so many iterations, of the carried values that are then back at their initial values.
fn states(f: &Function, looping: Inst, carried: &[Carried], length: usize) -> Vec<Vec<(Value, Known)>> {
    let mut candidates = carried.to_vec();
    loop {
        let mut states = vec![Vec::from_iter(candidates.iter().map(|one| (one.param, before_loop(f, one.initial))))];
        for iteration in 0..length {
            let mut known = states[iteration].iter().map(|&(param, known)| (param, Some(known))).collect();
            let next = |one: &Carried| Some((one.param, interpret(f, looping, one.next, &mut known)?));
            states.push(candidates.iter().filter_map(next).collect());
        }
        let count = candidates.len();
        candidates.retain(|one| states[length].contains(&(one.param, before_loop(f, one.initial))));
        // What comes back only with the help of a value that does not may fail to the next time.
        if candidates.len() == count {
            states.pop();
            return states;
        }
    }
}

fn before_loop(f: &Function, value: Value) -> Known {
    f.constant(value).map_or(Known::Value(value), Known::Bits)
}

fn interpret(f: &Function, looping: Inst, value: Value, known: &mut FxHashMap<Value, Option<Known>>) -> Option<Known> {
    if f.constant(value).is_some() || !f.is_defined_inside(value, looping) {
        return Some(before_loop(f, value));
    } else if let Some(&answer) = known.get(&value) {
        return answer;
    }
    let (op, args) = definition(f, value).filter(|_| !f.ty(value).is_float())?;
    let mut bits = |arg| match interpret(f, looping, arg, known)? {
        Known::Bits(bits) => Some(bits),
        Known::Value(_) => None,
    };
    let answer = match op {
        Op::Select => bits(args[0]).and_then(|truth| interpret(f, looping, args[2 - usize::from(truth != 0)], known)),
        Op::Binary(_) | Op::Compare(_) | Op::Cast(_) => (args.iter().map(|&arg| bits(arg)).collect::<Option<Vec<_>>>())
            .and_then(|operands| evaluate(op, &operands, f.ty(args[0]), f.ty(value)).map(Known::Bits)),
        _ => None,
    };
    known.insert(value, answer);
    answer
}

impl Phase {
    fn of(f: &Function, looping: Inst, inst: Inst) -> Option<Phase> {
        let Op::Binary(op @ (Binary::And | Binary::SRem | Binary::URem)) = f[inst].op else { return None };
        let (value, operand) = (f[inst].results[0], f.constant(f[inst].args[1])?);
        let modulus = operand.checked_add((op == Binary::And).into()).filter(|modulus| (2..=4).contains(modulus))?;
        let line = Line::of(f, looping, f[inst].args[0], 0).filter(|line| line.starts == 0 && line.slope != 0)?;
        let takes_low_bits = op != Binary::SRem && modulus != 3;
        // No program lives to see a small 64-bit counter come round.
        let keeps_rising = line.first >= 0 && line.slope > 0 && !line.may_wrap;
        (takes_low_bits || op != Binary::And && keeps_rising).then_some(Phase { value, modulus, line })
    }
}

impl Line {
    /// None unless all its numbers are small.
    fn of(f: &Function, looping: Inst, value: Value, depth: u32) -> Option<Line> {
        const MAX_DEPTH: u32 = 6;
        let fixed = Line { first: 0, slope: 0, starts: 0, may_wrap: false };
        let (data, is_wide) = (&f[looping], f.ty(value) == Type::I64);
        let counter = f.block_params(data.blocks[0]).first().filter(|_| data.op != Op::Loop);
        let operand = |value| Line::of(f, looping, value, depth + 1).filter(|_| f.ty(value).bits() >= 32);
        let line = match (definition(f, value), &data.op) {
            _ if depth > MAX_DEPTH || !f.ty(value).is_int() => return None,
            (Some((&Op::Const(first), _)), _) => Line { first, ..fixed },
            _ if counter.is_some() && value == data.args[0] => Line { starts: 1, ..fixed },
            (_, &Op::For { step, .. }) if counter == Some(&value) => {
                let may_wrap = !is_wide && !data.flags.contains(Flags::NO_WRAP);
                Line { slope: step, may_wrap, ..operand(data.args[0])? }
            }
            (Some((&Op::Binary(op @ (Binary::Add | Binary::Sub)), args)), _) => {
                let (left, right, sign) =
                    (operand(args[0])?, operand(args[1])?, if op == Binary::Add { 1 } else { -1 });
                Line {
                    first: left.first + sign * right.first,
                    slope: left.slope + sign * right.slope,
                    starts: left.starts + sign * right.starts,
                    may_wrap: left.may_wrap || right.may_wrap || !is_wide && !has_no_wrap(f, value),
                }
            }
            (Some((Op::Cast(Cast::SExt), args)), _) => operand(args[0])?,
            (Some((Op::Cast(Cast::ZExt | Cast::Trunc), args)), _) => Line { may_wrap: true, ..operand(args[0])? },
            _ => {
                let own = carried_values(f, looping).into_iter().find(|one| one.param == value)?;
                let (slope, no_wrap) = constant_step(f, own.param, own.next)?;
                Line { first: f.constant(own.initial)?, slope, starts: 0, may_wrap: !is_wide && !no_wrap }
            }
        };
        (i32::try_from(line.first).is_ok() && i16::try_from(line.slope).is_ok()).then_some(line)
    }
}
