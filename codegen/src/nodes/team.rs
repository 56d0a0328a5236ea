//! The body of a kernel whose blocks run sequential loops by themselves.

use polygpu_ir::{Binary, Builder, Op, Space, Value};
use polygpu_poly::{Expr, Operator, Symbol};
use polygpu_schedule::{Resident, Team, TeamNode};

use super::index::{Indices, Magnitude};
use super::memory::{Memory, Point, ResidentBox};
use super::statement::build_instance;

/// Symbols from here on are free for the thread's place, and for the corners of resident boxes.
const FIRST_TIME: u32 = 3000;

struct TeamBuilder<'a, 'k> {
    memory: &'a mut Memory<'k>,
    point: &'a Point,
    team: &'a Team,
    /// Counts the block's threads from 0.
    thread: Value,
    next_time: u32,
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
    let mut team_builder = TeamBuilder { memory, point, team, thread, next_time: FIRST_TIME };
    let boxes: Vec<ResidentBox> =
        team.resident.iter().map(|resident| team_builder.allocate(builder, indices, resident)).collect();
    for (resident, place) in team.resident.iter().zip(&boxes) {
        team_builder.copy(builder, indices, resident, place, false);
    }
    if !boxes.is_empty() {
        builder.inst(Op::Barrier, &[], &[]);
    }
    team_builder.nodes(builder, indices, &team.nodes, depth);
    for (resident, place) in team.resident.iter().zip(&boxes) {
        team_builder.copy(builder, indices, resident, place, true);
    }
}

impl TeamBuilder<'_, '_> {
    /// A new symbol for `value`.
    fn name(&mut self, indices: &mut Indices, value: Value, magnitude: Magnitude) -> Expr {
        self.next_time += 1;
        indices.bind(Symbol::Time(self.next_time), value, magnitude);
        Expr::Symbol(Symbol::Time(self.next_time))
    }

    /// `value / divisor % modulus`, of a number that is small and not negative.
    fn digit(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        value: Value,
        divisor: u32,
        modulus: u32,
    ) -> Expr {
        let quotient = builder.binary_int(Binary::UDiv, value, divisor.into());
        let digit = builder.binary_int(Binary::URem, quotient, modulus.into());
        self.name(indices, digit, Magnitude::constant(modulus.into()))
    }

    fn allocate(&mut self, builder: &mut Builder, indices: &mut Indices, resident: &Resident) -> ResidentBox {
        let corner = |first: &Expr| {
            let (value, magnitude) = (indices.value(builder, first), indices.magnitude(first));
            self.name(indices, value, magnitude)
        };
        let origin = resident.origin.iter().map(corner).collect();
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
        let first = self.name(indices, self.thread, Magnitude::constant(self.team.threads.into()));
        let (last, element) =
            (Expr::Int(i64::from(resident.extents.iter().product::<u32>()) - 1), Symbol::Time(FIRST_TIME));
        indices.for_each(builder, element, &[first, last], self.team.threads.into(), |builder, indices| {
            let element = indices.value(builder, &Expr::Symbol(element));
            let subscript = |(dimension, first): (usize, &Expr)| {
                let row = resident.extents[dimension + 1..].iter().product();
                first.clone() + self.digit(builder, indices, element, row, resident.extents[dimension])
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
                    let thread = self.name(indices, self.thread, Magnitude::constant(self.team.threads.into()));
                    let used: u32 = threads.iter().product();
                    let takes_part = if used < self.team.threads {
                        thread.apply(Operator::AtMost, Expr::Int(i64::from(used) - 1))
                    } else {
                        Expr::Bool(true)
                    };
                    indices.when(builder, &takes_part, |builder, indices| {
                        self.share(builder, indices, node, depth, threads.len())
                    });
                    builder.inst(Op::Barrier, &[], &[]);
                }
            }
        }
    }

    /// Deals out the first `axes` axes of a parallel node to the threads, the last one outermost.
    fn share(&mut self, builder: &mut Builder, indices: &mut Indices, node: &TeamNode, depth: usize, axes: usize) {
        let TeamNode::Parallel { bounds, threads, body } = node else { unreachable!("only parallel nodes have axes") };
        let Some(axis) = axes.checked_sub(1) else {
            return indices.ast(builder, body, &mut |builder, indices, statement, counters| {
                build_instance(builder, indices, self.memory, self.point, statement, counters);
            });
        };
        let own = self.digit(builder, indices, self.thread, threads[..axis].iter().product(), threads[axis]);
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
