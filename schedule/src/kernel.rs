//! Plans one kernel: its grid, what it keeps on chip, and the code of one point.

use polygpu_ir::Loc;
use polygpu_poly::{Bounds, Expr, Member, Result};
use polygpu_scop::{Access, Scop};

use crate::phases::{Draft, Phaser};
use crate::positions::image;
use crate::promotion::Promoted;
use crate::shapes::{Shape, code_size, fills_chip, is_light};
use crate::staging::{self, Benefit, Group, Step};
use crate::thread::Thread;
use crate::{Kernel, Options, Phase, axes};

/// The rows of a transposed tile that each thread moves, which makes the tile square.
const TRANSPOSED_POINTS: u32 = 4;
/// So many 8-byte results take half of a thread's registers.
const CROWDED_POINTS: u32 = 64;
/// The largest register tile is for so many staged operands, bytes of results for each point, and instructions.
const LARGEST_TILE_LIMITS: (usize, u32, u32) = (2, 8, 24);

/// A step, with its candidates for staging.
struct Candidate<'a> {
    step: Step,
    groups: Vec<Group<'a>>,
    benefit: Benefit,
}

pub fn plan(
    scop: &Scop,
    statements: Vec<usize>,
    host: &[Member],
    parallel: Vec<Member>,
    options: &Options,
) -> Result<Kernel> {
    let (members, extents, bounds) = choose_axes(scop, &statements, host, parallel)?;
    let thread = &Thread::new(scop, &statements, host, &members)?;
    let has_work = &thread.runs_any(&statements);
    let launched = &thread.for_any_point(has_work).hull();
    let promoted = &Promoted::find(thread, launched, options)?;
    let phaser = Phaser { thread, promoted, options, launched, has_work };
    let candidates: Vec<Candidate> =
        staging::steps(thread).into_iter().map(|step| candidate(&phaser, step, &extents)).collect();

    let build = |drafts: &[Draft], shape: &Shape| {
        let block_has_work = match drafts.iter().any(Draft::is_staged) {
            true => {
                let sizes = shape.axes.iter().map(|axis| axis.size());
                thread.for_any_point_of_block(has_work, sizes).gist(launched).condition()?
            }
            false => Expr::Bool(true),
        };
        let loc = location(scop, &statements, host.len());
        Ok(Kernel {
            block_has_work,
            private: promoted.private.clone(),
            accumulators: promoted.accumulators.clone(),
            phases: drafts.iter().map(|draft| phaser.phase(draft, shape)).collect::<Result<_>>()?,
            helpers: shape.helpers,
            ..Kernel::new(loc, statements.clone(), host.len(), shape.axes.clone(), bounds.clone())
        })
    };
    // Staging for less than `least` does not pay.
    let drafts = |shape: &Shape, least: Benefit| {
        let steps = candidates.iter().map(|it| (&it.step, if it.benefit < least { &[] } else { &it.groups[..] }));
        phaser.drafts(&steps.collect::<Vec<_>>(), shape)
    };

    let best = candidates.iter().map(|candidate| candidate.benefit).max().unwrap_or(Benefit::None);
    let (large, small) = shapes(&phaser, &candidates, best, &extents);
    let Some(small) = small else { return build(&drafts(&large, Benefit::RowSweep)?, &large) };
    let extent = |axis: usize| {
        let [first, last] = bounds.range(axis);
        extents[axis].map_or(last - first + Expr::Int(1), Expr::Int)
    };
    let is_large = fills_chip(&large.axes, &(0..extents.len()).map(extent).collect::<Vec<_>>(), options.arch);
    let for_small = drafts(if best == Benefit::ColumnSweep { &small } else { &large }, Benefit::ColumnSweep)?;
    // A short product is bound by the traffic of its results, which smaller blocks overlap better.
    let is_short = |draft: &Draft| draft.is_shorter_than(small.axes[0].size());
    if is_large == Expr::Bool(false) || best == Benefit::TwoWayReuse && for_small.iter().any(is_short) {
        return build(&for_small, &small);
    }
    let mut kernel = match best {
        Benefit::ColumnSweep => build(&drafts(&large, Benefit::RowSweep)?, &large)?,
        _ => build(&for_small, &large)?,
    };
    // Without tensor cores, 8-byte arithmetic is too slow to need the largest tile, which would take every register.
    let is_crowded = |phase: &Phase| {
        phase.strips.as_ref().is_some_and(|strips| strips.product.is_none())
            && phase.tiles.iter().any(|tile| tile.ty.bytes() == LARGEST_TILE_LIMITS.1)
    };
    if best == Benefit::TwoWayReuse && large.points() >= CROWDED_POINTS && kernel.phases.iter().any(is_crowded) {
        return build(&for_small, &small);
    }
    if is_large != Expr::Bool(true) && for_small.iter().any(Draft::is_staged) {
        kernel.smaller = Some((is_large.negated(), Box::new(build(&for_small, &small)?)));
    }
    Ok(kernel)
}

fn candidate<'a>(phaser: &Phaser<'a>, step: Step, extents: &[Option<i64>]) -> Candidate<'a> {
    let Phaser { thread, promoted, options, .. } = phaser;
    let groups = if options.shared_memory { staging::groups(thread, &step, promoted) } else { Vec::new() };
    // Tiles of a few rows or columns would be mostly padding.
    let is_wide = |axis: usize| {
        extents.get(axis).is_some_and(|extent| extent.is_none_or(|extent| extent >= options.arch.warp_size.into()))
    };
    let benefit = match staging::benefit(&groups) {
        benefit @ (Benefit::RowSweep | Benefit::ColumnSweep) if is_wide(0) && extents.len() == 1 => benefit,
        benefit @ (Benefit::Transposition | Benefit::TwoWayReuse) if is_wide(0) && is_wide(1) => benefit,
        _ => Benefit::None,
    };
    Candidate { step, groups, benefit }
}

/// The shape of a block, and one for problems that are too small to fill the chip with that.
fn shapes(phaser: &Phaser, candidates: &[Candidate], best: Benefit, extents: &[Option<i64>]) -> (Shape, Option<Shape>) {
    let Phaser { thread, promoted, options, .. } = phaser;
    let (scop, arch, statements) = (thread.scop, options.arch, thread.statements());
    let threads_loop = statements.iter().any(|&statement| thread.repeats(statement));
    let mut plain = Shape::plain(axes::plain_shape(arch, extents, threads_loop), arch);
    let chosen = || candidates.iter().filter(|candidate| candidate.benefit == best);
    let accesses = || chosen().flat_map(|candidate| scop.accesses_of(&candidate.step.statements));
    let has_small_locals = promoted.private.iter().all(|&array| {
        thread.accesses_to(array).all(|(statement, access)| promoted.is_in_register(thread, statement, access))
    });
    let writes: Vec<(usize, &Access)> = accesses().filter(|(_, access)| access.is_write).collect();
    let accumulates = writes.iter().all(|&(statement, write)| promoted.is_in_register(thread, statement, write));

    match best {
        Benefit::TwoWayReuse if has_small_locals && accumulates => {
            let shape = |tile| Shape::contraction(tile, extents.len(), arch);
            if let Some(tile) = options.tile {
                return (shape(tile), None);
            }
            let written: std::collections::BTreeMap<_, u32> =
                writes.iter().map(|(_, write)| ((write.array, &write.subscripts), write.ty.bytes())).collect();
            let (bytes, (most_operands, most_bytes, most_size)) = (written.values().sum::<u32>(), LARGEST_TILE_LIMITS);
            let is_simple =
                |it: &Candidate| it.groups.len() <= most_operands && code_size(scop, &it.step.statements) <= most_size;
            let [large, medium, small] = arch.contraction_tiles.map(shape);
            return match bytes {
                _ if bytes > most_bytes => (small, None),
                _ if chosen().all(is_simple) => (large, Some(medium)),
                _ => (medium, None),
            };
        }
        Benefit::RowSweep | Benefit::ColumnSweep => {
            let bytes = chosen().flat_map(|candidate| &candidate.groups).map(Group::element_bytes).max();
            let [large, small] = arch.sweep_tiles.map(|tile| Shape::sweep(tile, bytes.unwrap_or(1)));
            return (if best == Benefit::RowSweep { large } else { plain }, Some(small));
        }
        Benefit::Transposition => plain.axes[1].points = TRANSPOSED_POINTS,
        Benefit::None if options.streams && !threads_loop && has_small_locals && is_light(scop, &statements) => {
            // More loads are in flight. Along y if there is one, since rows may be short.
            let widest = accesses().map(|(_, access)| access.ty.bytes()).max().unwrap_or(1);
            let (index, points) = (extents.len().clamp(1, 2) - 1, polygpu_ir::VECTOR_BYTES / widest.max(4));
            if let Some(axis) = plain.axes.get_mut(index)
                && extents[index].is_none_or(|extent| extent >= (4 * points * axis.threads).into())
            {
                axis.points = points;
            }
        }
        _ => {}
    }
    (plain, None)
}

/// Where the deepest of `statements` has its loop at `depth`.
pub fn location(scop: &Scop, statements: &[usize], depth: usize) -> Loc {
    let deepest =
        statements.iter().map(|&statement| &scop.statements[statement]).rev().max_by_key(|own| own.deepest_nest());
    deepest.map_or(scop.function.loc, |own| own.loops.get(depth).map_or(own.loc, |&index| scop.loops[index].loc))
}

/// The axes, their extents where constant, and their bounds.
fn choose_axes(
    scop: &Scop,
    statements: &[usize],
    host: &[Member],
    parallel: Vec<Member>,
) -> Result<(Vec<Member>, Vec<Option<i64>>, Bounds)> {
    let all = image(scop, statements, host, &parallel).bounds()?;
    let with_extents = parallel.iter().cloned().enumerate().map(|(index, member)| (member, all.constant_extent(index)));
    let (members, extents): (Vec<Member>, _) =
        axes::choose(scop, statements, with_extents.collect()).into_iter().unzip();
    let order: Vec<usize> =
        members.iter().filter_map(|chosen| parallel.iter().position(|member| member == chosen)).collect();
    Ok((members, extents, all.select(&order)))
}
