//! Tells which loops of a schedule tree run on the host, which are the axes of kernels, and which run inside a block.

use polygpu_poly::{Expr, Member, Result, Tree};
use polygpu_scop::Scop;

use crate::axes;
use crate::positions::{entering, most_points, pinned};
use crate::reduction::Nest;

/// Fewer would leave most of a warp idle.
const LEAST_TEAM_POINTS: i64 = 16;

#[derive(Clone)]
pub enum Outline {
    Loop(Member, Vec<Outline>),
    /// With no parallel member, one thread runs the statements.
    Kernel {
        statements: Vec<usize>,
        parallel: Vec<Member>,
    },
    /// One launch in which a block runs `body` for each iteration of `grid`.
    Team {
        grid: Vec<Member>,
        body: Vec<Outline>,
    },
    Reduction(Box<Nest>),
}

/// The outline of `tree`, within one iteration of the `outer` members.
pub fn outline(scop: &Scop, tree: &Tree, outer: &[Member]) -> Result<Vec<Outline>> {
    let statements = tree.statements();
    let one_thread = |statements| Outline::Kernel { statements, parallel: Vec::new() };
    match tree {
        Tree::Statement(_) => Ok(vec![one_thread(statements)]),
        Tree::Sequence(parts) => {
            let mut outlines = Vec::new();
            for part in parts {
                for next in outline(scop, part, outer)? {
                    match (outlines.last_mut().and_then(Outline::as_one_thread), next) {
                        (Some(earlier), Outline::Kernel { statements, parallel }) if parallel.is_empty() => {
                            earlier.extend(statements)
                        }
                        (_, next) => outlines.push(next),
                    }
                }
            }
            Ok(outlines)
        }
        Tree::Band(members, body) if members[0].for_blocks => {
            Ok(vec![Outline::Team { grid: members.clone(), body: outline(scop, body, &[outer, members].concat())? }])
        }
        Tree::Band(members, body) => {
            let parallel = independent(scop, parallel_members(tree), &statements, outer)?;
            if !parallel.is_empty() {
                let sequential = members.iter().filter(|member| !member.parallel);
                let inside = sequential.rev().fold((**body).clone(), |inner, member| Tree::band(member.clone(), inner));
                let is_whole_band = parallel.iter().eq(members.iter().filter(|member| member.parallel));
                let team = if is_whole_band { block_for_each(scop, &parallel, &inside, outer)? } else { None };
                return Ok(vec![team.unwrap_or(Outline::Kernel { statements, parallel })]);
            }
            let mut inner = outline(scop, body, &[outer, members].concat())?;
            if inner.iter_mut().all(|outline| outline.as_one_thread().is_some()) {
                return Ok(vec![one_thread(statements)]);
            }
            Ok(members.iter().rev().fold(inner, |inner, member| vec![Outline::Loop(member.clone(), inner)]))
        }
    }
}

/// A block for each iteration of parallel `members`, as for a batch of independent time loops. That is better than a
/// thread for each where neighbouring threads would be far apart in memory, and the loops inside are wide and are not.
fn block_for_each(scop: &Scop, members: &[Member], body: &Tree, outer: &[Member]) -> Result<Option<Outline>> {
    let statements = body.statements();
    let scattering = |members: &[Member], statements: &[usize]| {
        members.iter().map(|member| axes::scattering(scop, statements, member)).fold(f64::MAX, f64::min)
    };
    if members.len() > 3 || scattering(members, &statements) == 0.0 || !has_parallel_member(body) {
        return Ok(None);
    }
    let around = [outer, members].concat();
    let inner = outline(scop, body, &around)?;
    let deepest = statements.iter().map(|&statement| scop.statements[statement].deepest_nest()).max();
    let mut pending: Vec<(&Outline, Vec<Member>)> = inner.iter().map(|outline| (outline, around.clone())).collect();
    while let Some((outline, around)) = pending.pop() {
        match outline {
            Outline::Loop(member, body) => pending.extend(body.iter().map(|inner| (inner, entering(&around, member)))),
            Outline::Kernel { statements, parallel }
                if statements.iter().any(|&statement| Some(scop.statements[statement].deepest_nest()) == deepest) =>
            {
                if most_points(scop, statements, &around, parallel)? < LEAST_TEAM_POINTS
                    || scattering(parallel, statements) >= scattering(members, statements)
                {
                    return Ok(None);
                }
            }
            Outline::Kernel { .. } => {}
            Outline::Team { .. } | Outline::Reduction(_) => return Ok(None),
        }
    }
    Ok(Some(Outline::Team { grid: members.to_vec(), body: inner }))
}

fn has_parallel_member(tree: &Tree) -> bool {
    match tree {
        Tree::Statement(_) => false,
        Tree::Sequence(parts) => parts.iter().any(has_parallel_member),
        Tree::Band(members, body) => members.iter().any(|member| member.parallel) || has_parallel_member(body),
    }
}

/// Drops the members whose position follows from the others', such as the tile loops of code that is tiled by hand.
/// As an axis, each would only add idle threads.
fn independent(scop: &Scop, mut members: Vec<Member>, statements: &[usize], outer: &[Member]) -> Result<Vec<Member>> {
    let mut candidate = 0;
    while candidate < members.len() {
        let member = members.remove(candidate);
        let others = [outer, &members].concat();
        let mut follows = true;
        for &statement in statements {
            let position = std::slice::from_ref(&member.position[&statement]);
            follows = follows && pinned(scop, statement, &others).map_to(position).range().is_singleton()?;
        }
        if !follows {
            members.insert(candidate, member);
            candidate += 1;
        }
    }
    Ok(members)
}

/// The parallel members of a band, and of the bands directly inside one that is wholly parallel.
fn parallel_members(tree: &Tree) -> Vec<Member> {
    let Tree::Band(members, body) = tree else { return Vec::new() };
    let mut parallel: Vec<Member> = members.iter().filter(|member| member.parallel).cloned().collect();
    if parallel.len() == members.len() {
        parallel.extend(parallel_members(body));
    }
    parallel.retain(|member| member.position.values().any(Expr::uses_counters));
    parallel
}

impl Outline {
    fn as_one_thread(&mut self) -> Option<&mut Vec<usize>> {
        match self {
            Outline::Kernel { statements, parallel } if parallel.is_empty() => Some(statements),
            _ => None,
        }
    }

    pub fn statements_of(outlines: &[Outline]) -> Vec<usize> {
        let statements = |outline: &Outline| match outline {
            Outline::Loop(_, body) | Outline::Team { body, .. } => Outline::statements_of(body),
            Outline::Kernel { statements, .. } => statements.clone(),
            Outline::Reduction(nest) => nest.statements(),
        };
        outlines.iter().flat_map(statements).collect()
    }
}
