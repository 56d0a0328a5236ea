//! Replaces the runtime's queries and barriers by what they come to in their execution domain.
//!
//! A function that is left with no runtime call needs none of the runtime's state.

use polygpu_ir::{GridRegister, Module, Omp, Op, Remarks, Type, ValueMap};
use rustc_hash::FxHashMap;

use super::calls::Calls;
use super::domains::{Domain, Domains};
use super::{Run, rewrite};
use crate::device_runtime::names::{
    ACTIVE_LEVEL, IN_PARALLEL, LEVEL, NUM_TEAMS, NUM_THREADS, TEAM_NUM, THREAD_NUM, callee,
};

const PASS: &str = "fold-runtime";
/// Where a team has one thread.
const ALONE: Domain = Domain::INITIAL.union(Domain::NESTED);
const OUTERMOST_REGION: Domain = Domain::WHOLE_BLOCK.union(Domain::TEAM);

/// Each query, a domain, and the answer there.
const ANSWERS: &[(&str, Domain, Op)] = &[
    (TEAM_NUM, Domain::all(), Op::Grid(GridRegister::BlockIndex, 0)),
    (NUM_TEAMS, Domain::all(), Op::Grid(GridRegister::BlockCount, 0)),
    (THREAD_NUM, ALONE, Op::Const(0)),
    (THREAD_NUM, Domain::WHOLE_BLOCK, Op::Grid(GridRegister::ThreadIndex, 0)),
    (NUM_THREADS, ALONE, Op::Const(1)),
    (NUM_THREADS, Domain::WHOLE_BLOCK, Op::Grid(GridRegister::BlockSize, 0)),
    (LEVEL, Domain::INITIAL, Op::Const(0)),
    (LEVEL, OUTERMOST_REGION, Op::Const(1)),
    (ACTIVE_LEVEL, Domain::INITIAL, Op::Const(0)),
    (IN_PARALLEL, Domain::INITIAL, Op::Const(0)),
    ("omp_is_initial_device", Domain::all(), Op::Const(0)),
];

pub fn fold_runtime(module: &mut Module, run: Run, remarks: &mut Remarks) -> bool {
    let calls = Calls::new(module);
    let domains = Domains::new(module, &calls);
    let mut changed = false;
    for (index, f) in module.functions.iter_mut().enumerate() {
        // None for an instruction that just goes.
        let mut folded = FxHashMap::default();
        for inst in f.walk(f.body()) {
            let loc = f[inst].loc;
            if f[inst].op == Op::Omp(Omp::Barrier) {
                match domains.of(index, f, inst) {
                    Domain::WHOLE_BLOCK => drop(folded.insert(inst, Some(Op::Barrier))),
                    domain if domain.is_within(ALONE) => {
                        remarks.done(PASS, loc, "removed the barrier of a team that has one thread");
                        folded.insert(inst, None);
                    }
                    _ => {}
                }
            }
            let Some(name) = callee(f, inst).filter(|_| calls.is_query(f, inst)) else { continue };
            if f.types(&f[inst].results) != [Type::I32] {
                continue;
            }
            let domain = domains.of(index, f, inst);
            let answers = || ANSWERS.iter().filter(|answer| answer.0 == name);
            if let Some((_, _, answer)) = answers().find(|answer| domain.is_within(answer.1)) {
                let what = if let Op::Const(number) = answer { number.to_string() } else { "a register".into() };
                remarks.done(PASS, loc, format!("replaced `{name}` by {what}"));
                folded.insert(inst, Some(answer.clone()));
            } else if run == Run::Last && answers().any(|answer| domain.intersects(answer.1)) {
                let reason = format!("the answer differs between the callers of `{}`", f.name);
                remarks.missed(PASS, loc, format!("`{name}` is not folded: {reason}; pass it in as an argument"));
            }
        }
        if folded.is_empty() {
            continue;
        }
        let mut replacements = ValueMap::default();
        rewrite(f, |builder, inst| {
            let Some(answer) = folded.remove(&inst) else { return true };
            match (answer, builder.function[inst].results.first().copied()) {
                (Some(op), Some(result)) => drop(replacements.insert(result, builder.value(op, &[], Type::I32))),
                (Some(op), None) => drop(builder.inst(op, &[], &[])),
                (None, _) => {}
            }
            false
        });
        f.replace_uses(&replacements);
        changed = true;
    }
    changed
}
