//! Keeps a sequential loop around a reduction as it is.
//!
//! To isl a reduction is sequential, so it looks for parallelism by overlapping the steps of the loop around it. That
//! gives few threads, where each step alone has one for every element.

use polygpu_poly::{Expr, Member, Result, Symbol, Tree};
use polygpu_scop::{Access, Scop};

use super::Finder;
use super::neighbours::Part;
use super::nests::may_reorder;
use crate::Dependences;
use crate::strategy::{Arranger, by_loop};

/// Whether a loop at `depth` has a reduction in each iteration, and `tree` does not make it a parallel loop.
pub fn keeps_source_loops(
    arranger: &Arranger,
    tree: &Tree,
    statements: &[usize],
    dependences: &Dependences,
    depth: usize,
) -> Result<bool> {
    let scop = arranger.scop;
    for group in by_loop(scop, statements, depth).into_iter().filter(|_| arranger.options.reductions) {
        if holds_reduction(
            scop,
            dependences,
            group,
            &arranger.host,
            &|statement| !is_parallel(tree, statement, depth),
            depth,
        )? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether threads could share a reduction by a `wanted` statement in each iteration of the loop of `group` at `depth`.
pub fn holds_reduction(
    scop: &Scop,
    dependences: &Dependences,
    group: &[usize],
    host: &[Member],
    wanted: &dyn Fn(usize) -> bool,
    depth: usize,
) -> Result<bool> {
    let is_candidate = |&statement: &usize| reduces_fully(scop, statement, depth) && wanted(statement);
    for nest in
        by_loop(scop, group, depth + 1).into_iter().filter(|nest| !scop.is_resident && nest.iter().any(is_candidate))
    {
        let is_shared = |statements: &[usize], host: &[Member]| -> Result<bool> {
            let parts = Finder::new(scop, dependences).split(statements, host, &[])?;
            Ok(parts
                .iter()
                .flatten()
                .any(|part| matches!(part, Part::Nest(own) if own.updates.iter().any(is_candidate))))
        };
        // The loop itself may be one of the reduction's.
        if is_shared(nest, &[host, &[Member::counter(group, depth)]].concat())? && !is_shared(group, host)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the statement has loops inside that at `depth`, and writes somewhere that none of them picks.
fn reduces_fully(scop: &Scop, statement: usize, depth: usize) -> bool {
    let own = &scop.statements[statement];
    let stands_still = |write: &Access| !(depth + 1..own.depth()).any(|inner| write.moves_with(inner));
    own.depth() > depth + 1 && own.writes().any(stands_still) && may_reorder(scop, statement)
}

/// Whether a statement's loop at `depth` is a parallel loop of `tree` as it stands.
fn is_parallel(tree: &Tree, statement: usize, depth: usize) -> bool {
    match tree {
        Tree::Statement(_) => false,
        Tree::Sequence(parts) => parts.iter().any(|part| is_parallel(part, statement, depth)),
        Tree::Band(members, body) => {
            let own = members.iter().filter_map(|member| Some((member.parallel, member.position.get(&statement)?)));
            match own.filter(|(_, position)| position.uses(Symbol::Counter(depth as u32))).collect::<Vec<_>>()[..] {
                [] => is_parallel(body, statement, depth),
                [(parallel, position)] => parallel && *position == Expr::counter(depth),
                _ => false,
            }
        }
    }
}
