//! Reading and editing the shape of instructions: what defines a value, and what flows through control operations.

use polygpu_ir::{Binary, Block, Flags, Function, Inst, Op, Value, ValueMap, mapped};
use rustc_hash::FxHashSet;

use crate::motion::Effects;

/// The operation that defines `value`, with its operands.
pub(crate) fn definition(f: &Function, value: Value) -> Option<(&Op, &[Value])> {
    f.def_inst(value).map(|inst| (&f[inst].op, &f[inst].args[..]))
}

/// The operands of `value`, if `op` defines it.
pub(crate) fn binary_operands(f: &Function, value: Value, op: Binary) -> Option<(Value, Value)> {
    definition(f, value).filter(|(found, _)| **found == Op::Binary(op)).map(|(_, args)| (args[0], args[1]))
}

pub(crate) fn has_no_wrap(f: &Function, value: Value) -> bool {
    f.def_inst(value).is_some_and(|inst| f[inst].flags.contains(Flags::NO_WRAP))
}

/// How many instructions a function has, not counting constants and terminators.
pub fn size(f: &Function) -> usize {
    block_size(f, f.body())
}

pub(crate) fn block_size(f: &Function, block: Block) -> usize {
    f.walk(block).into_iter().filter(|&inst| !f[inst].op.is_terminator() && !matches!(f[inst].op, Op::Const(_))).count()
}

/// How many blocks deep the innermost instruction of `block` lies in it.
pub(crate) fn nesting(f: &Function, block: Block) -> usize {
    f.insts(block).iter().flat_map(|&inst| &f[inst].blocks).map(|&inner| 1 + nesting(f, inner)).max().unwrap_or(0)
}

/// Whether an error check may end a loop, which then need not reach its bound.
pub(crate) fn holds_trap(f: &Function, looping: Inst) -> bool {
    f.walk_inst(looping).into_iter().any(|inst| f[inst].op == Op::Trap)
}

/// Whether a loop that never reaches its bound might still end, or print. C lets us rule out any other such loop.
pub(crate) fn holds_call_or_trap(f: &Function, looping: Inst) -> bool {
    f.walk_inst(looping).into_iter().any(|inst| f[inst].blocks.is_empty() && Effects::own(f, inst).may_spin)
}

pub(crate) fn yield_of(f: &Function, block: Block) -> Option<Inst> {
    f.terminator(block).filter(|&last| f[last].op == Op::Yield)
}

/// One value that a `for` or `loop` hands from each iteration to the next.
#[derive(Clone, Copy)]
pub(crate) struct Carried {
    pub initial: Value,
    pub param: Value,
    pub next: Value,
    /// Only a `for` has one.
    pub result: Option<Value>,
}

/// The carried values of a loop. One whose body never reaches its end counts as carrying them unchanged.
pub(crate) fn carried_values(f: &Function, inst: Inst) -> Vec<Carried> {
    let (data, body) = (&f[inst], f[inst].blocks[0]);
    let counters = usize::from(data.op != Op::Loop);
    let params = &f.block_params(body)[counters..];
    let next = yield_of(f, body).map_or(params, |end| &f[end].args);
    let carried = |position: usize| Carried {
        initial: data.args[2 * counters + position],
        param: params[position],
        next: next[position],
        result: (counters == 1).then(|| data.results[1 + position]),
    };
    (0..params.len()).map(carried).collect()
}

/// The constant that an iteration adds to the integer `param` to make `next`, and whether the sums never wrap.
pub fn constant_step(f: &Function, param: Value, mut next: Value) -> Option<(i64, bool)> {
    let (mut step, mut no_wrap) = (0i64, true);
    while next != param {
        let (Op::Binary(Binary::Add), &[earlier, amount]) = definition(f, next)? else { return None };
        step = step.checked_add(f.constant(amount)?)?;
        no_wrap &= has_no_wrap(f, next);
        next = earlier;
    }
    Some((step, no_wrap))
}

/// The first `fixed` values, then those of the others that `keep` marks.
fn retained(values: &[Value], fixed: usize, keep: &[bool]) -> Vec<Value> {
    let kept = values[fixed..].iter().zip(keep).filter(|(_, keep)| **keep).map(|(value, _)| value);
    values[..fixed].iter().chain(kept).copied().collect()
}

pub(crate) fn retain_operands(f: &mut Function, inst: Inst, keep: &[bool]) {
    f[inst].args = retained(&f[inst].args, f[inst].args.len() - keep.len(), keep).into();
}

/// Drops the carried values of a loop that `keep` does not mark.
pub(crate) fn retain_carried(f: &mut Function, inst: Inst, keep: &[bool]) {
    let body = f[inst].blocks[0];
    let is_counted = f[inst].op != Op::Loop;
    retain_operands(f, inst, keep);
    f.set_params(body, retained(f.block_params(body), is_counted.into(), keep));
    if let Some(end) = yield_of(f, body) {
        retain_operands(f, end, keep);
    }
    if is_counted {
        f.set_results(inst, &retained(&f[inst].results, 1, keep));
    }
}

/// Drops the results of an `if`, `scope` or `loop` that `keep` does not mark. Breaks are left to the caller.
pub(crate) fn retain_results(f: &mut Function, inst: Inst, keep: &[bool]) {
    f.set_results(inst, &retained(&f[inst].results, 0, keep));
    for end in result_yields(f, inst) {
        retain_operands(f, end, keep);
    }
}

/// The yields that give an `if` or `scope` its results.
pub(crate) fn result_yields(f: &Function, inst: Inst) -> Vec<Inst> {
    let blocks = if f[inst].op.is_loop() { &[] } else { &f[inst].blocks[..] };
    blocks.iter().filter_map(|&block| yield_of(f, block)).collect()
}

/// The `break`s and `yield`s that give an `if`, `scope` or `loop` its results.
pub(crate) fn result_ends(f: &Function, inst: Inst) -> Vec<Inst> {
    let breaks = f.walk_inst(inst).into_iter().filter(|&inner| f[inner].op == Op::Break(inst));
    breaks.chain(result_yields(f, inst)).collect()
}

/// The operands of `insts` and of all that they hold, in order and with repeats.
pub(crate) fn values_used(f: &Function, insts: &[Inst]) -> Vec<Value> {
    insts.iter().flat_map(|&inst| f.walk_inst(inst)).flat_map(|inst| f[inst].args.iter().copied()).collect()
}

/// Those of `insts`, in their order, that it takes to compute `wanted`.
pub(crate) fn slice(f: &Function, insts: &[Inst], wanted: &[Value]) -> Vec<Inst> {
    let mut needed: FxHashSet<Value> = wanted.iter().copied().collect();
    let mut found = Vec::new();
    for &inst in insts.iter().rev() {
        if f[inst].results.iter().any(|result| needed.contains(result)) {
            needed.extend(values_used(f, &[inst]));
            found.push(inst);
        }
    }
    found.reverse();
    found
}

/// Rewrites the operands of `insts`.
pub(crate) fn substitute(f: &mut Function, insts: &[Inst], values: &ValueMap) {
    for &inst in insts {
        for arg in &mut f[inst].args {
            *arg = mapped(values, *arg);
        }
    }
}
