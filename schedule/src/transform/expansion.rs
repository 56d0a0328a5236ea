//! Gives each iteration of a loop its own copy of a scratch array that all of them reuse.
//!
//! ```text
//! for r { for p  t[p] = ...;  for p  ... = t[p] }   =>   for r { for p  t'[r][p] = ...;  for p  ... = t'[r][p] }
//!                                                        for p  t[p] = t'[last r][p]
//! ```

use std::collections::BTreeSet;

use polygpu_poly::{Expr, Map, Member, Result, Set};
use polygpu_scop::Access;

use super::{Element, Program, counters};
use crate::Analysis;

pub fn expand_scratch_arrays(program: &mut Program) -> Result<()> {
    let mut tried = BTreeSet::new();
    for statement in program.scop.order.statements() {
        let loops = program.scop.statements[statement].loops.clone();
        for depth in (1..=loops.len()).filter(|&depth| tried.insert(loops[depth - 1])) {
            let arrays = arrays_to_expand(program, &loops[..depth])?;
            for &(array, ref loops_with_copies) in &arrays {
                expand(program, array, depth - 1, loops_with_copies)?;
            }
            if !arrays.is_empty() {
                program.analysis = Analysis::new(&program.scop)?;
            }
        }
    }
    Ok(())
}

fn accesses<'p>(program: &'p Program, array: usize, loops: &'p [usize]) -> impl Iterator<Item = (usize, &'p Access)> {
    program
        .scop
        .accesses_to(array)
        .filter(move |&(statement, _)| program.scop.statements[statement].loops.starts_with(loops))
}

/// The arrays whose expansion makes the last of `loops` parallel, each with the loops that it gets copies for.
fn arrays_to_expand(program: &Program, loops: &[usize]) -> Result<Vec<(usize, Vec<usize>)>> {
    let (scop, outer, inside) = (&program.scop, loops.len() - 1, program.scop.inside(loops));
    let written: BTreeSet<usize> =
        scop.accesses_of(&inside).filter(|(_, access)| access.is_write).map(|(_, access)| access.array).collect();
    let looks_like_scratch = |&array: &usize| {
        let is_plain = |access: &Access| {
            !(access.is_indirect() || access.is_conditional_write())
                && access.guard == Expr::Bool(true)
                && scop.is_one_unit(access)
        };
        let stands_still = |access: &Access| !access.moves_with(outer);
        let ty = accesses(program, array, loops).next().map(|(_, access)| access.ty);
        accesses(program, array, loops)
            .all(|(_, access)| is_plain(access) && Some(access.ty) == ty && (!access.is_write || stands_still(access)))
            && accesses(program, array, loops).any(|(_, access)| !access.is_write)
    };
    let scratch: Vec<usize> = written.iter().copied().filter(looks_like_scratch).collect();
    // With nothing else written, the loop only repeats itself.
    if scratch.is_empty() || scratch.len() == written.len() {
        return Ok(Vec::new());
    }
    let mut dependences = program.analysis.dependences.among(&inside);
    dependences.0.retain(|dependence| !scratch.contains(&dependence.array));
    let dependences = dependences.within_source_loops(scop, &inside, outer)?;
    if dependences.carried_by(scop, &Member::counter(&inside, outer))?.is_some() {
        return Ok(Vec::new());
    }

    // Copies must not take more dimensions, and so memory, than the arrays that the loop works on.
    let widest = scop.accesses_of(&inside).map(|(_, access)| access.moving_subscripts()).max().unwrap_or(0);
    let mut found = Vec::new();
    for array in scratch {
        let users = || accesses(program, array, loops).map(|(statement, _)| &scop.statements[statement].loops);
        let own = users().next().cloned().unwrap_or_default();
        let shared =
            (0..own.len()).take_while(|&depth| users().all(|loops| loops.get(depth) == Some(&own[depth]))).count();
        let own_rank = accesses(program, array, loops).map(|(_, access)| access.moving_subscripts()).max().unwrap_or(0);
        let room = widest.saturating_sub(own_rank).min(polygpu_abi::MAX_RANK - scop.arrays[array].rank());
        let mut deepest = None;
        for depth in loops.len()..=shared.min(outer + room) {
            let writes_in_place =
                accesses(program, array, loops).any(|(_, access)| access.is_write && access.moves_with(depth - 1));
            if writes_in_place || !is_written_before_read(program, array, &own[..depth])? {
                break;
            }
            deepest = Some(depth);
        }
        let Some(depth) = deepest else { return Ok(Vec::new()) };
        found.push((array, own[..depth].to_vec()));
    }
    Ok(found)
}

/// `access` with the counters of these loops as subscripts before its own.
fn with_counters(program: &Program, statement: usize, access: &Access, depths: std::ops::Range<usize>) -> Map {
    program.scop.statements[statement].domain.map_to(&counters(depths)).append_range(&access.relation)
}

/// Whether each iteration of the last of `loops` reads only elements that it has written itself.
fn is_written_before_read(program: &Program, array: usize, loops: &[usize]) -> Result<bool> {
    let (scop, mut reads, mut writes) = (&program.scop, Vec::new(), Vec::new());
    for statement in program.scop.inside(loops) {
        let (own, expanded) =
            (&scop.statements[statement], |access| with_counters(program, statement, access, 0..loops.len()));
        reads.extend(own.exposed_reads(array).map(expanded));
        writes.extend(own.accesses_to(array).filter(|access| access.is_write).map(expanded));
    }
    let unwritten = scop
        .source_order()
        .flow(&reads.iter().collect::<Vec<_>>(), &writes.iter().collect::<Vec<_>>(), &[])?
        .without_source;
    unwritten.iter().try_fold(true, |none, read| Ok(none && read.is_empty()?))
}

/// Gives `array` a copy for each iteration of `loops`, except for the first `outer` ones.
fn expand(program: &mut Program, array: usize, outer: usize, loops: &[usize]) -> Result<()> {
    let (depth, rank) = (loops.len(), program.scop.arrays[array].rank());
    let expanded = program.add_array(array, "expanded", depth - outer);
    let (mut written, mut ty) = (Set::empty(depth + rank), None);
    for statement in program.scop.inside(loops) {
        for position in 0..program.scop.statements[statement].accesses.len() {
            let access = &program.scop.statements[statement].accesses[position];
            if access.array != array {
                continue;
            }
            if access.is_write {
                (written, ty) =
                    (written.union(&with_counters(program, statement, access, 0..depth).range()), Some(access.ty));
            }
            let (relation, subscripts) = (
                with_counters(program, statement, access, outer..depth),
                [counters(outer..depth), access.subscripts.clone()].concat(),
            );
            program.scop.statements[statement].accesses[position] =
                Access { array: expanded, relation, subscripts, ..access.clone() };
        }
    }

    let is_used_elsewhere = program.scop.accesses_to(array).next().is_some();
    if let Some(ty) = ty.filter(|_| is_used_elsewhere || program.scop.arrays[array].is_on_host()) {
        // `[outer counters, subscripts, the other counters]` of the last write to each element.
        let elements = written.coalesce().map_to(&[counters(0..outer), counters(depth..depth + rank)].concat());
        let last_writes = elements.reverse().then(&written.map_to(&counters(outer..depth))).lexmax().pairs().coalesce();
        let (subscripts, iteration) = (counters(outer..outer + rank), counters(outer + rank..depth + rank));
        let from =
            Element { array: expanded, subscripts: [iteration, subscripts.clone()].concat(), conditional: false };
        let last = *program.scop.inside(&loops[..=outer]).last().expect("the array is used there");
        program.add_copy(
            last,
            true,
            outer,
            &last_writes,
            ty,
            [from, Element { array, subscripts, conditional: false }],
        )?;
    }
    let message = format!(
        "each iteration gets a copy of `{}`, so that they can run in parallel",
        program.scop.arrays[array].name
    );
    program.remarks.done("expand", program.scop.loops[loops[outer]].loc, message);
    Ok(())
}
