//! Lets the kernels of a reduction do the work of its neighbours, which saves launches and passes over memory.

use std::collections::BTreeSet;

use polygpu_poly::{Member, Result};
use polygpu_scop::Scop;

use super::nests::{Finder, Nest};
use super::variables::Accumulators;
use crate::outline::Outline;
use crate::{Dependence, axes};

/// Together they take no more registers than this.
const MAX_JOINED_VARIABLES: usize = 8;

pub enum Part {
    /// A statement that runs at most once for each row.
    Single(usize),
    Nest(Nest),
    Other(Outline),
}

/// The outlines of `parts`, of which some join each other.
pub fn join(finder: &Finder, parts: Vec<Part>, host: &[Member], rows: &[Member]) -> Result<Vec<Outline>> {
    let (mut outlines, mut singles) = (Vec::new(), Vec::new());
    for part in parts {
        let mut next = match part {
            Part::Single(statement) => {
                singles.push(statement);
                continue;
            }
            Part::Nest(nest) => Outline::Reduction(Box::new(nest)),
            Part::Other(outline) => outline,
        };
        place_singles(&mut outlines, std::mem::take(&mut singles), rows);
        loop {
            if let Outline::Reduction(nest) = &mut next {
                take_initializers(finder, &mut outlines, nest, host)?;
            }
            let Some(last) = outlines.last().filter(|_| rows.is_empty()) else { break };
            let Some(both) = merge(finder, [last, &next], host)? else { break };
            outlines.pop();
            next = Outline::Reduction(Box::new(both));
        }
        outlines.push(next);
    }
    place_singles(&mut outlines, singles, rows);
    Ok(outlines)
}

fn place_singles(outlines: &mut Vec<Outline>, singles: Vec<usize>, rows: &[Member]) {
    match outlines.last_mut() {
        _ if singles.is_empty() => {}
        Some(Outline::Reduction(nest)) => nest.after.extend(singles),
        _ => outlines.push(Outline::Kernel { statements: singles, parallel: rows.to_vec() }),
    }
}

fn arrays(scop: &Scop, statements: &[usize], only_written: bool) -> BTreeSet<usize> {
    let accesses = scop.accesses_of(statements).map(|(_, access)| access);
    accesses.filter(|access| access.is_write || !only_written).map(|access| access.array).collect()
}

/// The arrays that both use and one writes.
fn conflicts(scop: &Scop, one: &[usize], other: &[usize]) -> BTreeSet<usize> {
    let written_and_used = |writers, users| &arrays(scop, writers, true) & &arrays(scop, users, false);
    &written_and_used(one, other) | &written_and_used(other, one)
}

/// Moves the statements that set a nest's cells into its last kernel. They can wait, since threads start from neutral
/// values.
fn take_initializers(finder: &Finder, outlines: &mut Vec<Outline>, nest: &mut Nest, host: &[Member]) -> Result<()> {
    let earlier = match outlines.last_mut() {
        Some(Outline::Reduction(other)) => &mut other.after,
        Some(Outline::Kernel { statements, parallel }) if *parallel == nest.rows => statements,
        _ => return Ok(()),
    };
    let (scop, cells) = (finder.scop, nest.accumulators.cell_arrays());
    for position in (0..earlier.len()).rev() {
        let own = &earlier[position..=position];
        let is_needed = |it: &Dependence| it.source == own[0] && it.sink != own[0];
        if !arrays(scop, own, true).is_disjoint(&cells)
            && conflicts(scop, own, &nest.updates).is_subset(&cells)
            && !finder.within(earlier, host)?.0.iter().any(is_needed)
        {
            nest.before.insert(0, earlier.remove(position));
        }
    }
    outlines.pop_if(|last| matches!(last, Outline::Kernel { statements, .. } if statements.is_empty()));
    Ok(())
}

/// A parallel kernel as a nest without accumulators, if its loops are like those of `model`.
fn as_nest(scop: &Scop, outline: &Outline, model: &Nest, host: &[Member]) -> Option<Nest> {
    let mut nest = match outline {
        Outline::Reduction(nest) => (**nest).clone(),
        Outline::Kernel { statements, parallel } if !parallel.is_empty() => {
            let (before, after, rows, steps) = Default::default();
            Nest { before, updates: statements.clone(), after, rows, steps, accumulators: Accumulators::default() }
        }
        _ => return None,
    };
    let leader = model.updates[0];
    let ranges = |statement: usize| scop.statements[statement].loops.iter().map(|&index| &scop.loops[index].range);
    let is_alike = |&statement: &usize| {
        let own = &scop.statements[statement];
        ranges(statement).eq(ranges(leader))
            && own.deepest_nest() == host.len() + model.steps.len()
            && host.iter().all(|member| member.position[&statement] == member.position[&leader])
    };
    let for_own = |member: &Member| Member {
        position: nest.updates.iter().map(|&statement| (statement, member.position[&leader].clone())).collect(),
        ..member.clone()
    };
    let steps: Vec<Member> = model.steps.iter().map(for_own).collect();
    let fits = match nest.steps.is_empty() {
        true => axes::scattering(scop, &nest.updates, steps.last()?) == 0.0,
        false => nest.steps == steps,
    };
    (fits && nest.updates.iter().all(is_alike)).then_some(())?;
    nest.steps = steps;
    Some(nest)
}

/// One nest for two neighbours, if each thread needs only what it has computed itself.
fn merge(finder: &Finder, pair: [&Outline; 2], host: &[Member]) -> Result<Option<Nest>> {
    let scop = finder.scop;
    let ([Outline::Reduction(model), _] | [_, Outline::Reduction(model)]) = pair else { return Ok(None) };
    let [Some(mut first), Some(second)] = pair.map(|outline| as_nest(scop, outline, model, host)) else {
        return Ok(None);
    };
    let [own, others] = [&first, &second].map(|nest| &nest.accumulators);
    let (reduced, around) = (&own.arrays() | &others.arrays(), [&first.before[..], &first.after].concat());
    if own.variables.len() + others.variables.len() > MAX_JOINED_VARIABLES.max(model.accumulators.variables.len())
        || !own.tables.is_empty() && !others.tables.is_empty()
        || !conflicts(scop, &around, &[&second.before[..], &second.updates].concat()).is_empty()
        || !conflicts(scop, &first.updates, &[&second.before[..], &second.updates].concat()).is_disjoint(&reduced)
    {
        return Ok(None);
    }
    first.updates.extend(second.updates);
    let mut dependences = finder.within(&first.updates, host)?;
    dependences.0.retain(|dependence| !reduced.contains(&dependence.array));
    for (member, other) in first.steps.iter_mut().zip(second.steps) {
        member.position.extend(other.position);
        if dependences.carried_by(scop, member)?.is_some() {
            return Ok(None);
        }
    }
    first.before.extend(second.before);
    first.after.extend(second.after);
    first.accumulators.variables.extend(second.accumulators.variables);
    first.accumulators.tables.extend(second.accumulators.tables);
    first.accumulators.marked.extend(second.accumulators.marked);
    Ok(Some(first))
}
