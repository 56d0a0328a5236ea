//! Offloads the loops of a source-level module: what the C front end does on statements, done on instructions.

mod candidate;
mod replace;

use polygpu_cfront::MAX_NESTS;
use polygpu_ir::{Block, Diagnostic, Function, Inst, Level, Linkage, Loc, Module, Op, Remarks};

use crate::Error;
use crate::link::Names;
use crate::pipeline::Region;
use crate::regions::Regions;
pub use candidate::with_callees;
use candidate::{Range, UseCounts};

/// Gives a host-level module that does what `module` does, and the remarks about loops that stay on the host.
pub(crate) fn offload(mut module: Module, regions: &mut Regions) -> Result<(Module, Remarks), Error> {
    let may_promote = !regions.options.disables("promote-scalars");
    for function in module.functions.iter_mut().filter(|function| function.linkage != Linkage::Import) {
        // A variable in an `alloca` outside a range would look like any other memory from inside.
        if may_promote {
            polygpu_opt::promote_scalars(function, &mut Remarks::default());
        }
        hoist_constants(function);
    }
    let (mut remarks, mut accepted) = (Remarks::default(), Vec::new());
    for (index, function) in module.functions.iter().enumerate() {
        let uses = UseCounts::new(function);
        let mut search =
            Search { module: &module, function, uses, regions, remarks: &mut remarks, accepted: Vec::new() };
        search.block(function.body());
        accepted.extend(search.accepted.into_iter().map(|range| (index, range)));
    }
    let mut names = Names::of(&module);
    let start = |region: &mut Region| regions.images.start(std::mem::take(&mut region.plans));
    let images: Vec<_> = regions.accepted.iter_mut().map(start).collect();
    // Last first: a later range may take an earlier one's outputs, and must already use them when those are replaced.
    for (((function, range), region), image) in accepted.iter().zip(&regions.accepted).zip(images).rev() {
        replace::replace(&mut module, *function, range, region, &image, &mut names);
    }
    module.level = Level::Host;
    regions.images.check().map(|()| (module, remarks))
}

/// Puts constants and addresses first, so that they are never a range's outputs, and addresses are its inputs.
fn hoist_constants(function: &mut Function) {
    let body = function.body();
    let all = function.walk(body);
    let is_constant = |function: &Function, inst: Inst| matches!(function[inst].op, Op::Const(_) | Op::Address(_));
    let mut blocks: Vec<Block> = all.iter().flat_map(|&inst| function[inst].blocks.clone()).collect();
    blocks.insert(0, body);
    for block in blocks {
        let mut insts = function.take_insts(block);
        insts.retain(|&inst| !is_constant(function, inst));
        if block == body {
            insts.splice(0..0, all.iter().copied().filter(|&inst| is_constant(function, inst)));
        }
        insts.into_iter().for_each(|inst| function.append(block, inst));
    }
}

struct Search<'a, 'o> {
    module: &'a Module,
    function: &'a Function,
    uses: UseCounts,
    regions: &'a mut Regions<'o>,
    remarks: &'a mut Remarks,
    /// In the order of [`Regions::accepted`].
    accepted: Vec<Range>,
}

impl Search<'_, '_> {
    fn block(&mut self, block: Block) {
        let function = self.function;
        let insts = function.insts(block);
        let (mut start, mut nests) = (0, 0);
        for (position, &inst) in insts.iter().enumerate() {
            let exit = function.exit_from(inst);
            // The memory of an `alloca` outlives a range, so it cannot move into one.
            if exit.is_some() || function[inst].op.is_terminator() || matches!(function[inst].op, Op::Alloca { .. }) {
                self.run(&insts[start..position]);
                (start, nests) = (position + 1, 0);
            } else if has_loop(function, inst) {
                if nests == MAX_NESTS {
                    self.run(&insts[start..position]);
                    (start, nests) = (position, 0);
                }
                nests += 1;
            }
            if let Some(exit) = exit {
                self.descend(inst, &Diagnostic::new(function[exit].loc, "control leaves the loop early"));
            }
        }
    }

    /// Tries the longest part of `insts` that goes from a loop to a loop, and if it is refused, its parts.
    fn run(&mut self, insts: &[Inst]) {
        let function = self.function;
        let is_nest = |&inst: &Inst| has_loop(function, inst);
        let (Some(first), Some(last)) = (insts.iter().position(is_nest), insts.iter().rposition(is_nest)) else {
            return;
        };
        let insts = &insts[first..=last];
        let range = Range::new(function, insts, &self.uses);
        let Err(refusal) = self.regions.compile(&range.outline(self.module, function), &function.name, |_| Ok(()))
        else {
            return self.accepted.push(range);
        };
        if !refusal.try_parts {
            for inner in insts.iter().flat_map(|&inst| loops(function, inst)) {
                self.stays(function[inner].loc, &refusal.obstacle);
            }
        } else if let &[only] = insts {
            self.descend(only, &refusal.obstacle);
        } else {
            let loc = refusal.obstacle.loc;
            let holds_obstacle = |&inst: &Inst| function.walk_inst(inst).iter().any(|&it| function[it].loc == loc);
            let at = insts.iter().position(holds_obstacle).unwrap_or(insts.len() / 2);
            for part in [&insts[..at], &insts[at..=at], &insts[at + 1..]] {
                self.run(part);
            }
        }
    }

    fn descend(&mut self, inst: Inst, obstacle: &Diagnostic) {
        let data = &self.function[inst];
        if data.op.is_loop() {
            self.stays(data.loc, obstacle);
        }
        data.blocks.iter().for_each(|&block| self.block(block));
    }

    fn stays(&mut self, loc: Loc, obstacle: &Diagnostic) {
        self.remarks.stays_on_host("offload", loc, obstacle, &self.module.files);
    }
}

fn has_loop(function: &Function, inst: Inst) -> bool {
    loops(function, inst).next().is_some()
}

/// The loops in `inst`, itself included.
fn loops(function: &Function, inst: Inst) -> impl Iterator<Item = Inst> {
    function.walk_inst(inst).into_iter().filter(|&inner| function[inner].op.is_loop())
}
