//! Error exits, such as a failed `assert`: where the source would take one, the original code must run.
//!
//! One whose condition is affine becomes an assumption. Any other is a `trap` that sets the status word, as a math call
//! that would set `errno` does. The device then goes on where the source would not, so that must be harmless.

use polygpu_ir::{Flags, Function, Inst, Module, Op};
use polygpu_opt::motion::Effects;
use rustc_hash::FxHashSet;

use crate::affine::Analysis;
use crate::invariant_load::representatives;
use crate::paths::Path;
use crate::{Assumption, AssumptionKind, Result, Scop, obstacle};

/// Turns the calls that stand for error exits into `trap`s.
pub fn mark_error_exits(module: &mut Module) {
    let call = Op::Call(polygpu_ir::ERROR_EXIT.into());
    for function in &mut module.functions {
        for inst in function.walk(function.body()) {
            if function[inst].op == call {
                function[inst].op = Op::Trap;
            }
        }
    }
}

fn exits(function: &Function) -> Vec<Inst> {
    function.walk(function.body()).into_iter().filter(|&inst| function[inst].op == Op::Trap).collect()
}

/// The invariant loads that an exit may keep the source from ever making.
pub fn loads_behind(function: &Function) -> FxHashSet<Inst> {
    let (insts, exits) = (function.walk(function.body()), exits(function));
    let Some(first) = insts.iter().position(|inst| exits.contains(inst)) else { return FxHashSet::default() };
    let can_exit = |outer: Inst| function[outer].op.is_loop() && exits.iter().any(|&it| function.is_inside(it, outer));
    let (representatives, mut behind) = (representatives(function), FxHashSet::default());
    for (place, &load) in insts.iter().enumerate().filter(|(_, load)| function[**load].op == Op::Load) {
        let Some(original) = representatives.get(&function[load].results[0]).and_then(|&it| function.def_inst(it))
        else {
            continue;
        };
        // Deeper in a loop than its body, a load may first be reached in a later iteration.
        let is_behind = place > first || function.ancestors(function.parent(load)).skip(1).any(can_exit);
        let home = function.owner(function.parent(original));
        let is_repeat =
            load != original && home.is_none_or(|home| function[home].op.is_loop() && function.is_inside(load, home));
        behind.extend((is_behind && !is_repeat).then_some(original));
    }
    behind
}

/// The models of the `open` loops have iterations that never run, so nothing can be assumed of them.
pub fn assume_or_watch(analysis: &mut Analysis, open: &[Inst]) -> Result<()> {
    for exit in exits(&analysis.function) {
        let domain = analysis.domain_of(analysis.function.parent(exit))?;
        let domain = &analysis.domains[domain];
        if domain.conditional || domain.loops.iter().any(|&index| open.contains(&analysis.loops[index].inst)) {
            analysis.function[exit].flags |= Flags::ERRNO;
        } else {
            let kind = AssumptionKind::Never(domain.set.params().coalesce().condition()?);
            analysis.assumptions.push(Assumption { loc: analysis.function[exit].loc, kind });
            analysis.function.remove(exit);
        }
    }
    Ok(())
}

/// Makes sure that nothing faults or spins after an exit should have been taken.
pub fn confine(scop: &mut Scop, loads_behind: &FxHashSet<Inst>) -> Result<()> {
    scop.invariant_loads.iter_mut().for_each(|load| load.speculative |= loads_behind.contains(&load.inst));
    let function = &scop.function;
    let Some(&exit) = exits(function).first() else { return Ok(()) };
    let accesses = || scop.statements.iter().flat_map(|statement| &statement.accesses);
    if !accesses().any(|access| access.is_write && scop.arrays[access.array].is_on_host()) {
        return obstacle(function[exit].loc, "it only looks for an error");
    }
    let modelled: FxHashSet<Inst> = accesses().map(|access| access.inst).collect();
    let is_hazard = |inst: &Inst| match function[*inst].op {
        Op::Trap => false,
        Op::Load | Op::Store => !modelled.contains(inst) && has_variable_subscript(function, *inst),
        ref op if op.is_loop() => scop.affine_range(*inst).is_none(),
        _ => Effects::own(function, *inst).traps,
    };
    let insts = scop.statements.iter().flat_map(|statement| &statement.insts).flat_map(|&it| function.walk_inst(it));
    if let Some(hazard) = insts.filter(|inst| scop.needed.contains(inst)).find(is_hazard) {
        let line = function[hazard].loc.line;
        return obstacle(
            function[exit].loc,
            format!("line {line} might fault or never end if it ran past this error check"),
        );
    }
    let reads = scop.statements.iter_mut().flat_map(|statement| &mut statement.accesses).filter(|it| !it.is_write);
    reads.filter(|read| scop.arrays[read.array].is_on_host()).for_each(|read| read.conditional = true);
    Ok(())
}

fn has_variable_subscript(function: &Function, access: Inst) -> bool {
    Path::of(function, access)
        .is_some_and(|path| path.steps.iter().any(|&[index, _]| function.constant(index).is_none()))
}
