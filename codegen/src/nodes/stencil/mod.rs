//! The body of a kernel that takes several steps of a stencil's time loop.

mod buffers;
mod conditions;
mod row;

use polygpu_ir::{Binary, Builder, Compare, Counter, Flags, GridRegister, Space, Type, Value};
use polygpu_poly::{Expr, Operator};
use polygpu_schedule::{Offset, Stencil, Tap};

use super::idioms::{digit, grid};
use super::index::{Indices, Magnitude};
use super::memory::Memory;
use super::symbols::FRONT;
use buffers::Buffers;
use row::Row;

/// What is fixed for one thread during a launch.
struct Place<'a> {
    stencil: &'a Stencil,
    thread: Value,
    /// The thread's first point, from the corner of the tile with its halo, along each axis across it.
    in_tile: Vec<Expr>,
    /// The same point in the grid, followed by the front row if there is a stream.
    cell: Vec<Expr>,
    /// The first and the last row that the block stores.
    rows: Option<[Expr; 2]>,
    /// The launch's first step.
    time: Expr,
    /// For each field that is in device memory.
    buffers: Vec<Option<Buffers>>,
    shared: Value,
    exchange_bytes: u32,
}

pub fn build_stencil(builder: &mut Builder, indices: &mut Indices, memory: &mut Memory, stencil: &Stencil) {
    let (pipeline, symbols) = (&stencil.pipeline, memory.kernel.symbols);
    let thread = grid(builder, GridRegister::ThreadIndex, 0, Type::I32);
    let (mut in_tile, mut cell, mut corners) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    for axis in pipeline.across() {
        let own = digit(builder, thread, pipeline.tile.threads[..axis].iter().product(), pipeline.tile.threads[axis]);
        let own = builder.binary_int(Binary::Mul, own, pipeline.tile.points[axis].into());
        let own = builder.resize(own, indices.ty, false);
        in_tile.push(indices.name(own, Magnitude::constant(pipeline.width(axis))));
        let corner = Expr::Symbol(symbols.origin(axis)) - Expr::Int(pipeline.halo[axis][0]);
        cell.push(indices.compute_once(builder, &(corner.clone() + in_tile[axis].clone())));
        corners[1].push(corner.clone() + Expr::Int(pipeline.width(axis) - 1));
        corners[0].push(corner);
    }
    let rows = pipeline.stream().map(|stream| {
        let run = Expr::Symbol(symbols.origin(stream));
        let [first, last] = rows_of_run(builder, indices, stencil, stream, &run);
        corners[0].push(first.clone() - Expr::Int(pipeline.halo[stream][0] + pipeline.greatest_lag()));
        corners[1].push(last.clone() + Expr::Int(pipeline.greatest_lag()));
        cell.push(Expr::Symbol(FRONT));
        [first, last]
    });

    let (launch, steps) = (Expr::time(0), Expr::Int(pipeline.steps as i64));
    let time = indices.compute_once(builder, &(stencil.times[0].clone() + steps.clone() * launch));
    let after = time.clone() + steps;
    let has_last_step =
        time.clone().at_most(stencil.times[1].clone()).and(stencil.times[1].clone().below(after.clone()));
    let buffers = stencil.fields.iter().map(|field| Buffers::new(builder, indices, memory, field, &has_last_step));
    let (buffers, exchange_bytes) = (buffers.collect(), pipeline.exchange_bytes());
    let shared = builder.alloca(Space::Shared, (exchange_bytes << u32::from(stencil.alternates)).max(8), 8);
    let place = Place { stencil, thread, in_tile, cell, rows, time, buffers, shared, exchange_bytes };

    let takes_all_steps = (after - Expr::Int(1)).at_most(stencil.times[1].clone());
    let is_interior = indices.value(builder, &stencil.is_interior.at(&corners.concat()).and(takes_all_steps));
    indices
        .either(builder, is_interior, |builder, indices, is_interior| place.run(builder, indices, memory, is_interior));
}

/// The first and the last row of one of the runs. Those past the end of the grid have none that exist.
fn rows_of_run(
    builder: &mut Builder,
    indices: &mut Indices,

    stencil: &Stencil,
    stream: usize,
    run: &Expr,
) -> [Expr; 2] {
    let [first, last] = stencil.cells.widest_range(stream).map(|end| indices.compute_once(builder, &end));
    let count = last.clone() - first.clone() + Expr::Int(1);
    let runs = stencil.runs(count.clone());
    // With the length rounded up, the runs end less than one row each past the grid.
    let magnitude = indices.magnitude(&(first.clone() + count.clone() + runs.clone()));
    let [first, one_less, runs, run] =
        [&first, &(count - Expr::Int(1)), &runs, run].map(|expr| indices.value(builder, expr));
    let further = builder.binary(Binary::UDiv, one_less, runs);
    let length = builder.binary_int(Binary::Add, further, 1);
    let skipped = builder.binary(Binary::Mul, run, length);
    let start = builder.binary(Binary::Add, first, skipped);
    let end = builder.binary(Binary::Add, start, further);
    let [start, end] = [start, end].map(|value| indices.name(value, magnitude));
    [start, indices.compute_once(builder, &end.apply(Operator::Min, last))]
}

impl Place<'_> {
    /// The coordinates of one of the thread's points, `lag` rows behind the front.
    fn cell(&self, mut point: Offset, lag: i64) -> Vec<Expr> {
        self.stencil.pipeline.stream().inspect(|&stream| point[stream] = -lag);
        self.cell.iter().zip(point).map(|(first, offset)| first.clone() + Expr::Int(offset)).collect()
    }

    fn run(&self, builder: &mut Builder, indices: &mut Indices, memory: &mut Memory, is_interior: bool) {
        let pipeline = &self.stencil.pipeline;
        let (window, zero) = (pipeline.window(is_interior), builder.int(Type::I32, 0));
        let Some(([first, last], stream)) = self.rows.clone().zip(pipeline.stream()) else {
            return Row::new(self, indices, memory, is_interior, zero).build(builder, &window.received);
        };
        let (first, last) = (first - Expr::Int(pipeline.halo[stream][0]), last + Expr::Int(pipeline.greatest_lag()));
        let magnitude = indices.counter_magnitude(&first, &last, 1);
        let (start, bound) = (indices.value(builder, &first), indices.value(builder, &last));
        let nothing = window.carried.iter().map(|tap| builder.int(pipeline.versions[tap.version].ty, 0));
        let initial: Vec<Value> = [zero].into_iter().chain(nothing).collect();
        let counter = Counter { start, compare: Compare::SLe, bound, step: 1, flags: Flags::NO_WRAP };
        builder.for_(counter, &initial, |builder, front, carried| {
            indices.bind(FRONT, front, magnitude);
            let mut row = Row::new(self, indices, memory, is_interior, carried[0]);
            row.values.extend(window.carried.iter().copied().zip(carried[1..].iter().copied()));
            row.build(builder, &window.received);
            let older = window.carried.iter().map(|&tap| row.values[&Tap { age: tap.age - 1, ..tap }]);
            [row.half].into_iter().chain(older).collect()
        });
    }
}
