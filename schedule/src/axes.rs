//! Which parallel loops become the axes of the grid, and how many threads a block has along each.

use polygpu_arch::Arch;
use polygpu_poly::{Expr, Member, Symbol};
use polygpu_scop::{Access, Scop, Storage};

use crate::Axis;
use crate::contraction::has_two_way_reuse;

/// The dimension along which neighbours in device memory lie: the last one that any access moves in.
pub fn contiguous_dimension(scop: &Scop, array: usize) -> Option<usize> {
    scop.accesses_to(array).filter_map(|(_, access)| access.subscripts.iter().rposition(Expr::uses_counters)).max()
}

/// The innermost source loop of a statement that moves with `member`.
fn moved_loop(scop: &Scop, member: &Member, statement: usize) -> Option<usize> {
    (0..scop.statements[statement].depth())
        .rfind(|&depth| member.position[&statement].uses(Symbol::Counter(depth as u32)))
}

/// How much memory traffic is wasted if neighbouring threads are neighbours in `member`.
pub fn scattering(scop: &Scop, statements: &[usize], member: &Member) -> f64 {
    let of_statement = |&index: &usize| {
        let (statement, counter) = (&scop.statements[index], Symbol::Counter(moved_loop(scop, member, index)? as u32));
        let scatters = |access: &&Access| {
            let contiguous = contiguous_dimension(scop, access.array);
            let mut subscripts = access.subscripts.iter().enumerate();
            subscripts.any(|(dimension, subscript)| Some(dimension) != contiguous && subscript.uses(counter))
        };
        // Reads can be staged, and locals are often private.
        let weight = |access: &Access| match scop.arrays[access.array].storage {
            Storage::Host { .. } if access.is_write => 2.0,
            Storage::Host { .. } => 1.0,
            Storage::Local { .. } | Storage::Device => 0.25,
        };
        Some(
            statement.accesses.iter().filter(scatters).map(weight).sum::<f64>()
                * 16f64.powi(statement.deepest_nest() as i32),
        )
    };
    statements.iter().filter_map(of_statement).sum()
}

/// Up to three of the `parallel` members, x first. Each comes with its extent, where constants bound that.
pub fn choose(
    scop: &Scop,
    statements: &[usize],
    mut parallel: Vec<(Member, Option<i64>)>,
) -> Vec<(Member, Option<i64>)> {
    // Of equals, the innermost comes first.
    parallel.reverse();
    while parallel.len() > 3 {
        let shortest = (0..parallel.len()).rev().min_by_key(|&member| parallel[member].1.unwrap_or(i64::MAX));
        parallel.remove(shortest.unwrap_or(3));
    }
    parallel.sort_by(|(left, _), (right, _)| {
        scattering(scop, statements, left).total_cmp(&scattering(scop, statements, right))
    });
    let shares_with_x = |other: usize| {
        statements.iter().any(|&index| {
            let [Some(x), Some(y)] = [0, other].map(|axis| moved_loop(scop, &parallel[axis].0, index)) else {
                return false;
            };
            (0..scop.statements[index].depth())
                .any(|reduced| has_two_way_reuse(&scop.statements[index], [x, y], reduced))
        })
    };
    if parallel.len() == 3 && !shares_with_x(1) && shares_with_x(2) {
        parallel.swap(1, 2);
    }
    parallel
}

/// The same where the extents are not known.
pub fn x_first(scop: &Scop, statements: &[usize], parallel: &[Member]) -> Vec<Member> {
    let chosen = choose(scop, statements, parallel.iter().map(|member| (member.clone(), None)).collect());
    chosen.into_iter().map(|(member, _)| member).collect()
}

/// One point for each thread, a warp along x, and no more threads along an axis than its extent can use.
pub fn plain_shape(arch: &Arch, extents: &[Option<i64>], threads_loop: bool) -> Vec<Axis> {
    // Long-running threads along one axis are usually few, and small blocks spread them over more of the chip.
    let mut left = if extents.len() == 1 && threads_loop { 2 * arch.warp_size } else { arch.threads_per_block };
    let useful =
        |extent: &Option<i64>| extent.map_or(u32::MAX, |extent| (extent.clamp(1, 1024) as u32).next_power_of_two());
    let others = extents.iter().skip(1).map(useful).fold(1u32, u32::saturating_mul);
    let limits = [arch.warp_size.max(left / others), u32::MAX, arch.max_block_depth];
    let axis = |(extent, limit): (&Option<i64>, u32)| {
        let threads = left.min(limit).min(useful(extent));
        left /= threads;
        Axis { threads, points: 1 }
    };
    extents.iter().zip(limits).map(axis).collect()
}
