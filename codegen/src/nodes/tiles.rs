//! The threads of a block copy tiles between device memory and shared memory together.

use polygpu_ir::{Binary, Builder, Bulk, Compare, Type, VECTOR_BYTES, Value};
use polygpu_poly::{Expr, Symbol};
use polygpu_schedule::{Layout, Tile};

use super::idioms::{divide, multiply_add};
use super::index::{Indices, Magnitude};
use super::memory::{Memory, advance};
use super::symbols::{COPYING, FIRST_POSITION};

/// What the banks of shared memory serve in one pass.
const PASS_BYTES: u32 = 128;
/// The most accesses of one thread for a whole tile that are written out one by one.
const MAX_WHOLE_ROUNDS: u32 = 16;
/// How many ordinary loads are in flight together where each has a guard.
const BATCH: u32 = 4;

/// A tile at its place in shared memory.
#[derive(Clone, Copy)]
pub struct Buffer<'t> {
    pub tile: &'t Tile,
    pub layout: &'t Layout,
    pub address: Value,
}

pub struct Copier<'a, 'k> {
    pub memory: &'a mut Memory<'k>,
    /// How many threads copy, and which of them this is. It is negative in the others.
    pub threads: u32,
    pub thread: Value,
    pub is_asynchronous: bool,
}

/// Values on their way to shared memory, each with a condition of its own and an address.
pub struct Pending {
    happens: Value,
    stores: Vec<(Value, Value, Vec<Value>)>,
}

/// The neighbours that one thread copies with one access.
struct Chunk {
    is_inside: Expr,
    position: Vec<Expr>,
    subscripts: Vec<Expr>,
    shared: Value,
}

impl Pending {
    pub fn store(self, builder: &mut Builder) {
        builder.if_then(self.happens, |builder| {
            for (is_inside, address, values) in self.stores {
                builder.if_then(is_inside, |builder| builder.store_many(address, &values));
            }
        });
    }
}

impl Copier<'_, '_> {
    pub fn takes_part(&self, builder: &mut Builder) -> Value {
        if self.memory.kernel.helpers == 0 {
            builder.bool(true)
        } else {
            builder.compare_int(Compare::SGe, self.thread, 0)
        }
    }

    fn rounds(&self, tile: &Tile, width: u32) -> u32 {
        (tile.extents.iter().product::<u32>() / width).div_ceil(self.threads)
    }

    /// The smallest asynchronous copy has four bytes.
    fn skips_registers(&self, bytes: u32) -> bool {
        self.is_asynchronous && bytes >= 4
    }

    /// Starts to fill a buffer, if it is `wanted`. A whole, aligned tile is copied in vectors and without tests.
    pub fn fetch(&mut self, builder: &mut Builder, indices: &mut Indices, buffer: Buffer, wanted: Value) -> Pending {
        let (Buffer { tile, layout, .. }, element) = (buffer, buffer.tile.ty.bytes());
        let mut pending = Pending { happens: builder.bool(false), stores: Vec::new() };
        if tile.present == Expr::Bool(false) {
            return pending;
        }
        let takes_part = self.takes_part(builder);
        let wanted = builder.binary(Binary::And, wanted, takes_part);
        let last = tile.extents.len() - 1;
        let strided: Vec<usize> = (0..last).filter(|&dimension| tile.extents[dimension] > 1).collect();
        let mut spans =
            strided.iter().map(|&dimension| layout.pitches[dimension]).chain([tile.extents[last] * element]);
        let width = if spans.all(|bytes| bytes.is_multiple_of(VECTOR_BYTES)) { VECTOR_BYTES / element } else { 1 };
        let interval = |(dimension, (first, &extent)): (usize, (&Expr, &u32))| {
            (Symbol::Counter(dimension as u32), [first.clone(), first.clone() + Expr::Int(i64::from(extent) - 1)])
        };
        let intervals: Vec<_> = tile.origin.iter().zip(&tile.extents).enumerate().map(interval).collect();
        let (is_whole, rounds) = (tile.present.throughout(&intervals), self.rounds(tile, width));
        if is_whole == Expr::Bool(false) || rounds > MAX_WHOLE_ROUNDS {
            builder.if_then(wanted, |builder| self.fetch_with_guards(builder, indices, buffer));
            return pending;
        }

        let first = self.memory.global(builder, indices, tile.array, &tile.origin, false);
        let is_aligned = self.memory.is_aligned(builder, first, tile.array, &strided, width * element);
        let is_whole = indices.value(builder, &is_whole);
        let is_regular = builder.binary(Binary::And, is_whole, is_aligned);
        pending.happens = builder.binary(Binary::And, wanted, is_regular);
        // Only the bits matter, and vectors have no small elements.
        let (ty, count) = if width > 1 { (Type::I32, VECTOR_BYTES / 4) } else { (tile.ty, 1) };
        let (thread, mut sources) = (self.spread(builder, buffer, width), Vec::new());
        for round in 0..rounds {
            let chunk = self.chunk(builder, indices, buffer, width, thread, round);
            let global = self.global(builder, indices, tile, first, &chunk.position);
            sources.push((indices.value(builder, &chunk.is_inside), chunk.shared, global));
        }
        let skips_registers = self.skips_registers(width * element);
        let held = if skips_registers { 0 } else { sources.len() * count as usize };
        let copy = |builder: &mut Builder| {
            let mut loaded = Vec::new();
            for &(is_inside, shared, global) in &sources {
                if skips_registers {
                    let always = builder.bool(true);
                    builder.if_then(is_inside, |builder| start_copy(builder, shared, global, width * element, always));
                } else {
                    loaded.extend(load_or_zeros(builder, is_inside, ty, count, global));
                }
            }
            loaded
        };
        let loaded = builder.if_else(pending.happens, copy, |builder| {
            builder.if_then(wanted, |builder| self.fetch_with_guards(builder, indices, buffer));
            vec![builder.int(ty, 0); held]
        });
        for (&(is_inside, shared, _), values) in sources.iter().zip(loaded.chunks(count as usize)) {
            pending.stores.push((is_inside, shared, values.to_vec()));
        }
        pending
    }

    /// The same element by element. The code is kept short, since it sits in the main loop.
    pub fn fetch_with_guards(&mut self, builder: &mut Builder, indices: &mut Indices, buffer: Buffer) {
        let (tile, skips_registers) = (buffer.tile, self.skips_registers(buffer.tile.ty.bytes()));
        let batch = if skips_registers { 1 } else { BATCH };
        self.for_each_batch(builder, indices, buffer, batch, |copier, builder, indices, thread, rounds| {
            let mut pending = Pending { happens: builder.bool(true), stores: Vec::new() };
            for round in 0..rounds {
                let (chunk, is_inside) = copier.element(builder, indices, buffer, thread, round);
                let is_read = indices.value(builder, &tile.present.at(&chunk.subscripts));
                let global = copier.memory.global(builder, indices, tile.array, &chunk.subscripts, false);
                if skips_registers {
                    let bytes = tile.ty.bytes();
                    builder.if_then(is_inside, |builder| start_copy(builder, chunk.shared, global, bytes, is_read));
                } else {
                    let is_read = builder.binary(Binary::And, is_inside, is_read);
                    pending.stores.push((is_inside, chunk.shared, load_or_zeros(builder, is_read, tile.ty, 1, global)));
                }
            }
            pending.store(builder);
        });
    }

    /// Copies back what a strip has written.
    pub fn put_back(&mut self, builder: &mut Builder, indices: &mut Indices, buffer: Buffer) {
        let (tile, Some(stored)) = (buffer.tile, &buffer.tile.stored) else { return };
        self.for_each_batch(builder, indices, buffer, 1, |copier, builder, indices, thread, _| {
            let (chunk, is_inside) = copier.element(builder, indices, buffer, thread, 0);
            let is_stored = indices.value(builder, &stored.at(&chunk.subscripts));
            let happens = builder.binary(Binary::And, is_inside, is_stored);
            builder.if_then(happens, |builder| {
                let global = copier.memory.global(builder, indices, tile.array, &chunk.subscripts, false);
                let value = builder.load(tile.ty, chunk.shared);
                builder.store(global, value);
            });
        });
    }

    /// A loop over the thread's elements. `body` takes the number of a batch's first element, and the batch's rounds.
    fn for_each_batch(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        buffer: Buffer,
        batch: u32,
        body: impl FnOnce(&mut Self, &mut Builder, &mut Indices, Value, u32),
    ) {
        let (thread, rounds) = (self.spread(builder, buffer, 1), self.rounds(buffer.tile, 1));
        if rounds <= batch {
            return body(self, builder, indices, thread, rounds);
        }
        indices.rolled(builder, COPYING, Expr::Int(i64::from(rounds) - 1), batch, |builder, indices| {
            let round = indices.value(builder, &Expr::Symbol(COPYING));
            let first = multiply_add(builder, round, self.threads.into(), thread);
            body(self, builder, indices, first, batch);
        });
    }

    /// Element `first + round * threads`, and whether the tile has it.
    fn element(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        buffer: Buffer,
        first: Value,
        round: u32,
    ) -> (Chunk, Value) {
        let (chunk, extents) = (self.chunk(builder, indices, buffer, 1, first, round), &buffer.tile.extents);
        let is_even = extents.iter().product::<u32>().is_multiple_of(self.threads * BATCH);
        let is_inside = if is_even { Expr::Bool(true) } else { is_below(&chunk.position, extents) };
        (chunk, indices.value(builder, &is_inside))
    }

    /// The thread's number, changed so that the short rows that are written in one pass are in different banks.
    fn spread(&self, builder: &mut Builder, Buffer { tile, layout, .. }: Buffer, width: u32) -> Value {
        let last = tile.extents.len() - 1;
        let Some(outer) = tile.extents[..last].iter().rposition(|&extent| extent > 1) else { return self.thread };
        let (row_bytes, chunks) = (tile.extents[last] * tile.ty.bytes(), tile.extents[last] / width);
        let (together, spacing) = (PASS_BYTES / row_bytes, row_bytes >> layout.pitches[outer].trailing_zeros());
        let group = together * spacing;
        if !row_bytes.is_power_of_two() || together < 2 || spacing < 2 || !self.threads.is_multiple_of(group * chunks) {
            return self.thread;
        }
        let [row, column] = divide(builder, self.thread, chunks);
        let [groups, within] = divide(builder, row, group);
        let [pass, in_pass] = divide(builder, within, together);
        let within = multiply_add(builder, in_pass, spacing.into(), pass);
        let row = multiply_add(builder, groups, group.into(), within);
        multiply_add(builder, row, chunks.into(), column)
    }

    /// Chunk `first + round * threads`, of `width` elements.
    fn chunk(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        buffer: Buffer,
        width: u32,
        first: Value,
        round: u32,
    ) -> Chunk {
        let (tile, threads, last) = (buffer.tile, self.threads, buffer.tile.extents.len() - 1);
        let mut extents = tile.extents.clone();
        extents[last] /= width;
        let mut position = position_of(builder, indices, &extents, first, round * threads, threads);
        let is_inside = match (round + 1) * threads <= extents.iter().product() {
            true => Expr::Bool(true),
            false => is_below(&position, &extents),
        };
        position[last] = position[last].clone() * Expr::Int(width.into());
        let subscripts = tile.origin.iter().zip(&position).map(|(first, at)| (first.clone() + at.clone()).normal());
        let offset = Expr::sum(buffer.layout.pitches.iter().map(|&pitch| pitch.into()).zip(position.clone()), 0);
        let one = builder.int(Type::I64, 1);
        let shared = advance(builder, indices, buffer.address, &offset, one);
        Chunk { is_inside, subscripts: subscripts.collect(), position, shared }
    }

    /// The offset from the tile's `first` element is added last, since it is the same in every strip.
    fn global(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        tile: &Tile,
        first: Value,
        position: &[Expr],
    ) -> Value {
        let mut offset = builder.int(Type::I64, 0);
        for (dimension, at) in position.iter().enumerate().filter(|(_, at)| **at != Expr::Int(0)) {
            let (at, pitch) = (indices.value(builder, at), self.memory.pitch(builder, tile.array, dimension, false));
            let at = builder.resize(at, Type::I64, true);
            let bytes = builder.binary(Binary::Mul, at, pitch);
            offset = builder.binary(Binary::Add, offset, bytes);
        }
        builder.element(first, offset, 1)
    }
}

fn start_copy(builder: &mut Builder, shared: Value, global: Value, bytes: u32, is_read: Value) {
    let bytes = builder.int(Type::I32, bytes.into());
    builder.bulk(Bulk::Copy, &[shared, global, bytes, is_read], &[]);
}

fn load_or_zeros(builder: &mut Builder, is_read: Value, ty: Type, count: u32, address: Value) -> Vec<Value> {
    let zeros = |builder: &mut Builder| vec![builder.int(ty, 0); count as usize];
    builder.if_else(is_read, |builder| builder.load_many(ty, count, address), zeros)
}

/// Whether the outermost dimension that has an extent holds `position`. The others always do.
fn is_below(position: &[Expr], extents: &[u32]) -> Expr {
    let outermost = outermost(extents);
    position[outermost].clone().below(Expr::Int(extents[outermost].into()))
}

fn outermost(extents: &[u32]) -> usize {
    extents.iter().position(|&extent| extent > 1).unwrap_or(0)
}

/// Where in the tile element `first + thread` is. Neighbouring threads get neighbours in the last dimension. `thread` is
/// a thread's number plus whole batches, and `first` is whole rounds.
fn position_of(
    builder: &mut Builder,
    indices: &mut Indices,
    extents: &[u32],
    thread: Value,
    first: u32,
    threads: u32,
) -> Vec<Expr> {
    let outermost = outermost(extents);
    let row = |dimension: usize| extents[dimension + 1..].iter().product::<u32>();
    // If adding `first` never carries, each round is the first one moved by a constant. That takes rows which line up
    // with rounds and with batches.
    let lines_up = |row: u32| [threads, threads * BATCH].iter().all(|&run| row.max(run).is_multiple_of(row.min(run)));
    let never_carries = (outermost..extents.len()).map(row).all(lines_up);
    let (element, constant) =
        if never_carries { (thread, first) } else { (builder.binary_int(Binary::Add, thread, first.into()), 0) };
    let along = |(dimension, &extent): (usize, &u32)| {
        if extent == 1 && dimension != outermost {
            return Expr::Int(0);
        }
        let (mut varying, mut fixed) =
            (builder.binary_int(Binary::UDiv, element, row(dimension).into()), constant / row(dimension));
        if dimension != outermost {
            (varying, fixed) = (builder.binary_int(Binary::URem, varying, extent.into()), fixed % extent);
        }
        let symbol = Symbol::Time((FIRST_POSITION + dimension) as u32);
        indices.bind(symbol, varying, Magnitude::constant((extent + threads).into()));
        Expr::Symbol(symbol) + Expr::Int(fixed.into())
    };
    extents.iter().enumerate().map(along).collect()
}
