//! Plans a kernel in which each block runs sequential loops by itself, with barriers where launches would be.

use polygpu_poly::{Expr, Map, Member, Result, Set, generate};
use polygpu_scop::{Access, Scop};

use crate::outline::Outline;
use crate::thread::{Thread, image};
use crate::{Axis, Kernel, Options, Resident, Team, TeamNode, axes, promotion};

struct Planner<'a> {
    scop: &'a Scop,
    options: &'a Options,
    /// The host loops and the grid.
    block: &'a [Member],
    private: Vec<usize>,
    threads: u32,
}

/// `grid` has the members whose iterations are blocks, and `body` what each block does.
pub fn plan(scop: &Scop, host: &[Member], grid: &[Member], body: &[Outline], options: &Options) -> Result<Kernel> {
    let statements = Outline::statements_of(body);
    let block = Thread::new(scop, &statements, host, grid)?;
    let mut planner =
        Planner { scop, options, block: &block.members, private: Vec::new(), threads: options.arch.warp_size };
    let nodes = planner.nodes(body, &block.members)?;
    let Planner { private, threads, .. } = planner;

    let (mut resident, mut room) = (Vec::new(), options.arch.static_shared_bytes);
    let has_reuse = options.shared_memory && body.iter().any(|outline| matches!(outline, Outline::Loop(..)));
    for array in (0..scop.arrays.len()).filter(|array| has_reuse && !private.contains(array)) {
        for group in overlapping_groups(&block, array)? {
            if let Some(tile) = keep_resident(&block, array, &group)?.filter(|tile| tile.bytes() < room) {
                room -= tile.bytes().next_multiple_of(16);
                resident.push(tile);
            }
        }
    }
    Ok(Kernel {
        loc: crate::kernel::location(scop, &statements, 0),
        symbols: block.symbols,
        axes: vec![Axis { threads: 1, points: 1 }; grid.len()],
        bounds: image(scop, &statements, host, grid).rough_bounds()?,
        block_has_work: block.runs_any(&statements).without_divisions().coalesce().condition()?,
        statements,
        private,
        accumulators: Vec::new(),
        phases: Vec::new(),
        team: Some(Team { threads, resident, nodes }),
    })
}

impl Planner<'_> {
    fn nodes(&mut self, outlines: &[Outline], outer: &[Member]) -> Result<Vec<TeamNode>> {
        let scop = self.scop;
        let node = |outline: &Outline| match outline {
            Outline::Loop(member, body) => {
                let bounds =
                    image(scop, &Outline::statements_of(body), outer, std::slice::from_ref(member)).rough_bounds()?;
                Ok(TeamNode::Loop { bounds, body: self.nodes(body, &[outer, std::slice::from_ref(member)].concat())? })
            }
            Outline::Kernel { statements, parallel } => self.parallel(statements, outer, parallel),
            Outline::Team { .. } => unreachable!("only outlines without teams are folded into one"),
        };
        outlines.iter().map(node).collect()
    }

    fn parallel(&mut self, statements: &[usize], outer: &[Member], parallel: &[Member]) -> Result<TeamNode> {
        let points = image(self.scop, statements, outer, parallel);
        let with_extent = |(index, member): (usize, &Member)| Ok((member.clone(), points.greatest_extent(index)?));
        let chosen =
            axes::choose(self.scop, statements, parallel.iter().enumerate().map(with_extent).collect::<Result<_>>()?);
        let mut left = self.options.arch.team_threads;
        let threads_along = |(_, extent): &(Member, Option<i64>)| {
            let threads = extent.map_or(left, |extent| (extent.clamp(1, left.into()) as u32).next_power_of_two());
            left /= threads;
            threads
        };
        let threads: Vec<u32> = chosen.iter().map(threads_along).collect();
        self.threads = self.threads.max(threads.iter().product());

        let members: Vec<Member> = chosen.into_iter().map(|(member, _)| member).collect();
        let thread = Thread::new(self.scop, statements, outer, &members)?;
        self.private.extend(promotion::private_arrays(&thread));
        let instances = |statement| thread.instances[&statement].clone();
        let body = generate(&self.scop.order.restricted(statements), &instances, &Set::always(), thread.members.len())?;
        // Where the threads cover all that the block ever does, the bounds need not be worked out anew in each step.
        let (ever, mut covered) = (image(self.scop, statements, self.block, &members), true);
        for (axis, &threads) in threads.iter().enumerate() {
            covered = covered && ever.greatest_extent(axis)?.is_some_and(|extent| extent <= threads.into());
        }
        let points = if covered { ever } else { image(self.scop, statements, outer, &members) };
        Ok(TeamNode::Parallel { bounds: points.rough_bounds()?, threads, body })
    }
}

/// Accesses, each with its statement, and all the elements that they reach in one block.
struct Group<'a> {
    accesses: Vec<(usize, &'a Access)>,
    elements: Set,
}

fn own_relation(block: &Thread, statement: usize, access: &Access) -> Map {
    access.relation.intersect_domain(&block.instances[&statement])
}

/// The accesses to `array`, in groups that share no element.
fn overlapping_groups<'a>(block: &'a Thread, array: usize) -> Result<Vec<Group<'a>>> {
    let mut groups: Vec<Group> = Vec::new();
    for (statement, access) in block.accesses_to(array) {
        let mut joined =
            Group { accesses: vec![(statement, access)], elements: own_relation(block, statement, access).range() };
        for group in std::mem::take(&mut groups) {
            if group.elements.intersect(&joined.elements).is_empty()? {
                groups.push(group);
            } else {
                joined = Group {
                    accesses: [group.accesses, joined.accesses].concat(),
                    elements: group.elements.union(&joined.elements).coalesce(),
                };
            }
        }
        groups.push(joined);
    }
    Ok(groups)
}

/// The box of shared memory for a group, if constants bound it.
fn keep_resident(block: &Thread, array: usize, group: &Group) -> Result<Option<Resident>> {
    let (scop, ty) = (block.scop, group.accesses[0].1.ty);
    let is_plain = |(_, access): &(usize, &Access)| access.ty == ty && !(access.is_write && access.conditional);
    if ty.bytes() != scop.arrays[array].unit || !group.accesses.iter().all(is_plain) {
        return Ok(None);
    }
    let (mut origin, mut extents) = (Vec::new(), Vec::new());
    for dimension in 0..scop.arrays[array].rank() {
        let subscripts = group.elements.shadow(dimension)?;
        let Some(extent @ 1..1024) = subscripts.greatest_extent(0)? else { return Ok(None) };
        let [first, _] = subscripts.bounds()?.range(0);
        origin.push(first);
        extents.push(extent as u32);
    }
    // An odd pitch puts the elements of a column in different banks.
    let (mut pitches, mut pitch) = (vec![0; extents.len()], 1u32);
    for dimension in (0..extents.len()).rev() {
        pitches[dimension] = pitch;
        pitch = pitch.saturating_mul(extents[dimension] | u32::from(extents[dimension] > 1 && pitch == 1));
    }
    if pitch > u32::from(u16::MAX) {
        return Ok(None);
    }

    let is_exposed = |statement: usize, read: &Access| {
        scop.statements[statement].exposed_reads(array).any(|exposed| exposed.inst == read.inst)
    };
    let relations = |wanted: &dyn Fn(usize, &Access) -> bool| -> Vec<Map> {
        let accesses = group.accesses.iter().filter(|&&(statement, access)| wanted(statement, access));
        accesses.map(|&(statement, access)| own_relation(block, statement, access)).collect()
    };
    let (reads, writes) = (relations(&is_exposed), relations(&|_, access| access.is_write));
    let loaded = block.reads_from_outside(&reads, &writes)?;
    let condition = |relations: &[Map]| -> Result<Expr> {
        relations
            .iter()
            .fold(Set::empty(extents.len()), |all, relation| all.union(&relation.range()))
            .coalesce()
            .condition()
    };

    let accesses = group.accesses.iter().map(|&(statement, access)| (statement, access.inst)).collect();
    Ok(Some(Resident {
        array,
        ty,
        origin,
        load_if: condition(&loaded)?,
        store_if: condition(&writes)?,
        extents,
        pitches,
        accesses,
    }))
}
