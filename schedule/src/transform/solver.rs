//! Blocks factorizations and triangular solves: nests in which step `k` finishes some elements, and then updates
//! all later ones with them.
//!
//! The steps are taken a block at a time. Each statement is split by how many of its coordinates lie beyond that
//! block: none for the diagonal tile, one for the panels, two for the trailing update. The last part then has a whole
//! block of steps to accumulate, and is a contraction. Each element is still updated in the source's order.

use std::collections::BTreeMap;

use polygpu_poly::{Expr, Member, Operator, Result, Set, Symbol, Tree};
use polygpu_scop::Scop;

use super::Program;
use crate::strategy::{Arranger, General};
use crate::{Dependences, contraction};

/// A statement's place in the solver.
#[derive(Clone)]
struct Role {
    /// The step in which an instance runs.
    step: Expr,
    /// Coordinates that are never before the step, in its direction.
    ahead: Vec<Expr>,
    /// The other coordinates, such as the number of a right-hand side.
    free: Vec<Expr>,
}

pub fn block_solvers(program: &mut Program) -> Result<()> {
    let mut seen: Vec<usize> = program.chosen.iter().flat_map(Tree::statements).collect();
    for statement in program.scop.order.statements() {
        if seen.contains(&statement) || reduced_loop(&program.scop, statement).is_none() {
            continue;
        }
        let dependences = &program.analysis.dependences;
        let (later, earlier) =
            (dependences.reached_from(&[statement], false), dependences.reached_from(&[statement], true));
        let mut cycle = program.scop.order.statements();
        cycle.retain(|other| later.contains(other) && earlier.contains(other));
        seen.extend(&cycle);
        let own = &program.scop.statements[statement];
        let feeds_itself =
            own.writes().any(|write| own.accesses_to(write.array).any(|read| read.subscripts != write.subscripts));
        if (cycle.len() > 1 || feeds_itself)
            && !program.scop.is_indirect(&cycle)
            && let Some(roles) = roles(&program.scop, &dependences.among(&cycle), &cycle)?
        {
            let before = (program.scop.clone(), program.analysis.dependences.clone());
            if !block(program, &roles)? {
                (program.scop, program.analysis.dependences) = before;
            }
        }
    }
    Ok(())
}

/// The loop along which a statement accumulates, if it is a matrix-vector or matrix product.
fn reduced_loop(scop: &Scop, statement: usize) -> Option<usize> {
    let statement = &scop.statements[statement];
    let result = statement.only_write()?;
    let kept = contraction::moving_loops(statement, result, 0);
    let is_product = statement.depth() == 2 && kept.len() == 1
        || statement.depth() == 3 && contraction::accumulator(statement, 0).is_some();
    contraction::accumulating_loop(statement, result, 0).filter(|_| is_product)
}

fn directions(counter: usize) -> [Expr; 2] {
    [Expr::counter(counter), -Expr::counter(counter)]
}

fn roles(scop: &Scop, dependences: &Dependences, cycle: &[usize]) -> Result<Option<BTreeMap<usize, Role>>> {
    // An update runs in the step that it accumulates. Any other statement runs in the step that first needs it.
    let updates =
        cycle.iter().filter_map(|&statement| Some((statement, Expr::counter(reduced_loop(scop, statement)?))));
    let mut steps = Member { position: updates.collect(), ..Member::default() };
    for _ in 0..cycle.len() {
        for dependence in &dependences.0 {
            if steps.position.contains_key(&dependence.source) || !steps.position.contains_key(&dependence.sink) {
                continue;
            }
            for step in (0..scop.statements[dependence.source].depth()).flat_map(directions) {
                steps.position.insert(dependence.source, step);
                if Dependences(vec![dependence.clone()]).carried_by(scop, &steps)?.is_none() {
                    break;
                }
                steps.position.remove(&dependence.source);
            }
        }
    }
    let is_flat = |&statement: &usize| scop.statements[statement].is_flat();
    if steps.position.len() < cycle.len() || !cycle.iter().all(is_flat) {
        return Ok(None);
    }

    let mut roles = BTreeMap::new();
    for (&statement, step) in &steps.position {
        let (own, mut role) =
            (&scop.statements[statement], Role { step: step.clone(), ahead: Vec::new(), free: Vec::new() });
        for counter in (0..own.depth()).filter(|&counter| !step.uses(Symbol::Counter(counter as u32))) {
            let mut ahead = None;
            for coordinate in directions(counter) {
                let is_behind = !own.domain.such_that(&coordinate.clone().below(step.clone())).is_empty()?;
                let close = own.domain.such_that(&coordinate.clone().at_most(step.clone() + Expr::Int(2)));
                // Coordinates that are merely positive come close to the step in its first few values only.
                if !is_behind
                    && close
                        .map_to(std::slice::from_ref(step))
                        .range()
                        .greatest_extent(0)?
                        .is_none_or(|steps| steps > 4)
                {
                    ahead = Some(coordinate);
                }
            }
            match ahead {
                Some(coordinate) => role.ahead.push(coordinate),
                None => role.free.push(Expr::counter(counter)),
            }
        }
        roles.insert(statement, role);
    }
    let updates_later_elements =
        |(&statement, role): (&usize, &Role)| reduced_loop(scop, statement).is_none() || !role.ahead.is_empty();
    Ok((roles.iter().all(updates_later_elements) && roles.values().any(|role| !role.ahead.is_empty())).then_some(roles))
}

/// Splits the statements and chooses their order. Gives whether that order is legal.
fn block(program: &mut Program, roles: &BTreeMap<usize, Role>) -> Result<bool> {
    let width = Expr::Int(program.options.arch.solver_block.into());
    let block_of = |coordinate: &Expr| coordinate.clone().apply(Operator::FloorDiv, width.clone());
    let loc = roles
        .keys()
        .next()
        .and_then(|&first| program.scop.statements[first].loops.first())
        .map(|&outer| program.scop.loops[outer].loc);

    // The pieces by their number of coordinates beyond the block. Those coordinates become free.
    let mut stages: BTreeMap<usize, BTreeMap<usize, Role>> = BTreeMap::new();
    for (&statement, role) in roles {
        let mut parts: Vec<(Set, Vec<Expr>)> = vec![(program.scop.statements[statement].domain.clone(), Vec::new())];
        for coordinate in &role.ahead {
            let is_beyond = (width.clone() * block_of(&role.step) + width.clone()).at_most(coordinate.clone());
            for (instances, beyond) in std::mem::take(&mut parts) {
                let sides = [
                    (is_beyond.negated(), beyond.clone()),
                    (is_beyond.clone(), [beyond, vec![coordinate.clone()]].concat()),
                ];
                for (side, beyond) in sides {
                    let instances = instances.such_that(&side);
                    parts.extend((!instances.is_empty()?).then_some((instances, beyond)));
                }
            }
        }
        let pieces = program.split(statement, &parts.iter().map(|part| part.0.clone()).collect::<Vec<_>>())?;
        for (piece, (_, beyond)) in pieces.into_iter().zip(parts) {
            stages
                .entry(beyond.len())
                .or_default()
                .insert(piece, Role { free: [beyond, role.free.clone()].concat(), ..role.clone() });
        }
    }

    let scop = &program.scop;
    let member = |roles: &BTreeMap<usize, Role>, position: &dyn Fn(&Role) -> Expr| Member {
        position: roles.iter().map(|(&piece, role)| (piece, position(role))).collect(),
        ..Member::default()
    };
    let all: BTreeMap<usize, Role> = stages.values().flatten().map(|(&piece, role)| (piece, role.clone())).collect();
    let in_order = |roles: &BTreeMap<usize, Role>| scop.in_source_order(&roles.keys().copied().collect::<Vec<_>>());
    let (blocks, dependences) =
        (member(&all, &|role| block_of(&role.step)), program.analysis.dependences.among(&in_order(&all)));
    let in_block = dependences.within(scop, &blocks)?;
    let arranger = |host| Arranger { scop, options: &program.options, general: General::Isl, chosen: &[], host };

    let mut parts = Vec::new();
    for (position, stage) in stages.values().enumerate() {
        let (pieces, mut host) = (in_order(stage), vec![blocks.clone()]);
        if position + 1 == stages.len() {
            parts.push(arranger(host).arrange(&pieces, &in_block, 0)?);
            continue;
        }
        // A block of threads takes a tile of the free coordinates through all the steps.
        let free = stage.values().map(|role| role.free.len()).min().unwrap_or(0);
        let tile = |axis: usize| Member {
            parallel: true,
            for_blocks: true,
            ..member(stage, &|role| block_of(&role.free[axis]))
        };
        let (tiles, steps): (Vec<Member>, _) =
            ((0..free).map(tile).collect(), member(stage, &|role| role.step.clone()));
        let in_step = in_block.among(&pieces).within(scop, &steps)?;
        host.push(steps.clone());
        let sweep = Tree::band(steps, arranger(host).arrange(&pieces, &in_step, 0)?);
        parts.push(if tiles.is_empty() { sweep } else { Tree::Band(tiles, Box::new(sweep)) });
    }
    let tree = Tree::band(blocks, Tree::sequence(parts));
    if dependences.violated_by(scop, &tree)?.is_some() {
        return Ok(false);
    }
    program.chosen.push(tree);
    let message = format!(
        "the sequential steps are taken {} at a time, so that the update of the rest is one product",
        program.options.arch.solver_block
    );
    program.remarks.done("block-solver", loc.unwrap_or(program.scop.function.loc), message);
    Ok(true)
}
