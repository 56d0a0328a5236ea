//! The strategy for accumulating nests with two-way reuse.
//!
//! ```text
//! for i                               band (i, j), parallel
//!   for j  y[i][j] = bias[j]            y[i][j] = bias[j]                     prologue
//!   for k, j  y[i][j] += x * w    =>    for k  y[i][j] += x[i][k] * w[j][k]
//!   for j  y[i][j] = f(y[i][j])         y[i][j] = f(y[i][j])                  epilogue
//! ```
//!
//! The operation does not matter, only that each element of the result is updated along one loop, from one operand
//! that a row of results shares and one that a column shares. Each element keeps the source's order of updates.

use polygpu_poly::{Member, Result, Symbol, Tree};
use polygpu_scop::{Access, Scop, Statement};

use crate::Dependences;

/// The loops of a statement, other than the first `depth`, that move an access.
pub fn moving_loops(statement: &Statement, access: &Access, depth: usize) -> Vec<usize> {
    (depth..statement.depth()).filter(|&counter| access.moves_with(counter)).collect()
}

/// The first of those loops that does not move a `result`.
pub fn accumulating_loop(statement: &Statement, result: &Access, depth: usize) -> Option<usize> {
    (depth..statement.depth()).find(|&counter| !result.moves_with(counter))
}

/// Whether, along `reduced`, one operand is shared by all results of a `row` and another by all of a `column`.
pub fn has_two_way_reuse(statement: &Statement, [row, column]: [usize; 2], reduced: usize) -> bool {
    let shared_along = |still: usize, moving: usize| {
        let mut reads = statement.accesses.iter().filter(|access| !access.is_write);
        reads.any(|read| read.moves_with(reduced) && read.moves_with(moving) && !read.moves_with(still))
    };
    shared_along(row, column) && shared_along(column, row)
}

/// The element that a contraction below `depth` loops accumulates into.
pub fn accumulator(statement: &Statement, depth: usize) -> Option<&Access> {
    let result = statement.only_write().filter(|result| !result.conditional)?;
    let kept = moving_loops(statement, result, depth);
    let reduced = accumulating_loop(statement, result, depth)?;
    let has_reuse =
        kept.iter().any(|&row| kept.iter().any(|&column| has_two_way_reuse(statement, [row, column], reduced)));
    (has_reuse && kept.len() <= 3 && depth + kept.len() + 1 == statement.depth()).then_some(result)
}

/// Whether the statement is a contraction below `depth` loops or more.
pub fn has_shape_below(scop: &Scop, statement: usize, depth: usize) -> bool {
    let statement = &scop.statements[statement];
    (depth..statement.depth()).any(|depth| accumulator(statement, depth).is_some())
}

/// If `main` is a contraction: its tree, with the statements that can share its kernel.
pub fn find(
    scop: &Scop,
    main: usize,
    statements: &[usize],
    dependences: &Dependences,
    depth: usize,
) -> Result<Option<Tree>> {
    let statement = &scop.statements[main];
    let Some(result) = accumulator(statement, depth) else { return Ok(None) };
    let moves = |&dimension: &usize| {
        (depth..statement.depth()).any(|counter| result.subscripts[dimension].uses(Symbol::Counter(counter as u32)))
    };
    let dimensions: Vec<usize> = (0..result.subscripts.len()).filter(moves).collect();
    if depth + dimensions.len() + 1 != statement.depth() {
        return Ok(None);
    }

    // Each statement's instances go to the thread that owns the element of the result that they access.
    let element = |other: usize| {
        if other == main { Some(result) } else { scop.statements[other].accesses_to(result.array).next() }
    };
    let axes = |group: &[usize]| -> Vec<Member> {
        let position = |dimension: usize| {
            group.iter().filter_map(|&other| Some((other, element(other)?.subscripts[dimension].clone()))).collect()
        };
        dimensions
            .iter()
            .map(|&dimension| Member { position: position(dimension), parallel: true, for_blocks: false })
            .collect()
    };
    let fits = |group: &[usize]| -> Result<bool> {
        let (later, earlier) = (dependences.reached_from(group, false), dependences.reached_from(group, true));
        let mut holds = later.intersection(&earlier).all(|between| group.contains(between));
        for axis in axes(group) {
            holds = holds && dependences.among(group).carried_by(scop, &axis)?.is_none();
        }
        Ok(holds)
    };
    let reduced = accumulating_loop(statement, result, depth).map_or(usize::MAX, |counter| statement.loops[counter]);
    let is_elementwise = |&other: &usize| {
        let (companion, own) = (&scop.statements[other], element(other));
        let keeps_operands =
            |write: &Access| write.array == result.array || statement.accesses_to(write.array).next().is_none();
        own.is_some_and(|own| {
            !own.is_indirect()
                && companion.deepest_nest() == depth + dimensions.len()
                && !companion.loops.contains(&reduced)
                && moving_loops(companion, own, depth).len() == dimensions.len()
                && companion.accesses_to(result.array).all(|access| access.subscripts == own.subscripts)
                && companion.writes().all(keeps_operands)
        })
    };

    let mut group = vec![main];
    if !fits(&group)? {
        return Ok(None);
    }
    // Nearest first, so that a chain of prologues or epilogues joins link by link.
    let mut companions: Vec<usize> = statements.iter().copied().filter(is_elementwise).collect();
    companions.sort_by_key(|companion| companion.abs_diff(main));
    for companion in companions {
        group.push(companion);
        if !fits(&group)? {
            group.pop();
        }
    }
    Ok(Some(Tree::Band(axes(&group), Box::new(scop.order.restricted(&group)))))
}
