//! The work of a thread's points: their accumulators, and their statements with operands from tiles.

use polygpu_ir::{Binary, Builder, Compare, Space, VECTOR_BYTES, Value};
use polygpu_poly::{Ast, Expr, Symbol};
use polygpu_schedule::Accumulator;
use polygpu_scop::Storage;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arrangement::{Arrangement, Place};
use super::index::Indices;
use super::memory::{Memory, Point, Staged};
use super::statement::build_code;
use super::tiles::Buffer;

pub struct Points<'a, 'k> {
    pub memory: &'a mut Memory<'k>,
    pub arrangement: &'a Arrangement,
    pub place: &'a Place,
    /// x fastest.
    pub all: &'a [Point],
}

/// Some iterations of a strip.
#[derive(Clone, Copy)]
pub struct Iterations {
    /// How many of the strip come before them. It is a multiple of `count`.
    pub done: Symbol,
    pub count: u32,
}

/// Reads what a thread needs of one tile, in the widest vectors that it uses whole.
struct Reader<'t> {
    buffer: Buffer<'t>,
    /// Offsets count from this address, which is a multiple of `alignment`.
    base: Value,
    alignment: i64,
    needed: FxHashSet<i64>,
    loaded: FxHashMap<i64, Value>,
}

/// A thread's points, each with memory of its own that scalar promotion turns into registers.
pub fn allocate(builder: &mut Builder, memory: &Memory, arrangement: &Arrangement) -> Vec<Point> {
    let (scop, kernel) = (memory.scop, memory.kernel);
    let point = |mut number: u32| {
        let mut point = Point::default();
        for (index, axis) in kernel.axes.iter().enumerate() {
            point.offsets.push(arrangement.offset(kernel, index, number % axis.points));
            number /= axis.points;
        }
        for &array in &kernel.private {
            let Storage::Local { bytes, .. } = scop.arrays[array].storage else {
                unreachable!("only locals are private")
            };
            point.slots.insert(array, builder.alloca(Space::Local, bytes, scop.arrays[array].align));
        }
        for &Accumulator { array, ty, .. } in &kernel.accumulators {
            point.slots.insert(array, builder.alloca(Space::Local, ty.bytes(), ty.bytes()));
        }
        point
    };
    (0..kernel.axes.iter().map(|axis| axis.points).product()).map(point).collect()
}

impl Buffer<'_> {
    /// The bytes for one step along each axis, and last for one in the strip.
    pub fn steps(&self) -> Vec<i64> {
        self.tile.moves.iter().map(|steps| self.layout.offset(steps)).collect()
    }

    /// The address that is so many steps from the tile's start, in each of those directions.
    pub fn moved(&self, builder: &mut Builder, counts: &[Value]) -> Value {
        let moves = counts.iter().zip(self.steps()).filter(|&(_, step)| step != 0);
        moves.fold(self.address, |address, (&count, step)| builder.element(address, count, step))
    }

    /// From there to an access at a point, `iteration` steps further in the strip.
    pub fn offset(&self, position: &[i64], point: &Point, iteration: u32) -> i64 {
        let counts = point.offsets.iter().copied().chain([iteration.into()]);
        let moves = counts.zip(self.steps()).map(|(count, step)| count * step);
        self.layout.offset(position) + moves.sum::<i64>()
    }
}

impl Reader<'_> {
    fn read(&mut self, builder: &mut Builder, offset: i64) -> Staged {
        let (ty, element) = (self.buffer.tile.ty, i64::from(self.buffer.tile.ty.bytes()));
        if self.buffer.tile.stored.is_some() {
            return Staged::Address(builder.field(self.base, offset));
        }
        if !self.loaded.contains_key(&offset) {
            let offsets = |count: i64| {
                let first = offset - offset.rem_euclid(count * element);
                (0..count).map(move |index| first + index * element)
            };
            let suits = |&count: &i64| {
                element >= 4 && count * element <= self.alignment && offsets(count).all(|at| self.needed.contains(&at))
            };
            let count = [4, 2].into_iter().find(suits).unwrap_or(1);
            let address = builder.field(self.base, offsets(count).min().unwrap_or(offset));
            self.loaded.extend(offsets(count).zip(builder.load_many(ty, count as u32, address)));
        }
        Staged::Value(self.loaded[&offset])
    }
}

impl Points<'_, '_> {
    /// Runs `body` in the threads that have points.
    pub fn in_workers(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        body: impl FnOnce(&mut Self, &mut Builder, &mut Indices),
    ) {
        let kernel = self.memory.kernel;
        if kernel.helpers == 0 {
            return body(self, builder, indices);
        }
        let has_points = builder.compare_int(Compare::SLt, self.place.number, kernel.axes[0].threads.into());
        builder.if_then(has_points, |builder| body(self, builder, indices));
    }

    /// A condition which implies that `condition` holds at all of the thread's points.
    pub fn at_all(&self, condition: &Expr) -> Expr {
        let (symbols, last) = (self.memory.kernel.symbols, &self.all[self.all.len() - 1]);
        let interval = |(axis, &offset): (usize, &i64)| {
            let first = Expr::Symbol(symbols.coordinate(axis));
            (offset > 0).then(|| (symbols.coordinate(axis), [first.clone(), first + Expr::Int(offset)]))
        };
        condition.throughout(&last.offsets.iter().enumerate().filter_map(interval).collect::<Vec<_>>())
    }

    /// Loads the accumulators from device memory, or stores them there.
    pub fn move_accumulators(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        which: &[&Accumulator],
        store: bool,
    ) {
        for &accumulator in which {
            for point in self.all.iter().filter(|_| !store) {
                let zero = builder.int(accumulator.ty, 0);
                builder.store(point.slots[&accumulator.array], zero);
            }
            let condition = if store { &accumulator.store_if } else { &accumulator.load_if };
            self.in_workers(builder, indices, |points, builder, indices| {
                let move_runs = |points: &mut Self, builder: &mut Builder, indices: &mut Indices, run, condition| {
                    points.move_runs(builder, indices, accumulator, store, run, condition)
                };
                match points.vector_test(builder, indices, accumulator, condition) {
                    Some(test) => indices.either(builder, test, |builder, indices, passes| match passes {
                        true => move_runs(points, builder, indices, points.arrangement.runs[0], &Expr::Bool(true)),
                        false => move_runs(points, builder, indices, 1, condition),
                    }),
                    None => move_runs(points, builder, indices, 1, condition),
                }
            });
        }
    }

    /// Whether all of the thread's accumulators move, and each run of them is an aligned vector.
    fn vector_test(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        Accumulator { array, ty, subscripts, .. }: &Accumulator,
        condition: &Expr,
    ) -> Option<Value> {
        let (symbols, &run) = (self.memory.kernel.symbols, self.arrangement.runs.first()?);
        let ([x, y], (last, outer)) = ([0, 1].map(|axis| symbols.coordinate(axis)), subscripts.split_last()?);
        let is_vector = (2..=VECTOR_BYTES / ty.bytes()).contains(&run)
            && (ty.bytes() >= 4 && ty.bytes() == self.memory.scop.arrays[*array].unit && !ty.is_ptr())
            && (last.coefficient(x) == Some(1) && !last.uses(y) && !outer.iter().any(|subscript| subscript.uses(x)));
        let all_move = Some(self.at_all(condition)).filter(|all| is_vector && *all != Expr::Bool(false))?;
        let strided: Vec<usize> = (0..outer.len()).filter(|&dimension| outer[dimension].uses(y)).collect();
        let first = self.memory.global(builder, indices, *array, subscripts, false);
        let is_aligned = self.memory.is_aligned(builder, first, *array, &strided, run * ty.bytes());
        let all_move = indices.value(builder, &all_move);
        Some(builder.binary(Binary::And, all_move, is_aligned))
    }

    fn move_runs(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        accumulator: &Accumulator,
        store: bool,
        run: u32,
        condition: &Expr,
    ) {
        let (kernel, memory) = (self.memory.kernel, &mut *self.memory);
        for points in self.all.chunks(run as usize) {
            let subscripts: Vec<Expr> = accumulator.subscripts.iter().map(|at| points[0].shift(kernel, at)).collect();
            let slots = points.iter().map(|point| point.slots[&accumulator.array]);
            indices.when(builder, &points[0].shift(kernel, condition), |builder, indices| {
                let global = memory.global(builder, indices, accumulator.array, &subscripts, false);
                if store {
                    let values: Vec<Value> = slots.map(|slot| builder.load(accumulator.ty, slot)).collect();
                    builder.store_many(global, &values);
                } else {
                    let values = builder.load_many(accumulator.ty, run, global);
                    slots.zip(values).for_each(|(slot, value)| builder.store(slot, value));
                }
            });
        }
    }

    /// Runs `body` at each point, for each of the iterations if there is a strip.
    pub fn run(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        body: &Ast,
        buffers: &[Buffer],
        iterations: Option<Iterations>,
    ) {
        let (kernel, count) = (self.memory.kernel, iterations.map_or(1, |iterations| iterations.count));
        let (counter, start) = (kernel.symbols.strip_counter(), Expr::Symbol(kernel.symbols.strip_start()));
        let enter = |builder: &mut Builder, indices: &mut Indices, iteration: u32| {
            if let Some(Iterations { done, .. }) = iterations {
                indices.define(builder, counter, &(start.clone() + Expr::Symbol(done) + Expr::Int(iteration.into())));
            }
        };
        let varies = |symbol: Symbol| {
            symbol == counter && count > 1
                || (0..kernel.axes.len())
                    .any(|axis| kernel.axes[axis].points > 1 && kernel.symbols.coordinate(axis) == symbol)
        };
        if let Ast::If { condition, then, otherwise } = body
            && **otherwise == Ast::Block(Vec::new())
            && !condition.symbols().into_iter().any(varies)
        {
            enter(builder, indices, 0);
            return indices
                .when(builder, condition, |builder, indices| self.run(builder, indices, then, buffers, iterations));
        }

        let mut readers: Vec<Reader> =
            buffers.iter().map(|&buffer| self.reader(builder, indices, buffer, iterations)).collect();
        let bodies: Vec<Ast> = self.all.iter().map(|point| body.map_exprs(&|expr| point.shift(kernel, expr))).collect();
        for iteration in 0..count {
            enter(builder, indices, iteration);
            for (point, body) in self.all.iter().zip(&bodies) {
                for reader in &mut readers {
                    for (statement, inst, position) in &reader.buffer.tile.accesses {
                        let offset = reader.buffer.offset(position, point, iteration);
                        self.memory.staged.insert((*statement, *inst), reader.read(builder, offset));
                    }
                }
                build_code(builder, indices, self.memory, point, body);
            }
        }
    }

    fn reader<'t>(
        &self,
        builder: &mut Builder,
        indices: &Indices,
        buffer: Buffer<'t>,
        iterations: Option<Iterations>,
    ) -> Reader<'t> {
        let (first, count) = (iterations.and_then(|it| indices.bound(it.done)), iterations.map_or(1, |it| it.count));
        let base = buffer.moved(builder, &[&self.place.offsets[..], first.as_slice()].concat());
        let multiples = self.arrangement.runs.iter().chain([&count]).zip(buffer.steps());
        let bits =
            multiples.fold(VECTOR_BYTES.into(), |bits: i64, (&multiple, step)| bits | (i64::from(multiple) * step));
        let mut needed = FxHashSet::default();
        for (_, _, position) in &buffer.tile.accesses {
            for iteration in 0..count {
                needed.extend(self.all.iter().map(|point| buffer.offset(position, point, iteration)));
            }
        }
        Reader { buffer, base, alignment: 1 << bits.trailing_zeros(), needed, loaded: FxHashMap::default() }
    }
}
