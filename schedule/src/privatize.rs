//! Chooses between the two ways to rid a local of its false dependences.
//!
//! The model gives each iteration of the loops around a local a copy of its own. If the scheduler then puts its uses
//! in different kernels, the copies take device memory. That is fine while they are few beside the region's arrays.
//! Otherwise the local's whole scope is made one statement, which keeps it in a thread's registers.

use polygpu_ir::{Block, Inst};
use polygpu_poly::{Member, Result, with_budget};
use polygpu_scop::{Access, Scop, Statement, Storage};

use crate::{BUDGET, Dependences, contraction, reduction};

/// The blocks that are better modelled as one statement each.
pub fn scopes_to_keep_whole(scop: &Scop, dependences: &Dependences) -> Result<Vec<Block>> {
    let mut scopes = Vec::new();
    for (array, local) in scop.arrays.iter().enumerate() {
        let Storage::Local { scope, depth: depth @ 1.., .. } = local.storage else { continue };
        let Some((user, _)) = scop.accesses_to(array).next().filter(|_| !scopes.contains(&scope)) else { continue };
        let loops = &scop.statements[user].loops[..depth];
        let inside = scop.inside(loops);
        let of_host = scop.accesses_of(&inside).filter(|(_, access)| scop.arrays[access.array].is_on_host());
        let widest = of_host.map(|(_, access)| access.moving_subscripts()).max();
        let own = scop.accesses_to(array).map(|(_, access)| access.moving_subscripts()).max();
        let has_contraction = inside.iter().any(|&statement| contraction::has_shape_below(scop, statement, 0));
        // A loop around a reduction stays as it is, so its iterations need no copies of their own.
        let is_large = || Ok(own > widest || depth == 1 || !steps_through_reductions(scop, dependences, loops)?);
        if own >= widest
            && !has_contraction
            && with_budget(BUDGET, || Ok(has_parallel_loop(scop, dependences, loops)? && is_large()?))?
        {
            scopes.push(scope);
        }
    }
    Ok(scopes)
}

/// The locals that only `statements` use, with a copy for each iteration of the `host` loops around those.
pub fn locals_of_iteration(scop: &Scop, statements: &[usize], host: &[Member]) -> Vec<usize> {
    let is_current = |(statement, access): (usize, &Access)| {
        statements.contains(&statement)
            && host.iter().zip(&access.subscripts).all(|(member, own)| member.position.get(&statement) == Some(own))
    };
    let belongs = |&array: &usize| {
        matches!(scop.arrays[array].storage, Storage::Local { depth, .. } if depth >= host.len())
            && scop.accesses_to(array).all(is_current)
    };
    (0..scop.arrays.len()).filter(belongs).collect()
}

/// Whether a loop inside a statement is in a parallel loop, and so is best left to each thread.
pub fn is_in_parallel_loop(scop: &Scop, dependences: &Dependences, looping: Inst) -> Result<bool> {
    let holds_it = |&statement: &usize| scop.instructions(statement).any(|inst| inst == looping);
    let Some(statement) = (0..scop.statements.len()).find(holds_it) else { return Ok(true) };
    with_budget(BUDGET, || has_parallel_loop(scop, dependences, &scop.statements[statement].loops))
}

/// Whether the first of these loops is sequential, with a reduction in each iteration.
fn steps_through_reductions(scop: &Scop, dependences: &Dependences, loops: &[usize]) -> Result<bool> {
    let inside = scop.inside(&loops[..1]);
    Ok(reduction::holds_reduction(scop, dependences, &inside, &[], &|_| true, 0)?
        && !has_parallel_loop(scop, dependences, &loops[..1])?)
}

/// Whether a source loop is one of the model's, and parallel as it stands.
pub fn is_parallel_loop(scop: &Scop, dependences: &Dependences, looping: Inst) -> Result<bool> {
    let up_to_it = |statement: &Statement| {
        let depth = statement.loops.iter().position(|&index| scop.loops[index].inst == looping)?;
        Some(statement.loops[..=depth].to_vec())
    };
    let Some(loops) = scop.statements.iter().find_map(up_to_it) else { return Ok(false) };
    with_budget(BUDGET, || has_parallel_loop_from(scop, dependences, &loops, loops.len() - 1))
}

/// Whether one of these nested source loops is parallel as it stands.
fn has_parallel_loop(scop: &Scop, dependences: &Dependences, loops: &[usize]) -> Result<bool> {
    has_parallel_loop_from(scop, dependences, loops, 0)
}

fn has_parallel_loop_from(scop: &Scop, dependences: &Dependences, loops: &[usize], least_depth: usize) -> Result<bool> {
    let mut left = dependences.clone();
    for depth in 0..loops.len() {
        let inside = scop.inside(&loops[..=depth]);
        let member = Member::counter(&inside, depth);
        left = left.among(&inside);
        if depth >= least_depth && left.carried_by(scop, &member)?.is_none() {
            return Ok(true);
        }
        left = left.within(scop, &member)?;
    }
    Ok(false)
}
