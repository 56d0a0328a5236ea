//! The body of a kernel whose blocks run sequential loops by themselves.

use polygpu_ir::{Builder, Space, Value};
use polygpu_poly::{Expr, Symbol};
use polygpu_schedule::{Resident, Team, TeamNode};

use super::idioms::{barrier, digit};
use super::index::{Indices, Magnitude};
use super::memory::{Memory, Point, ResidentBox};
use super::statement::build_code;
use super::symbols::COPYING;

struct TeamBuilder<'a, 'k> {
    memory: &'a mut Memory<'k>,
    point: &'a Point,
    team: &'a Team,
    /// Counts the block's threads from 0.
    thread: Expr,
}

pub fn build_team(
    builder: &mut Builder,
    indices: &mut Indices,
    memory: &mut Memory,
    point: &Point,
    team: &Team,
    thread: Value,
) {
    let depth = memory.kernel.symbols.host_loops + memory.kernel.axes.len();
    let thread = indices.name(thread, Magnitude::constant(team.threads.into()));
    let mut team_builder = TeamBuilder { memory, point, team, thread };
    let boxes: Vec<ResidentBox> =
        team.resident.iter().map(|resident| team_builder.allocate(builder, indices, resident)).collect();
    for (resident, place) in team.resident.iter().zip(&boxes) {
        team_builder.copy(builder, indices, resident, place, false);
    }
    if !boxes.is_empty() {
        barrier(builder);
    }
    team_builder.nodes(builder, indices, &team.nodes, depth);
    for (resident, place) in team.resident.iter().zip(&boxes) {
        team_builder.copy(builder, indices, resident, place, true);
    }
}

impl TeamBuilder<'_, '_> {
    fn allocate(&mut self, builder: &mut Builder, indices: &mut Indices, resident: &Resident) -> ResidentBox {
        let origin = resident.origin.iter().map(|first| indices.compute_once(builder, first)).collect();
        let address = builder.alloca(Space::Shared, resident.bytes(), 16);
        let place =
            ResidentBox { address, origin, pitches: resident.pitches.clone(), element_bytes: resident.ty.bytes() };
        self.memory.resident.extend(resident.accesses.iter().map(|&access| (access, place.clone())));
        place
    }

    /// Copies a box between device memory and shared memory.
    fn copy(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        resident: &Resident,
        place: &ResidentBox,
        is_store: bool,
    ) {
        let wanted = if is_store { &resident.store_if } else { &resident.load_if };
        if *wanted == Expr::Bool(false) {
            return;
        }
        let elements = [self.thread.clone(), Expr::Int(i64::from(resident.extents.iter().product::<u32>()) - 1)];
        indices.for_each(builder, COPYING, &elements, self.team.threads.into(), |builder, indices| {
            let subscript = |(dimension, first): (usize, &Expr)| {
                let row = resident.extents[dimension + 1..].iter().product();
                first.clone() + named_digit(builder, indices, &Expr::Symbol(COPYING), row, resident.extents[dimension])
            };
            let subscripts: Vec<Expr> = place.origin.iter().enumerate().map(subscript).collect();
            indices.when(builder, &wanted.at(&subscripts), |builder, indices| {
                let shared = place.element(builder, indices, &subscripts);
                let global = self.memory.global(builder, indices, resident.array, &subscripts, false);
                let (from, to) = if is_store { (shared, global) } else { (global, shared) };
                let value = builder.load(resident.ty, from);
                builder.store(to, value);
            });
        });
    }

    /// Every thread takes every step, so that all reach the same barriers.
    fn nodes(&mut self, builder: &mut Builder, indices: &mut Indices, nodes: &[TeamNode], depth: usize) {
        for node in nodes {
            match node {
                TeamNode::Loop { bounds, body } => {
                    indices.for_each(builder, Symbol::Time(depth as u32), &bounds.range(0), 1, |builder, indices| {
                        self.nodes(builder, indices, body, depth + 1)
                    });
                }
                TeamNode::Parallel { threads, .. } => {
                    let used: u32 = threads.iter().product();
                    let takes_part = if used < self.team.threads {
                        self.thread.clone().at_most(Expr::Int(i64::from(used) - 1))
                    } else {
                        Expr::Bool(true)
                    };
                    indices.when(builder, &takes_part, |builder, indices| {
                        self.share(builder, indices, node, depth, threads.len())
                    });
                    barrier(builder);
                }
            }
        }
    }

    /// Deals out the first `axes` axes of a parallel node to the threads, the last one outermost.
    fn share(&mut self, builder: &mut Builder, indices: &mut Indices, node: &TeamNode, depth: usize, axes: usize) {
        let TeamNode::Parallel { bounds, threads, body } = node else { unreachable!("only parallel nodes have axes") };
        let Some(axis) = axes.checked_sub(1) else {
            return build_code(builder, indices, self.memory, self.point, body);
        };
        let own = named_digit(builder, indices, &self.thread, threads[..axis].iter().product(), threads[axis]);
        let [first, last] = bounds.range(axis);
        indices.for_each(
            builder,
            Symbol::Time((depth + axis) as u32),
            &[first + own, last],
            threads[axis].into(),
            |builder, indices| {
                self.share(builder, indices, node, depth, axis);
            },
        );
    }
}

fn named_digit(builder: &mut Builder, indices: &mut Indices, number: &Expr, divisor: u32, modulus: u32) -> Expr {
    let number = indices.value(builder, number);
    indices.name(digit(builder, number, divisor, modulus), Magnitude::constant(modulus.into()))
}
