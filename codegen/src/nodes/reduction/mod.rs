//! The kernels of parallel reductions and histograms.
//!
//! The loops that threads share are numbered through as one run of *steps*, which is cut into *parts*. A block takes
//! one part along x, for the rows that y and z give it. Neighbouring threads take neighbouring rows or steps.

mod accumulate;
mod bins;
mod finish;
mod launch;
mod partial;

use polygpu_ir::{Binary, Builder, Compare, GridRegister, Inst, Space, Type, Value};
use polygpu_poly::{Bounds, Expr, Symbol};
use polygpu_schedule::{Reduction, Role};
use rustc_hash::FxHashMap;

use super::idioms::{divide, grid, multiply_add};
use super::index::{Indices, Magnitude};
use super::memory::{Argument, Memory, Point};
use super::symbols::PARTS;

pub use launch::blocks;

/// What changes in the statements of a reduction.
#[derive(Default)]
pub struct Redirects {
    /// The thread's own copy of the cell that each access goes to.
    pub cells: FxHashMap<(usize, Inst), Value>,
    /// What each load from a table gives: the value of a neutral bin.
    pub constants: FxHashMap<(usize, Inst), Value>,
    /// The stores to tables.
    pub sites: Vec<((usize, Inst), bins::Site)>,
    /// Where these values of the source are to be stored whenever they are used.
    pub watched: Vec<(Value, Value)>,
}

/// A block of one of the kernels.
struct Block<'a, 'k> {
    memory: &'a mut Memory<'k>,
    point: &'a Point,
    reduction: &'k Reduction,
    /// The thread's number, as an `i32`.
    thread: Value,
    /// As `i64`s: which of the block's rows is the thread's, and which it is of the threads that share that row.
    lane: Value,
    share: Value,
}

pub fn build_reduction<'k>(
    builder: &mut Builder,
    indices: &mut Indices,
    memory: &mut Memory<'k>,
    point: &Point,
    reduction: &'k Reduction,
) {
    let thread = grid(builder, GridRegister::ThreadIndex, 0, Type::I32);
    let [share, lane] = divide(builder, thread, reduction.lanes).map(|part| builder.resize(part, Type::I64, false));
    let mut block = Block { memory, point, reduction, thread, lane, share };
    match &reduction.role {
        Role::Accumulate(body) => block.accumulate(builder, indices, body),
        &Role::Gather(table) => block.gather(builder, indices, table),
        Role::Finish(around) => block.finish(builder, indices, around),
    }
}

fn block_index(builder: &mut Builder, axis: usize) -> Value {
    grid(builder, GridRegister::BlockIndex, axis, Type::I64)
}

fn extent(bounds: &Bounds, dimension: usize) -> Expr {
    let [first, last] = bounds.range(dimension);
    (last - first + Expr::Int(1)).apply(polygpu_poly::Operator::Max, Expr::Int(0))
}

impl Block<'_, '_> {
    fn given(&mut self, builder: &mut Builder, symbol: Symbol) -> Value {
        self.memory.argument(builder, Argument::Symbol(symbol), Type::I64)
    }

    /// How many threads share each row.
    fn sharers(&self) -> u32 {
        self.reduction.threads / self.reduction.lanes
    }

    /// Gives the symbol at `position` after the host loops' the value that is `offset` into a dimension.
    fn bind(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        position: usize,
        (bounds, dimension): (&Bounds, usize),
        offset: Value,
    ) {
        let [first, _] = bounds.range(dimension);
        let magnitude =
            indices.magnitude_of(bounds, dimension).plus(Magnitude::constant(self.reduction.threads.into()));
        let (first, offset) = (indices.value(builder, &first), builder.resize(offset, indices.ty, true));
        let value = builder.binary(Binary::Add, first, offset);
        indices.bind(Symbol::Time((self.memory.kernel.symbols.host_loops + position) as u32), value, magnitude);
    }

    /// Gives the symbols the thread's row, and says whether there is one.
    fn enter_row(&self, builder: &mut Builder, indices: &mut Indices) -> Value {
        let (rows, mut exists) = (&self.reduction.rows, builder.bool(true));
        for dimension in 0..rows.dimensions {
            let mut offset = block_index(builder, 1 + dimension);
            if dimension == 0 && self.reduction.lanes > 1 {
                offset = multiply_add(builder, offset, self.reduction.lanes.into(), self.lane);
                let count = indices.value(builder, &extent(rows, 0));
                let count = builder.resize(count, Type::I64, true);
                exists = builder.compare(Compare::SLt, offset, count);
            }
            self.bind(builder, indices, dimension, (rows, dimension), offset);
        }
        exists
    }

    fn slots(&mut self, builder: &mut Builder, first: u32) -> Value {
        let origin = Argument::Origin { array: self.reduction.partials, of_mask: false };
        let origin = self.memory.argument(builder, origin, Type::Ptr(Space::Global));
        builder.field(origin, i64::from(first) * 8)
    }

    /// Where one value of a variable's partial result is kept, for the thread's row.
    fn slot(&mut self, builder: &mut Builder, variable: usize, field: usize, part: Value) -> Value {
        let (reduction, mut index) = (self.reduction, part);
        if reduction.rows.dimensions > 0 {
            let mut tile = block_index(builder, 2);
            let terms = [grid(builder, GridRegister::BlockCount, 1, Type::I64), block_index(builder, 1)];
            for [count, own] in [terms, [self.given(builder, PARTS), part]] {
                tile = builder.binary(Binary::Mul, tile, count);
                tile = builder.binary(Binary::Add, tile, own);
            }
            index = multiply_add(builder, tile, reduction.lanes.into(), self.lane);
        }
        let first = self.slots(builder, reduction.variable_slot(variable) + field as u32 * reduction.slots_each);
        builder.element(first, index, 8)
    }
}
