//! Cuts a region's code into statements.
//!
//! A statement is a store with everything that its value is computed from. Computations are repeated in each
//! statement that needs them, so that no scalar ties statements together. Where that would change a result or waste
//! work, neighbouring statements merge, and distant ones share a scalar in memory.

use std::collections::BTreeSet;
use std::ops::Range;

use polygpu_ir::{Block, Flags, Function, Inst, Loc, Op, Value};
use polygpu_poly::{Member, Tree};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::affine::Analysis;
use crate::paths::{Path, number_arrays};
use crate::structure::Structure;
use crate::{Result, obstacle, scalars};

/// More stores than this with no loop between them, as in unrolled code or a struct's copy, are one statement.
const MAX_STATEMENTS_IN_A_ROW: usize = 12;

/// A statement whose accesses are yet to be modelled.
pub struct Draft {
    pub loc: Loc,
    pub block: Block,
    pub insts: Vec<Inst>,
}

pub struct Cut {
    pub statements: Vec<Draft>,
    pub order: Tree,
    pub needed: FxHashSet<Inst>,
}

pub fn cut(analysis: &mut Analysis, structure: &Structure) -> Result<Cut> {
    loop {
        let insts = analysis.function.walk(analysis.function.body());
        let affine_loops = insts.iter().copied().filter(|&inst| analysis.loop_model(inst).is_some()).collect();
        let accesses: Vec<_> = insts.iter().filter_map(|&inst| Some((inst, structure.path(analysis, inst)?))).collect();
        let data = accesses.iter().map(|(inst, path)| (*inst, analysis.data_in(path))).collect();
        let mut cutter = Cutter::new(analysis, structure, affine_loops, &accesses, data);
        let order = cutter.cut_block(analysis.function.body(), 0);
        if cutter.spills.is_empty() {
            let needed = cutter.needed()?;
            return Ok(Cut { statements: cutter.statements, order, needed });
        }
        for (_, inst) in cutter.spills {
            scalars::spill(&mut analysis.function, inst);
        }
    }
}

struct Cutter<'a> {
    function: &'a Function,
    invariants: &'a FxHashSet<Value>,
    structure: &'a Structure,
    affine_loops: FxHashSet<Inst>,
    /// The place of each instruction, and of all that it holds, in the text of the function.
    spans: FxHashMap<Inst, Range<usize>>,
    /// The array of each modelled access.
    arrays: FxHashMap<Inst, usize>,
    /// The values that the subscripts of each modelled access depend on.
    data: FxHashMap<Inst, Vec<Value>>,
    /// The places of the stores to each array, in order.
    stores: FxHashMap<usize, Vec<usize>>,
    statements: Vec<Draft>,
    spills: BTreeSet<(usize, Inst)>,
}

impl<'a> Cutter<'a> {
    fn new(
        analysis: &'a Analysis,
        structure: &'a Structure,
        affine_loops: FxHashSet<Inst>,
        accesses: &[(Inst, Path)],
        data: FxHashMap<Inst, Vec<Value>>,
    ) -> Cutter<'a> {
        let function = &analysis.function;
        let insts = function.walk(function.body());
        let span = |(place, &inst)| (inst, place..place + function.walk_inst(inst).len());
        let spans: FxHashMap<Inst, Range<usize>> = insts.iter().enumerate().map(span).collect();
        let numbers = number_arrays(function, &accesses.iter().map(|(_, path)| path).collect::<Vec<_>>());
        let mut stores: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for ((inst, _), &array) in accesses.iter().zip(&numbers).filter(|((_, path), _)| path.is_write) {
            stores.entry(array).or_default().push(spans[inst].start);
        }
        let arrays = accesses.iter().map(|&(inst, _)| inst).zip(numbers).collect();
        let (invariants, statements, spills) = (&analysis.invariants, Vec::new(), BTreeSet::new());
        Cutter { function, invariants, structure, affine_loops, spans, arrays, data, stores, statements, spills }
    }

    fn cut_block(&mut self, block: Block, depth: usize) -> Tree {
        let (function, structure) = (self.function, self.structure);
        let mut parts = Vec::new();
        let ends_piece = |inst: &Inst| structure.control.contains(inst) || structure.pauses.contains(inst);
        for piece in function.work(block).split_inclusive(ends_piece) {
            let control = piece.last().filter(|last| structure.control.contains(last));
            parts.extend(self.cut_run(block, &piece[..piece.len() - control.iter().len()]));
            for &inner in control.iter().flat_map(|&&control| &function[control].blocks) {
                let is_loop = control.is_some_and(|&control| function[control].op != Op::If);
                let body = self.cut_block(inner, depth + usize::from(is_loop));
                let inside = body.statements();
                parts.push(if is_loop && !inside.is_empty() {
                    Tree::band(Member::counter(&inside, depth), body)
                } else {
                    body
                });
            }
        }
        Tree::sequence(parts)
    }

    /// Cuts instructions that no modelled loop or condition separates.
    fn cut_run(&mut self, block: Block, run: &[Inst]) -> Vec<Tree> {
        let Some(start) = run.first().map(|first| self.spans[first].start) else { return Vec::new() };
        // Each group has the place of its last store, and its instructions by place.
        let mut groups: Vec<(usize, BTreeSet<(usize, Inst)>)> = Vec::new();
        let stores = |inst: &Inst| self.holds(*inst, |inner| matches!(self.function[inner].op, Op::Store | Op::Trap));
        let roots: Vec<Inst> = run.iter().copied().filter(stores).collect();
        let is_divisible = self.structure.divisible.contains(&block)
            && roots.len() <= MAX_STATEMENTS_IN_A_ROW
            && !self.structure.pauses.contains(&run[run.len() - 1]);
        for root in roots {
            let mut members = self.closure(root);
            let mut keep = if is_divisible { groups.len() } else { 0 };
            let mut latest_spill = None;
            for &(place, inst) in members.iter().filter(|&&(_, inst)| inst != root) {
                let must_stay = self.is_pinned(inst) || self.is_overwritten(inst, root);
                if must_stay && place < start {
                    latest_spill = Some((place, inst));
                } else if must_stay && self.is_overwritten(inst, root) {
                    keep = keep.min(groups.partition_point(|group| group.0 < place));
                }
                if must_stay || place >= start && self.is_worth_sharing(inst) {
                    keep = keep.min(groups.iter().position(|group| group.1.contains(&(place, inst))).unwrap_or(keep));
                }
            }
            // What it is computed from may not be needed here any more once it is in memory.
            self.spills.extend(latest_spill);
            groups.drain(keep..).for_each(|(_, mut earlier)| members.append(&mut earlier));
            groups.push((self.spans[&root].start, members));
        }
        let draft = |(_, members): (usize, BTreeSet<(usize, Inst)>)| {
            let insts: Vec<Inst> = members.into_iter().map(|(_, inst)| inst).collect();
            self.statements.push(Draft { loc: self.function[insts[insts.len() - 1]].loc, block, insts });
            Tree::Statement(self.statements.len() - 1)
        };
        groups.into_iter().map(draft).collect()
    }

    /// `root` and the instructions outside it that compute its data.
    fn closure(&self, root: Inst) -> BTreeSet<(usize, Inst)> {
        let (mut members, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(inst) = pending.pop() {
            if members.insert((self.spans[&inst].start, inst)) {
                let inner = self.needed_from(
                    self.function
                        .walk_inst(inst)
                        .into_iter()
                        .filter(|&inner| self.is_always_needed(inner))
                        .chain([inst]),
                    self.spans[&inst].clone(),
                );
                pending.extend(inner.into_iter().filter(|used| !self.spans[&inst].contains(&self.spans[used].start)));
            }
        }
        members
    }

    /// `roots` and what their data comes from, without going on from instructions outside `within`.
    fn needed_from(&self, roots: impl Iterator<Item = Inst>, within: Range<usize>) -> FxHashSet<Inst> {
        let (mut needed, mut pending): (FxHashSet<Inst>, Vec<Inst>) = (FxHashSet::default(), roots.collect());
        while let Some(inst) = pending.pop() {
            if needed.insert(inst) && within.contains(&self.spans[&inst].start) {
                let replaced =
                    if self.affine_loops.contains(&inst) { 2 } else { self.arrays.contains_key(&inst).into() };
                let data = self.function[inst].args[replaced..].iter().filter(|arg| !self.invariants.contains(arg));
                let data = data.chain(self.data.get(&inst).into_iter().flatten());
                let sources = data.filter_map(|&arg| self.function.def_inst(arg));
                pending.extend(sources.filter(|source| !self.structure.control.contains(source)));
            }
        }
        needed
    }

    fn is_always_needed(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        data.op == Op::Store || data.op.is_terminator() || !data.blocks.is_empty() || data.flags.contains(Flags::ERRNO)
    }

    fn needed(&self) -> Result<FxHashSet<Inst>> {
        let held = self
            .statements
            .iter()
            .flat_map(|statement| &statement.insts)
            .flat_map(|&inst| self.function.walk_inst(inst));
        let needed = self.needed_from(held.filter(|&inst| self.is_always_needed(inst)), 0..usize::MAX);
        for inst in self.function.walk(self.function.body()).into_iter().filter(|inst| !needed.contains(inst)) {
            let data = &self.function[inst];
            if data.flags.contains(Flags::ERRNO) {
                return obstacle(data.loc, "a math function is called only for its effect on errno");
            }
            // The overlap check sees only the loads of the host and of statements.
            if data.flags.contains(Flags::GUESSED) && data.results.iter().any(|it| !self.invariants.contains(it)) {
                return obstacle(data.loc, "a value is loaded only to see whether it has changed");
            }
        }
        Ok(needed)
    }

    fn holds(&self, inst: Inst, wanted: impl Fn(Inst) -> bool) -> bool {
        self.function.walk_inst(inst).into_iter().any(wanted)
    }

    /// Whether `inst` must run exactly as often as in the source, or costs too much to run more often.
    fn is_pinned(&self, inst: Inst) -> bool {
        self.holds(inst, |inner| {
            matches!(
                self.function[inner].op,
                Op::Store | Op::Trap | Op::For { .. } | Op::Loop | Op::Math(_) | Op::Binary(polygpu_ir::Binary::FDiv)
            )
        })
    }

    /// Whether statements that both need `inst` should be one. Sharing a load or integer arithmetic is not worth it.
    fn is_worth_sharing(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        !data.blocks.is_empty()
            || data.op != Op::Load && data.results.iter().any(|&result| self.function.ty(result).is_float())
    }

    /// Whether what `inst` reads may have changed by the time that `user` runs.
    fn is_overwritten(&self, inst: Inst, user: Inst) -> bool {
        let from = self.spans[&inst].end;
        let loops =
            self.function.ancestors(self.function.parent(user)).filter(|&outer| self.function[outer].op != Op::If);
        let until = loops
            .filter(|outer| self.spans[outer].start >= from)
            .last()
            .map_or(self.spans[&user].start, |outer| self.spans[&outer].end);
        self.holds(inst, |inner| {
            let stores = self.arrays.get(&inner).and_then(|array| self.stores.get(array));
            stores.is_some_and(|places| {
                places.get(places.partition_point(|&place| place < from)).is_some_and(|&place| place < until)
            })
        })
    }
}
