//! The phases of a kernel. Loops with tiles run as a pipeline: later strips are fetched while one is computed.

use polygpu_ir::{Binary, Builder, Bulk, Inst, Space, Type, VECTOR_BYTES, Value};
use polygpu_poly::{Expr, Operator};
use polygpu_schedule::{Accumulator, Layout, Phase, Strips};

use super::arrangement::Arrangement;
use super::idioms::{barrier, divide};
use super::index::Indices;
use super::points::{Iterations, Points};
use super::symbols::{DONE, FETCHED};
use super::tiles::{Buffer, Copier};

const MAX_STAGES: u32 = 5;
const EPILOGUE_POINTS: usize = 16;
/// Results that take this many bytes of a thread's registers leave none for the next strip, or for operands far ahead.
const CROWDED_BYTES: usize = 512;

/// A phase's tiles in shared memory, for each of the strips that are there at one time.
struct Stages<'p> {
    phase: &'p Phase,
    layouts: Vec<Layout>,
    bytes: u32,
    count: u32,
}

impl<'p> Stages<'p> {
    fn new(phase: &'p Phase, arrangement: &Arrangement) -> Stages<'p> {
        let [most, usual] = arrangement.shared_bytes;
        let longer = phase.longer.as_ref().map(|longer| Stages::within(longer, arrangement, most));
        longer.filter(|stages| stages.count >= 2).unwrap_or_else(|| Stages::within(phase, arrangement, usual))
    }

    fn within(phase: &'p Phase, arrangement: &Arrangement, limit: u32) -> Stages<'p> {
        let is_product = arrangement.product(phase).is_some();
        let layouts: Vec<Layout> = phase.tiles.iter().map(|tile| tile.layout(is_product)).collect();
        let bytes: u32 = layouts.iter().map(|layout| layout.bytes).sum();
        let count = match phase.strips {
            Some(Strips { may_prefetch: true, .. }) if arrangement.copies_asynchronously => MAX_STAGES,
            Some(Strips { may_prefetch: true, .. }) => 2,
            _ => 1,
        };
        Stages { phase, layouts, bytes, count: count.min(limit / bytes.max(1)) }
    }

    /// Those of strip `number`.
    fn buffers(&self, builder: &mut Builder, shared: Value, number: Value) -> Vec<Buffer<'_>> {
        let [_, stage] = divide(builder, number, self.count);
        let (mut address, mut buffers) = (builder.element(shared, stage, self.bytes.into()), Vec::new());
        for (tile, layout) in self.phase.tiles.iter().zip(&self.layouts) {
            buffers.push(Buffer { tile, layout, address });
            address = builder.field(address, layout.bytes.into());
        }
        buffers
    }
}

impl<'k> Points<'_, 'k> {
    pub fn run_phases(&mut self, builder: &mut Builder, indices: &mut Indices) {
        let all: Vec<Stages> = self.memory.kernel.phases.iter().map(|it| Stages::new(it, self.arrangement)).collect();
        let bytes = all.iter().map(|stages| stages.bytes * stages.count).max().filter(|&bytes| bytes > 0);
        let shared = bytes.map(|bytes| builder.alloca(Space::Shared, bytes, VECTOR_BYTES));
        for (position, stages) in all.iter().enumerate() {
            // An accumulator takes registers only from the first phase that uses it to the last.
            let is_used = |accumulator: &Accumulator, others: &[Stages]| {
                let mut statements = others.iter().flat_map(|other| &other.phase.statements);
                statements.any(|statement| accumulator.accesses.iter().any(|(user, _)| user == statement))
            };
            let [loaded, stored] = [&all[..position], &all[position + 1..]].map(|others| {
                let only_here = |it: &&Accumulator| is_used(it, &all[position..=position]) && !is_used(it, others);
                self.memory.kernel.accumulators.iter().filter(only_here).collect::<Vec<_>>()
            });
            // An epilogue has few registers left, so it takes a few rows of points at a time.
            let is_epilogue = position > 0 && stages.bytes == 0 && self.all.len() > EPILOGUE_POINTS;
            let row = self.memory.kernel.axes.first().map_or(1, |axis| axis.points as usize);
            let together = if is_epilogue { EPILOGUE_POINTS.next_multiple_of(row) } else { self.all.len() };
            for some in self.all.chunks(together) {
                let mut points = Points { memory: self.memory, all: some, ..*self };
                points.move_accumulators(builder, indices, &loaded, false);
                points.run_phase(builder, indices, stages, shared.filter(|_| stages.bytes > 0));
                points.move_accumulators(builder, indices, &stored, true);
            }
            // Later phases use the same shared memory, and may use what other threads have put back.
            let has_lines = stages.phase.strips.is_some() && self.memory.kernel.axes.len() == 1;
            if stages.bytes > 0 && all[position + 1..].iter().any(|later| later.bytes > 0 || has_lines) {
                barrier(builder);
            }
        }
    }

    fn run_phase(&mut self, builder: &mut Builder, indices: &mut Indices, stages: &Stages, shared: Option<Value>) {
        match (shared, &stages.phase.strips) {
            (None, _) => self.run_once(builder, indices, stages.phase, &[]),
            (Some(shared), None) => {
                let zero = builder.int(indices.ty, 0);
                let (buffers, mut copier) = (stages.buffers(builder, shared, zero), self.copier(false));
                buffers.iter().for_each(|&buffer| copier.fetch_with_guards(builder, indices, buffer));
                barrier(builder);
                self.run_once(builder, indices, stages.phase, &buffers);
            }
            (Some(shared), Some(strips)) => self.run_strips(builder, indices, stages, strips, shared),
        }
    }

    fn copier(&mut self, is_asynchronous: bool) -> Copier<'_, 'k> {
        let (threads, thread) = self.place.among_copiers;
        Copier { memory: self.memory, threads, thread, is_asynchronous }
    }

    fn run_once(&mut self, builder: &mut Builder, indices: &mut Indices, phase: &Phase, buffers: &[Buffer]) {
        self.in_workers(builder, indices, |points, builder, indices| {
            let Some(unguarded) = &phase.unguarded else {
                return points.run(builder, indices, &phase.body, buffers, None);
            };
            let all_run = indices.value(builder, &points.at_all(&unguarded.condition));
            indices.either(builder, all_run, |builder, indices, all_run| {
                points.run(builder, indices, if all_run { &unguarded.body } else { &phase.body }, buffers, None);
            });
        });
    }

    /// Rounds that compute a full strip have a loop of their own, in which nothing else takes registers. The others
    /// have guards, and the first few of them only fetch.
    fn run_strips(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        stages: &Stages,
        strips: &Strips,
        shared: Value,
    ) {
        let (kernel, [first, last], length) = (self.memory.kernel, strips.bounds.range(0), i64::from(strips.length));
        let lead = Expr::Int(i64::from(stages.count - 1) * length);
        let (start, magnitude) =
            (Expr::Symbol(FETCHED) - lead.clone(), indices.counter_magnitude(&first, &(last.clone() + lead), length));
        let mut intervals =
            vec![(kernel.symbols.strip_counter(), [start.clone(), start.clone() + Expr::Int(length - 1)])];
        for (index, axis) in kernel.axes.iter().enumerate() {
            let origin = Expr::Symbol(kernel.symbols.origin(index));
            let interval = [origin.clone(), origin + Expr::Int(i64::from(axis.size()) - 1)];
            intervals.push((kernel.symbols.coordinate(index), interval));
        }
        let is_due = first.clone().at_most(start.clone()).and(start.clone().at_most(last.clone()));
        let unguarded = stages.phase.unguarded.as_ref();
        let is_full = unguarded.map_or(Expr::Bool(false), |it| is_due.and(it.condition.throughout(&intervals)));

        let mut round = |builder: &mut Builder, indices: &mut Indices, exit: Inst, fetched: Value, is_main: bool| {
            indices.bind(FETCHED, fetched, magnitude);
            let goes_on = if is_main { is_full.clone() } else { start.clone().at_most(last.clone()) };
            indices.when(builder, &goes_on.negated(), |builder, _| builder.break_(exit, &[fetched]));
            self.round(builder, indices, stages, strips, shared, is_main);
            vec![builder.binary_int(Binary::Add, fetched, length)]
        };
        let (initial, types) = (indices.value(builder, &first), [indices.ty]);
        builder.loop_(&[initial], &types, |builder, exit, fetched| {
            let mut fetched = fetched.to_vec();
            if is_full != Expr::Bool(false) {
                fetched =
                    builder.loop_(&fetched, &types, |builder, exit, at| round(builder, indices, exit, at[0], true));
            }
            round(builder, indices, exit, fetched[0], false)
        });
    }

    /// Starts to fetch one strip, and computes the oldest.
    fn round(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        stages: &Stages,
        strips: &Strips,
        shared: Value,
        is_full: bool,
    ) {
        let (start, is_asynchronous) =
            (self.memory.kernel.symbols.strip_start(), self.arrangement.copies_asynchronously);
        let ([first, last], fetched) = (strips.bounds.range(0), Expr::Symbol(FETCHED));
        let wait = |builder: &mut Builder, unfinished: u32| {
            if is_asynchronous {
                let unfinished = builder.int(Type::I32, unfinished.into());
                builder.bulk(Bulk::Wait, &[unfinished], &[]);
            }
        };
        let distance = indices.value(builder, &(fetched.clone() - first.clone()));
        let [number, _] = divide(builder, distance, strips.length);
        stages.count.checked_sub(2).inspect(|&unfinished| wait(builder, unfinished));
        barrier(builder);

        let oldest = builder.binary_int(Binary::Add, number, 1);
        let arrived = stages.buffers(builder, shared, oldest);
        // The tensor cores get their first work before the next strip's addresses are computed.
        let product = self.arrangement.product(stages.phase).filter(|_| is_full);
        let early = product.filter(|(_, shape)| stages.count > 1 && is_asynchronous && strips.length > shape.depth);
        early.inspect(|&product| self.multiply(builder, indices, product, &arrived, 0..product.1.depth));

        indices.define(builder, start, &fetched);
        let (wanted, buffers) =
            (indices.value(builder, &fetched.clone().at_most(last)), stages.buffers(builder, shared, number));
        let mut copier = self.copier(is_asynchronous);
        let mut pending: Vec<_> = buffers.iter().map(|&it| copier.fetch(builder, indices, it, wanted)).collect();
        if is_asynchronous {
            builder.bulk(Bulk::Commit, &[], &[]);
        }
        if stages.count == 1 || !is_full || self.is_crowded(stages.phase) {
            pending.drain(..).for_each(|pending| pending.store(builder));
        }
        if stages.count == 1 {
            wait(builder, 0);
            barrier(builder);
        }

        indices.define(builder, start, &(fetched - Expr::Int(((stages.count - 1) * strips.length).into())));
        let has_arrived = if is_full { Expr::Bool(true) } else { first.at_most(Expr::Symbol(start)) };
        indices.when(builder, &has_arrived, |builder, indices| {
            if let Some(product) = product {
                let steps = early.map_or(0, |(_, shape)| shape.depth)..strips.length;
                return self.multiply(builder, indices, product, &arrived, steps);
            }
            self.in_workers(builder, indices, |points, builder, indices| {
                points.compute(builder, indices, stages.phase, strips, &arrived, is_full)
            });
            if arrived.iter().any(|buffer| buffer.tile.stored.is_some()) {
                barrier(builder);
                let mut copier = self.copier(false);
                let takes_part = copier.takes_part(builder);
                builder.if_then(takes_part, |builder| {
                    arrived.iter().for_each(|&it| copier.put_back(builder, indices, it))
                });
            }
        });
        pending.into_iter().for_each(|pending| pending.store(builder));
    }

    /// Whether copies must pass through registers that the results have nearly filled.
    fn is_crowded(&self, phase: &Phase) -> bool {
        let widest = phase.tiles.iter().map(|tile| tile.ty.bytes() as usize).max().unwrap_or(0);
        !self.arrangement.copies_asynchronously && self.all.len() * widest >= CROWDED_BYTES
    }

    /// A strip that is full for the whole block is unrolled and has no guards.
    fn compute(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        phase: &Phase,
        strips: &Strips,
        buffers: &[Buffer],
        is_full: bool,
    ) {
        let (end, start) = (Expr::Int(i64::from(strips.length) - 1), self.memory.kernel.symbols.strip_start());
        let (body, count, last) = match phase.unguarded.as_ref().filter(|_| is_full) {
            Some(unguarded) if self.is_crowded(phase) && strips.unrolled.is_multiple_of(2) => (&unguarded.body, 2, end),
            Some(unguarded) => (&unguarded.body, strips.unrolled, end),
            None => {
                let [_, last] = strips.bounds.range(0);
                (&phase.body, 1, (last - Expr::Symbol(start)).apply(Operator::Min, end))
            }
        };
        let mut iterations = |builder: &mut Builder, indices: &mut Indices| {
            self.run(builder, indices, body, buffers, Some(Iterations { done: DONE, count }))
        };
        if is_full && count == strips.length {
            indices.define(builder, DONE, &Expr::Int(0));
            iterations(builder, indices)
        } else {
            indices.rolled(builder, DONE, last, count, iterations)
        }
    }
}
