//! Reads the old values of an array that is updated in place from a copy, so that no instance must wait for another
//! to have read them.
//!
//! That alone frees a triangular product in place. Where a few instances feed all the others, as the pivot's row and
//! column do in all-pairs shortest paths, those few are split off and run first.

use polygpu_poly::{Map, Member, Result, Set, Tree};
use polygpu_scop::{Access, Statement};

use super::{Element, Program, counters};
use crate::strategy::{Arranger, General};
use crate::{Analysis, Dependence, Dependences};

/// Each one doubles the number of statements where only some of its values are old.
const MAX_OPERANDS: usize = 2;

pub fn snapshot_operands(program: &mut Program) -> Result<()> {
    for statement in program.scop.order.statements() {
        let own = &program.scop.statements[statement];
        let Some(operands) = operands_in_place(program, own) else { continue };
        for depth in 0..own.depth() {
            if let Some(step) = examine(program, statement, &operands, depth)? {
                apply(program, statement, &operands, depth, step)?;
                break;
            }
            // One snapshot serves all iterations of the loops around it, so those must be sequential already.
            if program
                .analysis
                .dependences
                .among(&[statement])
                .carried_by(&program.scop, &Member::counter(&[statement], depth))?
                .is_none()
            {
                break;
            }
        }
    }
    Ok(())
}

/// The positions of a statement's reads of other elements of the one array that it writes.
fn operands_in_place(program: &Program, statement: &Statement) -> Option<Vec<usize>> {
    let write = statement.only_write().filter(|write| program.scop.is_one_unit(write))?;
    let is_operand = |position: usize| {
        let read = &statement.accesses[position];
        let is_repeated = statement.accesses[..position].iter().any(|earlier| is_same_read(earlier, read));
        read.array == write.array && read.subscripts != write.subscripts && !is_repeated
    };
    let operands: Vec<usize> = (0..statement.accesses.len()).filter(|&position| is_operand(position)).collect();
    let is_plain = statement.is_flat()
        && statement.accesses_to(write.array).all(|access| access.ty == write.ty && !access.is_indirect());
    (is_plain && !operands.is_empty()).then_some(operands)
}

/// Whether `later` reads again what `first` always reads.
fn is_same_read(first: &Access, later: &Access) -> bool {
    let is_covered = || !first.conditional && later.relation.is_subset(&first.relation) == Ok(true);
    !first.is_write
        && !later.is_write
        && (first.array, &first.subscripts) == (later.array, &later.subscripts)
        && is_covered()
}

/// What happens in one run of the loop at some depth.
struct Step {
    /// For each operand, the instances that read a value which the step has computed.
    fresh: Vec<Set>,
    /// The instances that compute such values, in layers of which each needs only earlier ones.
    layers: Vec<Set>,
}

fn examine(program: &Program, statement: usize, operands: &[usize], depth: usize) -> Result<Option<Step>> {
    let (scop, own) = (&program.scop, &program.scop.statements[statement]);
    let (array, inside) = (own.accesses[operands[0]].array, program.scop.inside(&own.loops[..=depth]));
    let in_step = |relations: Vec<Map>| {
        let dependence =
            |relation: Map| relation.statements().map(|(source, sink)| Dependence { source, sink, array, relation });
        Dependences(relations.into_iter().map(dependence).collect::<Result<_>>()?)
            .within_source_loops(scop, &inside, depth)
    };
    let (order, nothing) = (scop.source_order(), own.domain.subtract(&own.domain));
    let (certain, possible) =
        (scop.relations(array, Access::is_certain_write), scop.relations(array, Access::is_conditional_write));
    let write: Vec<&Map> = own.writes().map(|access| &access.relation).collect();
    let reads: Vec<&Map> = operands.iter().map(|&operand| &own.accesses[operand].relation).collect();
    if in_step(order.flow(&write, &[], &reads)?.dependences)?.0.is_empty() {
        return Ok(None);
    }

    let (mut fresh, mut flows) = (Vec::new(), Vec::new());
    for read in reads {
        let found = in_step(order.flow(&[read], &certain, &possible)?.dependences)?.0;
        if found.iter().any(|dependence| dependence.source != statement) {
            return Ok(None);
        }
        fresh.push(
            found.iter().fold(nothing.clone(), |all, dependence| all.union(&dependence.relation.range())).coalesce(),
        );
        flows.extend(found.into_iter().map(|dependence| dependence.relation));
    }
    if !flows.is_empty() && (operands.len() > MAX_OPERANDS || depth == 0) {
        return Ok(None);
    }
    let feeding = |sinks: &Set| {
        flows.iter().fold(nothing.clone(), |all, flow| all.union(&flow.intersect_range(sinks).domain())).coalesce()
    };
    let producers = feeding(&own.domain);
    let first = feeding(&producers);
    let layers = vec![first.clone(), producers.subtract(&first).coalesce()];
    Ok(feeding(&first).is_empty()?.then_some(Step { fresh, layers }))
}

fn apply(program: &mut Program, statement: usize, operands: &[usize], depth: usize, step: Step) -> Result<()> {
    let own = program.scop.statements[statement].clone();
    let (name, first) = (
        program.scop.arrays[own.accesses[operands[0]].array].name.clone(),
        program.scop.inside(&own.loops[..=depth])[0],
    );

    // Each part has its layer, and for each operand whether it reads old values.
    let rest = step.layers.iter().fold(own.domain.clone(), |rest, layer| rest.subtract(layer));
    let mut parts: Vec<(usize, Vec<bool>, Set)> = Vec::new();
    for (layer, instances) in step.layers.iter().enumerate() {
        parts.extend(instances.disjoint_pieces()?.into_iter().map(|piece| (layer, Vec::new(), piece)));
    }
    parts.push((step.layers.len(), Vec::new(), rest));
    for fresh in &step.fresh {
        for (layer, old, instances) in std::mem::take(&mut parts) {
            for (is_old, instances) in [(true, instances.subtract(fresh)), (false, instances.intersect(fresh))] {
                if !instances.is_empty()? {
                    parts.push((layer, [&old[..], &[is_old]].concat(), instances.coalesce()));
                }
            }
        }
    }

    let (mut copies, mut snapshots) = (Vec::new(), Vec::new());
    for (&operand, fresh) in operands.iter().zip(&step.fresh) {
        let read = &own.accesses[operand];
        let (snapshot, subscripts) =
            (program.add_array(read.array, "old", 0), counters(depth..depth + read.subscripts.len()));
        let elements =
            own.domain.subtract(fresh).map_to(&counters(0..depth)).append_range(&read.relation).range().coalesce();
        let from = Element { array: read.array, subscripts: subscripts.clone(), conditional: read.conditional };
        copies.push(program.add_copy(
            first,
            false,
            depth,
            &elements,
            read.ty,
            [from, Element { array: snapshot, subscripts, conditional: false }],
        )?);
        snapshots.push(snapshot);
    }
    let pieces = program.split(statement, &parts.iter().map(|part| part.2.clone()).collect::<Vec<_>>())?;
    for (&piece, (_, old, _)) in pieces.iter().zip(&parts) {
        for ((&operand, &snapshot), _) in operands.iter().zip(&snapshots).zip(old).filter(|(_, is_old)| **is_old) {
            for (position, read) in own.accesses.iter().enumerate() {
                if position == operand || is_same_read(&own.accesses[operand], read) {
                    program.scop.statements[piece].accesses[position].array = snapshot;
                }
            }
        }
    }
    program.analysis = Analysis::new(&program.scop)?;
    let message = format!("old values of `{name}` are read from a snapshot, so that it can be updated in parallel");
    program.remarks.done("snapshot", program.scop.loops[own.loops[depth]].loc, message);

    let last: Vec<usize> =
        pieces.iter().zip(&parts).filter(|(_, part)| part.0 == step.layers.len()).map(|(&piece, _)| piece).collect();
    if last.len() < pieces.len() && program.scop.inside(&own.loops[..1]).len() == copies.len() + pieces.len() {
        choose_order(program, &own, depth, &last)?;
    }
    Ok(())
}

/// Keeps the pieces of the `last` layer together in one kernel, after everything else of the step.
fn choose_order(program: &mut Program, whole: &Statement, depth: usize, last: &[usize]) -> Result<()> {
    let all = program.scop.inside(&whole.loops[..1]);
    let steps: Vec<Member> = (0..depth).map(|outer| Member::counter(&all, outer)).collect();
    let (scop, dependences) = (&program.scop, program.analysis.dependences.among(&all));
    let in_step = dependences.clone().within_all(scop, &steps)?;
    let others: Vec<usize> = all.iter().copied().filter(|other| !last.contains(other)).collect();
    let arranger =
        Arranger { scop, options: &program.options, general: General::Isl, chosen: &[], host: steps.clone() };
    let axes = (depth..whole.depth()).map(|inner| Member { parallel: true, ..Member::counter(last, inner) });
    let body = [
        arranger.arrange(&others, &in_step, depth)?,
        Tree::Band(axes.collect(), Box::new(scop.order.restricted(last))),
    ];
    let tree = steps.into_iter().rev().fold(Tree::sequence(body), |inner, step| Tree::band(step, inner));
    if dependences.violated_by(scop, &tree)?.is_none() {
        program.chosen.push(tree);
    }
    Ok(())
}
