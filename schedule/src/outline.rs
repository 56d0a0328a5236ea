//! Tells which loops of a schedule tree run on the host, which are the axes of kernels, and which run inside a block.

use polygpu_poly::{Expr, Member, Result, Tree};
use polygpu_scop::Scop;

use crate::reduction::Nest;
use crate::thread::{image, pinned};
use crate::{Options, axes};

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
            Outline::Loop(member, body) => {
                pending.extend(body.iter().map(|inner| (inner, [&around[..], std::slice::from_ref(member)].concat())))
            }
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

/// A constant bound on the points of a launch, or the greatest number.
fn most_points(scop: &Scop, statements: &[usize], outer: &[Member], parallel: &[Member]) -> Result<i64> {
    let points = image(scop, statements, outer, parallel);
    (0..parallel.len())
        .try_fold(1i64, |count, axis| Ok(count.saturating_mul(points.greatest_extent(axis)?.unwrap_or(i64::MAX))))
}

/// Replaces launches that are too small to fill the chip by barriers inside one block.
pub fn fold_small_launches(
    scop: &Scop,
    outlines: Vec<Outline>,
    host: &[Member],
    options: &Options,
) -> Result<Vec<Outline>> {
    let mut folded = Vec::new();
    for outline in outlines {
        folded.push(match outline {
            Outline::Loop(..) if fits_one_block(scop, &outline, host, options)? => {
                Outline::Team { grid: Vec::new(), body: vec![outline] }
            }
            Outline::Loop(member, body) => {
                let inner = [host, std::slice::from_ref(&member)].concat();
                Outline::Loop(member, fold_small_launches(scop, body, &inner, options)?)
            }
            other => other,
        });
    }

    // Beside a kernel over a plane, work on a line is short, and in a loop its launches would cost more than it does.
    let work = |outline: &Outline| match outline {
        Outline::Kernel { statements, .. } => statements
            .iter()
            .map(|&statement| free_loops(scop, statement, host))
            .try_fold(0, |most, loops| Ok(most.max(loops?))),
        _ => Ok(usize::MAX),
    };
    let has_plane =
        folded.iter().any(|outline| matches!(outline, Outline::Kernel { parallel, .. } if parallel.len() >= 2));
    if host.is_empty() || !has_plane || folded.len() < 3 {
        return Ok(folded);
    }
    let is_short = |outline: &Outline| {
        Ok(
            matches!(outline, Outline::Kernel { parallel, .. } if parallel.len() <= 1 && work(outline)? <= parallel.len()),
        )
    };
    let marked: Vec<(bool, Outline)> =
        folded.into_iter().map(|outline| Ok((is_short(&outline)?, outline))).collect::<Result<_>>()?;
    let runs = marked.chunk_by(|first, next| first.0 && next.0).map(|run| match run {
        [(_, only)] => only.clone(),
        several => {
            Outline::Team { grid: Vec::new(), body: several.iter().map(|(_, outline)| outline.clone()).collect() }
        }
    });
    Ok(runs.collect())
}

/// How many of a statement's loops still move within one iteration of the `outer` members.
pub fn free_loops(scop: &Scop, statement: usize, outer: &[Member]) -> Result<usize> {
    let (own, mut instances, mut free) = (&scop.statements[statement], pinned(scop, statement, outer), 0);
    for counter in (0..own.depth()).map(Expr::counter) {
        if !instances.map_to(std::slice::from_ref(&counter)).range().is_singleton()? {
            instances = instances.such_that(&counter.equals(Expr::time(outer.len() + free)));
            free += 1;
        }
    }
    Ok(free + own.deepest_nest() - own.depth())
}

/// Whether constants bound every launch in `outline` to what one block does in a few rounds.
fn fits_one_block(scop: &Scop, outline: &Outline, outer: &[Member], options: &Options) -> Result<bool> {
    match outline {
        Outline::Loop(member, body) => {
            let inner = [outer, std::slice::from_ref(member)].concat();
            body.iter().try_fold(true, |fits, outline| Ok(fits && fits_one_block(scop, outline, &inner, options)?))
        }
        Outline::Kernel { statements, parallel } => {
            Ok(most_points(scop, statements, outer, parallel)? <= 4 * i64::from(options.arch.team_threads))
        }
        Outline::Team { .. } | Outline::Reduction(_) => Ok(false),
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
