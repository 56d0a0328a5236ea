//! Plans a kernel in which each block runs sequential loops by itself, with barriers where launches would be.

use polygpu_poly::{Error, Expr, Linear, Map, Member, Result, Set, generate};
use polygpu_scop::{Access, Scop};

use crate::kernel::location;
use crate::outline::Outline;
use crate::positions::{entering, image, known_inside, loop_bounds};
use crate::thread::Thread;
use crate::{Axis, Kernel, Options, Resident, Team, TeamNode, axes, promotion};

struct Planner<'a> {
    scop: &'a Scop,
    /// The host loops and the grid.
    block: &'a [Member],
    private: Vec<usize>,
    threads: u32,
    /// For each access whose subscripts are linear: its array, and how they change from one thread to the next.
    lane_steps: Vec<(usize, Vec<i64>)>,
    most_threads: u32,
}

/// `grid` has the members whose iterations are blocks, and `body` what each block does.
pub fn plan(scop: &Scop, host: &[Member], grid: &[Member], body: &[Outline], options: &Options) -> Result<Kernel> {
    if grid.len() > options.arch.max_grid.len() {
        return Err(Error);
    }
    let statements = Outline::statements_of(body);
    let block = Thread::new(scop, &statements, host, grid)?;
    // With a block for each of many iterations, small blocks waste less on short inner loops.
    let is_tiled = grid.iter().all(|member| member.for_blocks);
    let most_threads = if is_tiled { options.arch.team_threads } else { options.arch.team_threads / 4 };
    let mut planner = Planner {
        lane_steps: Vec::new(),
        most_threads,
        scop,
        block: &block.members,
        private: Vec::new(),
        threads: options.arch.warp_size,
    };
    let has_work = block.runs_any(&statements).without_divisions().coalesce();
    let nodes = planner.nodes(body, &block.members, &has_work.hull())?;
    let Planner { private, threads, lane_steps, .. } = planner;

    let (mut resident, mut room) = (Vec::new(), options.arch.static_shared_bytes);
    let has_reuse = options.shared_memory && body.iter().any(|outline| matches!(outline, Outline::Loop(..)));
    for array in (0..scop.arrays.len()).filter(|array| has_reuse && !private.contains(array)) {
        for group in overlapping_groups(&block, array)? {
            if let Some(tile) = keep_resident(&block, array, &group, &lane_steps)?.filter(|tile| tile.bytes() < room) {
                room -= tile.bytes().next_multiple_of(16);
                resident.push(tile);
            }
        }
    }
    let (loc, bounds) = (location(scop, &statements, 0), image(scop, &statements, host, grid).rough_bounds()?);
    Ok(Kernel {
        block_has_work: has_work.condition()?,
        private,
        team: Some(Team { threads, resident, nodes }),
        ..Kernel::new(loc, statements, host.len(), vec![Axis { threads: 1, points: 1 }; grid.len()], bounds)
    })
}

impl Planner<'_> {
    /// `known` holds for the symbols of the `outer` members.
    fn nodes(&mut self, outlines: &[Outline], outer: &[Member], known: &Set) -> Result<Vec<TeamNode>> {
        let scop = self.scop;
        let node = |outline: &Outline| match outline {
            Outline::Loop(member, body) => {
                let bounds = loop_bounds(scop, &Outline::statements_of(body), outer, member)?;
                let body = self.nodes(body, &entering(outer, member), &known_inside(known, &bounds, outer.len()))?;
                Ok(TeamNode::Loop { bounds, body })
            }
            Outline::Kernel { statements, parallel } => self.parallel(statements, outer, parallel, known),
            // These need launches of their own, so a simpler schedule is tried.
            Outline::Team { .. } | Outline::Reduction(_) => Err(Error),
        };
        outlines.iter().map(node).collect()
    }

    fn parallel(
        &mut self,
        statements: &[usize],
        outer: &[Member],
        parallel: &[Member],
        known: &Set,
    ) -> Result<TeamNode> {
        let points = image(self.scop, statements, outer, parallel);
        let with_extent = |(index, member): (usize, &Member)| Ok((member.clone(), points.greatest_extent(index)?));
        let chosen =
            axes::choose(self.scop, statements, parallel.iter().enumerate().map(with_extent).collect::<Result<_>>()?);
        let mut left = self.most_threads;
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
        for (statement, access) in self.scop.accesses_of(statements) {
            let step = |subscripts: Vec<Linear>| {
                subscripts.iter().map(|subscript| subscript.coefficient(thread.symbols.coordinate(0))).collect()
            };
            self.lane_steps.extend(thread.subscripts(statement, access, None).map(|own| (access.array, step(own))));
        }

        // Where the threads cover all that the block ever does, the bounds need not be worked out anew in each step.
        let (ever, mut covered) = (image(self.scop, statements, self.block, &members), true);
        for (axis, &threads) in threads.iter().enumerate() {
            covered = covered && ever.greatest_extent(axis)?.is_some_and(|extent| extent <= threads.into());
        }
        let points = if covered { ever } else { image(self.scop, statements, outer, &members) };
        let (bounds, instances) = (points.rough_bounds()?, |statement| thread.instances[&statement].clone());
        let known = known_inside(known, &bounds, outer.len());
        let body = generate(&self.scop.order.restricted(statements), &instances, &known, thread.members.len())?;
        Ok(TeamNode::Parallel { bounds, threads, body })
    }
}

/// Accesses, each with its statement, and all the elements that they reach in one block.
struct Group<'a> {
    accesses: Vec<(usize, &'a Access)>,
    elements: Set,
}

/// The accesses to `array`, in groups that share no element.
fn overlapping_groups<'a>(block: &'a Thread, array: usize) -> Result<Vec<Group<'a>>> {
    let mut groups: Vec<Group> = Vec::new();
    for (statement, access) in block.accesses_to(array) {
        let mut joined =
            Group { accesses: vec![(statement, access)], elements: block.relation(statement, access).range() };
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
fn keep_resident(
    block: &Thread,
    array: usize,
    group: &Group,
    lane_steps: &[(usize, Vec<i64>)],
) -> Result<Option<Resident>> {
    let (scop, ty) = (block.scop, group.accesses[0].1.ty);
    let is_plain =
        |(_, access): &(usize, &Access)| access.ty == ty && scop.is_one_unit(access) && !access.is_conditional_write();
    if !group.accesses.iter().all(is_plain) {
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
    if extents.iter().try_fold(1u16, |size, &extent| size.checked_mul(extent as u16)).is_none() {
        return Ok(None);
    }
    let pitches = pitches(
        &extents,
        &lane_steps.iter().filter(|step| step.0 == array).map(|step| &step.1[..]).collect::<Vec<_>>(),
    );

    let is_exposed = |statement: usize, read: &Access| scop.statements[statement].is_exposed_read(read);
    let relations = |wanted: &dyn Fn(usize, &Access) -> bool| -> Vec<Map> {
        let accesses = group.accesses.iter().filter(|&&(statement, access)| wanted(statement, access));
        accesses.map(|&(statement, access)| block.relation(statement, access)).collect()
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

/// Pads the rows so that neighbouring threads, which may walk rows, columns or diagonals, reach different banks.
fn pitches(extents: &[u32], lane_steps: &[&[i64]]) -> Vec<u32> {
    let padded = |padding: u32| {
        let (mut pitches, mut pitch) = (vec![0; extents.len()], 1);
        for dimension in (0..extents.len()).rev() {
            pitches[dimension] = pitch;
            pitch *= extents[dimension] + if pitch == 1 && extents[dimension] > 1 { padding } else { 0 };
        }
        pitches
    };
    let conflicts = |pitches: &Vec<u32>| -> u32 {
        let distances = lane_steps
            .iter()
            .map(|steps| steps.iter().zip(pitches).map(|(step, &pitch)| step * i64::from(pitch)).sum::<i64>());
        distances.filter(|&distance| distance != 0).map(|distance| 1 << distance.trailing_zeros().min(5)).sum()
    };
    (0..4).map(padded).min_by_key(conflicts).unwrap_or_default()
}
