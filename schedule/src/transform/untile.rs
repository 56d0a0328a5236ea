//! Removes the tile loops of code that was tiled by hand for a cache, which hide the nest's shape.
//!
//! ```text
//! for ii += 32 { for i = ii .. min(ii + 32, n) { S } }   =>   for i = 0 .. n { S }
//! ```

use std::collections::BTreeSet;

use polygpu_ir::Value;
use polygpu_poly::{Expr, Result, Symbol};
use polygpu_scop::{Access, Scop};

use super::{Program, counters, nest};
use crate::Analysis;
use crate::directives::is_promised;

pub fn remove_tile_loops(program: &mut Program) -> Result<()> {
    let mut original = None;
    for statement in program.scop.order.statements() {
        let mut depth = 0;
        while depth < program.scop.statements[statement].depth() {
            match tile_number(program, statement, depth)? {
                Some(number) => {
                    original.get_or_insert_with(|| (program.scop.clone(), program.remarks.0.len()));
                    remove(program, statement, depth, &number)?;
                }
                None => depth += 1,
            }
        }
    }
    let Some((source, earlier_remarks)) = original else { return Ok(()) };

    // Without its tile loops the nest runs in another order, which must keep the source's dependences.
    let mut dependences = program.analysis.dependences.clone();
    for dependence in &mut dependences.0 {
        let renumbering = |statement: usize| {
            let (before, after) = (&source.statements[statement], &program.scop.statements[statement]);
            let kept = (0..before.depth()).filter(|&depth| after.loops.contains(&before.loops[depth]));
            before.domain.map_to(&kept.map(Expr::counter).collect::<Vec<_>>()).between(statement, statement)
        };
        dependence.relation =
            renumbering(dependence.source).reverse().then(&dependence.relation).then(&renumbering(dependence.sink));
    }
    if dependences.violated_by(&program.scop, &program.scop.order)?.is_some() {
        program.scop = source;
        program.remarks.0.truncate(earlier_remarks);
    } else {
        program.analysis = Analysis::new(&program.scop)?;
    }
    Ok(())
}

/// The counter at `depth` as a function of the others, if it is the same one for all statements in that loop.
fn tile_number(program: &Program, statement: usize, depth: usize) -> Result<Option<Expr>> {
    let (scop, counter) = (&program.scop, Symbol::Counter(depth as u32));
    let loops = &scop.statements[statement].loops;
    let starts_at_tile = |&inner: &usize| {
        scop.loops[inner]
            .range
            .as_ref()
            .is_some_and(|[first, _]| first.coefficient(counter).is_some_and(|size| size > 1))
    };
    if !loops[depth + 1..].iter().any(starts_at_tile) {
        return Ok(None);
    }
    // The counter of a tile loop that is gone follows from inner ones, and has one formula for all that use it.
    let inside = scop.inside(&loops[..=depth]);
    let outside = (0..scop.statements.len()).filter(|other| !inside.contains(other));
    let is_renumbered = |symbol| matches!(symbol, Symbol::Counter(own) if own as usize >= depth);
    let shared = &counters_used(scop, inside.iter().copied()) & &counters_used(scop, outside);
    if shared.iter().flat_map(|value| &scop.counters[value]).flatten().flat_map(Expr::symbols).any(is_renumbered) {
        return Ok(None);
    }
    let mut found = None;
    for own in inside.into_iter().map(|inside| &scop.statements[inside]) {
        // What is promised of the iterations in one tile does not hold across tiles.
        if !is_promised(scop, loops[depth]) && own.loops[depth..].iter().any(|&inner| is_promised(scop, inner)) {
            return Ok(None);
        }
        let is_plain = |access: &Access| scop.arrays[access.array].is_on_host() && !access.moves_with(depth);
        if !own.is_flat() || !own.accesses.iter().all(is_plain) {
            return Ok(None);
        }
        let others = (0..own.depth()).filter(|&other| other != depth);
        let known =
            own.domain.such_that(&Expr::all(others.map(|other| Expr::counter(other).equals(Expr::time(other)))));
        let number = known.only_value(Expr::counter(depth))?;
        if number.is_none() || found.is_some() && found != number {
            return Ok(None);
        }
        found = number;
    }
    Ok(found)
}

/// The source's counters with which these statements compute.
fn counters_used(scop: &Scop, statements: impl Iterator<Item = usize>) -> BTreeSet<Value> {
    let insts = statements.flat_map(|statement| scop.instructions(statement)).filter(|inst| scop.needed.contains(inst));
    insts.flat_map(|inst| &scop.function[inst].args).copied().filter(|arg| scop.counters.contains_key(arg)).collect()
}

/// `number` is the loop's counter in terms of `Symbol::Time(d)` for each other counter `d`.
fn remove(program: &mut Program, statement: usize, depth: usize, number: &Expr) -> Result<()> {
    let inside = program.scop.inside(&program.scop.statements[statement].loops[..=depth]);
    let (scop, remarks) = (&mut program.scop, &mut program.remarks);
    let shifted = |old: u32| Expr::counter(old as usize - usize::from(old as usize > depth));
    let number = number.substitute(&|symbol| if let Symbol::Time(old) = symbol { Some(shifted(old)) } else { None });
    let renumber = |expr: &mut Expr| {
        *expr = expr.substitute(&|symbol| match symbol {
            Symbol::Counter(old) => Some(if old as usize == depth { number.clone() } else { shifted(old) }),
            _ => None,
        });
    };
    remarks.done("untile", scop.loops[scop.statements[statement].loops[depth]].loc, "this tile loop is removed");

    let (mut loops, mut values) = (BTreeSet::<usize>::new(), counters_used(scop, inside.iter().copied()));
    for &index in &inside {
        let own = &mut scop.statements[index];
        let renumbering =
            own.domain.map_to(&[counters(0..depth), counters(depth + 1..own.depth())].concat()).between(index, index);
        own.domain = renumbering.range().coalesce();
        for access in &mut own.accesses {
            access.relation = renumbering.reverse().then(&access.relation).coalesce();
            access.subscripts.iter_mut().chain([&mut access.guard]).for_each(renumber);
        }
        loops.extend(&own.loops[depth..]);
        let tile_loop = own.loops.remove(depth);
        own.work.iter_mut().for_each(|work| work.loops.retain(|&other| other != tile_loop));
    }
    for index in loops {
        let model = &mut scop.loops[index];
        let data = &scop.function[model.inst];
        values.extend([scop.function.block_params(data.blocks[0])[0], data.results[0]]);
        let was_in_tile = model.range.iter().flatten().any(|end| end.uses(Symbol::Counter(depth as u32)));
        model.range.iter_mut().flatten().for_each(renumber);
        let user = inside
            .iter()
            .map(|&user| &scop.statements[user])
            .find_map(|own| Some((own, own.loops.iter().position(|&other| other == index)?)));
        if let Some((own, position)) = user.filter(|_| was_in_tile) {
            model.range = Some(own.domain.shadow(position)?.bounds()?.widest_range(0));
        }
    }
    for value in values {
        scop.counters.get_mut(&value).into_iter().flatten().flatten().for_each(renumber);
    }
    scop.order = nest(scop, &scop.order.statements(), 0);
    Ok(())
}
