//! Merges neighbouring kernels over like grids, when each thread needs only what it has computed itself.
//!
//! isl's scheduler leaves apart statements that no dependence joins, and those whose fusion would make a band
//! shallower. Merged, they take one launch, share their loads, and keep what they pass on in registers.

use std::collections::BTreeSet;

use polygpu_poly::{Member, Result, Symbol};
use polygpu_scop::Scop;

use crate::outline::Outline;
use crate::positions::{free_loops, image, unpinned};
use crate::{Dependences, axes, contraction};

/// `dependences` are those within one iteration of the `outer` members.
pub fn merge_kernels(
    scop: &Scop,
    outlines: Vec<Outline>,
    dependences: &Dependences,
    outer: &[Member],
) -> Result<Vec<Outline>> {
    let mut merged: Vec<Outline> = Vec::new();
    for outline in outlines {
        let inside = |members: &[Member], body: Vec<Outline>| {
            if let [Outline::Kernel { .. }] = body[..] {
                return Ok(body);
            }
            let left = dependences.among(&Outline::statements_of(&body)).within_all(scop, members)?;
            merge_kernels(scop, body, &left, &[outer, members].concat())
        };
        let mut next = match outline {
            Outline::Loop(member, body) => Outline::Loop(member.clone(), inside(&[member], body)?),
            Outline::Team { grid, body } => Outline::Team { body: inside(&grid, body)?, grid },
            kernel => kernel,
        };
        while let Some(both) =
            merged.last().map(|last| merge(scop, [last, &next], dependences, outer)).transpose()?.flatten()
        {
            merged.pop();
            next = both;
        }
        merged.push(next);
    }
    Ok(merged)
}

fn merge(scop: &Scop, pair: [&Outline; 2], dependences: &Dependences, outer: &[Member]) -> Result<Option<Outline>> {
    let [
        Outline::Kernel { statements: first, parallel: first_members },
        Outline::Kernel { statements: second, parallel: second_members },
    ] = pair
    else {
        return Ok(None);
    };
    let statements = [&first[..], second].concat();
    // A contraction has its registers full, and has taken its prologues and epilogues already.
    let has_contraction = statements.iter().any(|&statement| contraction::has_shape_below(scop, statement, 0));
    if has_contraction {
        return Ok(None);
    }
    match (&first_members[..], &second_members[..]) {
        ([], [_, ..]) => return adopt(scop, first, second, second_members, dependences, outer),
        ([_, ..], []) => return adopt(scop, second, first, first_members, dependences, outer),
        _ if first_members.len() != second_members.len() || first_members.len() > 3 => return Ok(None),
        _ => {}
    }

    // Each keeps the axis along which it coalesces as x, if it can. Of two that do not care, the order is the same.
    let by_axis = |statements: &[usize], members: &[Member]| -> Vec<Member> {
        axes::x_first(scop, statements, members).into_iter().rev().collect()
    };
    let (mut members, others) = (by_axis(first, first_members), by_axis(second, second_members));
    if shape(scop, first, outer, &members)? != shape(scop, second, outer, &others)? {
        return Ok(None);
    }
    let dependences = dependences.among(&statements);
    for (member, other) in members.iter_mut().zip(others) {
        member.position.extend(other.position);
        if dependences.carried_by(scop, member)?.is_some() {
            return Ok(None);
        }
    }
    Ok(Some(Outline::Kernel { statements, parallel: members }))
}

/// Gives the `single` statements of a one-thread kernel to the first or the last thread of a neighbour.
fn adopt(
    scop: &Scop,
    single: &[usize],
    statements: &[usize],
    members: &[Member],
    dependences: &Dependences,
    outer: &[Member],
) -> Result<Option<Outline>> {
    for &statement in single {
        if free_loops(scop, statement, outer)? > 0 {
            return Ok(None);
        }
    }
    let (all, bounds) = ([single, statements].concat(), image(scop, statements, outer, members).rough_bounds()?);
    let dependences = dependences.among(&all);
    'ends: for end in [0, 1] {
        let mut members = members.to_vec();
        for (axis, member) in members.iter_mut().enumerate() {
            let corner = &bounds.widest_range(axis)[end];
            member.position.extend(single.iter().map(|&statement| (statement, unpinned(corner, statement, outer))));
            if corner.linear().is_none() || dependences.carried_by(scop, member)?.is_some() {
                continue 'ends;
            }
        }
        return Ok(Some(Outline::Kernel { statements: all, parallel: members }));
    }
    Ok(None)
}

/// The symbols that bound each axis. Grids that differ in them may have little in common, and a box around both
/// would be mostly idle threads.
fn shape(
    scop: &Scop,
    statements: &[usize],
    outer: &[Member],
    members: &[Member],
) -> Result<Vec<[BTreeSet<Symbol>; 2]>> {
    let bounds = image(scop, statements, outer, members).rough_bounds()?;
    Ok((0..members.len()).map(|axis| bounds.widest_range(axis).map(|end| end.symbols())).collect())
}
