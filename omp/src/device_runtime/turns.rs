//! OpenMP's locks where the lanes of a warp run in lockstep.
//!
//! A lane that has taken a lock waits there for those that still spin on it, for ever. So the code from where a lock is
//! taken to where it is given back is run by one lane after another. A lane then spins only on other warps.

use std::ops::Range;

use polygpu_ir::{
    Binary, Block, Builder, Compare, Counter, Flags, Function, GridRegister, Inst, Linkage, Module, Name, Op, Type,
    ValueMap, mapped,
};
use rustc_hash::FxHashSet;

use super::names::callee;
use super::survey::Survey;

/// What an instruction does to the locks that a thread holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    None,
    Takes,
    GivesBack,
    Unknown,
}

fn effect_of_routine(name: &str) -> Effect {
    match name {
        "omp_set_lock" | "omp_set_nest_lock" => Effect::Takes,
        "omp_unset_lock" | "omp_unset_nest_lock" => Effect::GivesBack,
        "omp_test_lock" | "omp_test_nest_lock" => Effect::Unknown,
        _ => Effect::None,
    }
}

pub(super) fn take_turns_at_locks(module: &mut Module, survey: &Survey, warp_size: u32) {
    if module.functions.iter().all(|f| effect_of_routine(&f.name) == Effect::None) {
        return;
    }
    let mut turns = Turns { survey, warp_size, unbalanced: FxHashSet::default() };
    for index in survey.graph.reached_from(0..module.functions.len()) {
        let f = &mut module.functions[index];
        if f.linkage != Linkage::Import && !turns.settle(f, f.body(), false) {
            turns.unbalanced.insert(f.name.clone());
        }
    }
}

struct Turns<'s> {
    survey: &'s Survey,
    warp_size: u32,
    /// The functions that leave it to their callers.
    unbalanced: FxHashSet<Name>,
}

impl Turns<'_> {
    /// Gives false if turns must be taken at more than this block.
    fn settle(&self, f: &mut Function, block: Block, is_region: bool) -> bool {
        let insts = f.insts(block).to_vec();
        let effects: Vec<Effect> = insts.iter().map(|&inst| self.effect(f, inst)).collect();
        if effects.iter().all(|&effect| effect == Effect::None) {
            return true;
        }
        let are_joint: Vec<bool> = insts.iter().map(|&inst| self.needs_all_lanes(f, inst)).collect();
        let are_fixed: Vec<bool> =
            insts.iter().zip(&are_joint).map(|(&inst, &joint)| joint || leaves(f, inst)).collect();
        let can_move =
            |ranges: &Vec<Range<usize>>| ranges.iter().all(|range| !are_fixed[range.clone()].contains(&true));
        let ranges = match paired(&effects).filter(can_move) {
            Some(ranges) => ranges,
            None if is_region || are_joint.contains(&true) => widest(&effects, &are_fixed),
            None => return false,
        };
        ranges.into_iter().rev().for_each(|range| self.take_turns(f, block, range));
        true
    }

    fn effect(&self, f: &mut Function, inst: Inst) -> Effect {
        if let Some(name) = callee(f, inst) {
            return if self.unbalanced.contains(name) { Effect::Unknown } else { effect_of_routine(name) };
        }
        let (blocks, is_region) = (f[inst].blocks.clone(), f[inst].op.is_parallel_region());
        let are_settled: Vec<bool> = blocks.into_iter().map(|block| self.settle(f, block, is_region)).collect();
        if are_settled.contains(&false) { Effect::Unknown } else { Effect::None }
    }

    fn needs_all_lanes(&self, f: &Function, inst: Inst) -> bool {
        let is_joint = |inner| f[inner].op.is_parallel_region() || f[inner].op == Op::Barrier;
        self.survey.may_wait_inside(f, inst) || f.walk_inst(inst).into_iter().any(is_joint)
    }

    /// `for turn in 0..warp_size { if lane == turn { range } }`, with the range's values carried out of it.
    fn take_turns(&self, f: &mut Function, block: Block, range: Range<usize>) {
        let insts = f.take_insts(block);
        let (hoisted, moved): (Vec<Inst>, Vec<Inst>) =
            insts[range.clone()].iter().partition(|&&inst| matches!(f[inst].op, Op::Const(_) | Op::Alloca { .. }));
        insts[..range.start].iter().chain(&hoisted).for_each(|&inst| f.append(block, inst));
        let values: Vec<_> = moved.iter().flat_map(|&inst| f[inst].results.clone()).collect();

        let b = &mut Builder { loc: f[insts[range.start]].loc, function: f, block };
        let thread = b.value(Op::Grid(GridRegister::ThreadIndex, 0), &[], Type::I32);
        let lane = b.binary_int(Binary::And, thread, i64::from(self.warp_size) - 1);
        let [start, bound] = [0, self.warp_size].map(|number| b.int(Type::I32, number.into()));
        let zeros: Vec<_> = values.iter().map(|&value| b.int(b.ty(value), 0)).collect();
        let turns = Counter { start, compare: Compare::SLt, bound, step: 1, flags: Flags::NO_WRAP | Flags::ROLLED };
        let results = b.for_(turns, &zeros, |b, turn, earlier| {
            let is_due = b.compare(Compare::Eq, lane, turn);
            let run = |b: &mut Builder| {
                moved.iter().for_each(|&inst| b.function.append(b.block, inst));
                values.clone()
            };
            b.if_else(is_due, run, |_| earlier.to_vec())
        });
        let carried: ValueMap = values.into_iter().zip(results).collect();
        for &inst in &insts[range.end..] {
            f.append(block, inst);
            for inner in f.walk_inst(inst) {
                f[inner].args.iter_mut().for_each(|value| *value = mapped(&carried, *value));
            }
        }
    }
}

/// Whether control may go on elsewhere than after `inst`.
fn leaves(f: &Function, inst: Inst) -> bool {
    f[inst].op.is_terminator() || f.exit_from(inst).is_some()
}

/// From each first lock that is taken to the last that is given back, if all are in pairs.
fn paired(effects: &[Effect]) -> Option<Vec<Range<usize>>> {
    let (mut ranges, mut starts) = (Vec::new(), Vec::new());
    for (position, effect) in effects.iter().enumerate() {
        match effect {
            Effect::None => {}
            Effect::Takes => starts.push(position),
            Effect::GivesBack => ranges.extend(Some(starts.pop()?..position + 1).filter(|_| starts.is_empty())),
            Effect::Unknown => return None,
        }
    }
    starts.is_empty().then_some(ranges)
}

/// Between the fixed instructions, from the first that has an effect to the last.
fn widest(effects: &[Effect], are_fixed: &[bool]) -> Vec<Range<usize>> {
    let positions: Vec<usize> = (0..effects.len()).collect();
    let span = |run: &[usize]| {
        let touching = || run.iter().copied().filter(|&position| effects[position] != Effect::None);
        Some(touching().next()?..touching().next_back()? + 1)
    };
    positions.split(|&position| are_fixed[position]).filter_map(span).collect()
}
