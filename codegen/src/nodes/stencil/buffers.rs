//! Where one launch loads a field from, and where it stores it.

use polygpu_ir::{Binary, Builder, Cast, Compare, Space, Type, VECTOR_BYTES, Value};
use polygpu_poly::{Expr, Linear, Operator};
use polygpu_schedule::{Field, Home};

use crate::nodes::index::Indices;
use crate::nodes::memory::{Argument, Memory, advance};
use crate::nodes::symbols::FRONT;

/// In the conditions, the counters are a cell's coordinates.
pub struct Buffers {
    pub source: Buffer,
    pub target: Buffer,
}

pub struct Buffer {
    origin: Value,
    /// Each dimension's subscript, and the bytes from one to the next.
    dimensions: Vec<(Expr, Value)>,
    /// Which cells are moved, in a block at a boundary and in an interior one.
    conditions: [Expr; 2],
}

impl Buffers {
    pub fn new(
        builder: &mut Builder,
        indices: &mut Indices,
        memory: &mut Memory,
        field: &Field,
        has_last_step: &Expr,
    ) -> Option<Buffers> {
        let (array, is_written, always) = (field.grid.array, field.is_written.clone(), Expr::Bool(true));
        let is_even = Expr::time(0).apply(Operator::FloorRem, Expr::Int(2)).equals(Expr::Int(0));
        let (other, loads, stores) = match field.home {
            Home::Nowhere => return None,
            // The spare gets the cells that are only read, too. The array itself gets no store that the source lacks.
            Home::Alternating { spare } => {
                let loads = field.is_input.clone().or(field.is_new.clone().and(Expr::Int(1).at_most(Expr::time(0))));
                let stores = is_written.or(is_even.clone().and(field.is_input.clone()));
                (spare, [loads, always.clone()], [stores, always])
            }
            Home::ReadOnly => (array, [field.is_input.clone(), always], [Expr::Bool(false), Expr::Bool(false)]),
            Home::Transient => {
                let loads = [field.is_input.clone(), Expr::Bool(false)];
                (array, loads, [is_written.and(has_last_step.clone()), has_last_step.clone()])
            }
        };
        let is_even = indices.value(builder, &is_even);
        let mut buffer = |arrays: [usize; 2], conditions| {
            let mut choose = |builder: &mut Builder, argument: &dyn Fn(usize) -> Argument, ty| {
                let [even, odd] = arrays.map(|array| memory.argument(builder, argument(array), ty));
                builder.select(is_even, even, odd)
            };
            let origin = choose(builder, &|array| Argument::Origin { array, of_mask: false }, Type::Ptr(Space::Global));
            let mut pitches: Vec<Value> = (0..field.grid.subscripts.len() - 1)
                .map(|dimension| {
                    choose(builder, &|array| Argument::Pitch { array, dimension, of_mask: false }, Type::I64)
                })
                .collect();
            pitches.push(builder.int(Type::I64, field.grid.ty.bytes().into()));
            Buffer { origin, dimensions: field.grid.subscripts.iter().cloned().zip(pitches).collect(), conditions }
        };
        Some(Buffers { source: buffer([array, other], loads), target: buffer([other, array], stores) })
    }
}

impl Buffer {
    pub fn moves(&self, cell: &[Expr], is_interior: bool) -> Expr {
        self.conditions[usize::from(is_interior)].at(cell)
    }

    /// Whether `count` neighbours from `cell` on are one aligned vector, in whichever row. None if they never are.
    pub fn holds_vector(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        cell: &[Expr],
        count: usize,
    ) -> Option<Value> {
        let ((subscript, unit), outer) = self.dimensions.split_last()?;
        let unit = builder.function.constant(*unit)?;
        let bytes = unit * count as i64;
        if count == 1 || *subscript != Expr::counter(0) || unit < 4 || bytes > VECTOR_BYTES.into() {
            return None;
        }
        let column = indices.value(builder, &cell[0]);
        let in_first_row = builder.element(self.origin, column, unit);
        let bits = builder.cast(Cast::Bits, in_first_row, Type::I64);
        let bits = outer.iter().fold(bits, |bits, &(_, pitch)| builder.binary(Binary::Or, bits, pitch));
        let remainder = builder.binary_int(Binary::And, bits, bytes - 1);
        Some(builder.compare_int(Compare::Eq, remainder, 0))
    }

    /// What is the same in each row comes first, and the distance from the thread's first point last.
    pub fn address(&self, builder: &mut Builder, indices: &mut Indices, cell: &[Expr]) -> Value {
        let (mut pointer, mut rows, mut further) = (self.origin, Vec::new(), Vec::new());
        for &(ref subscript, pitch) in &self.dimensions {
            let (is_fixed, subscript) = (!subscript.uses_counters(), subscript.at(cell));
            if is_fixed {
                pointer = advance(builder, indices, pointer, &subscript, pitch);
            } else if subscript.uses(FRONT) {
                rows.push((indices.value(builder, &subscript), pitch));
            } else {
                let linear = subscript.linear().expect("a coordinate is a symbol and an offset");
                further.push(builder.binary_int(Binary::Mul, pitch, linear.constant));
                pointer = advance(builder, indices, pointer, &Linear { constant: 0, ..linear }.expr(), pitch);
            }
        }
        let pointer = rows.into_iter().fold(pointer, |pointer, (row, pitch)| builder.index(pointer, row, pitch));
        further.into_iter().fold(pointer, |pointer, bytes| builder.element(pointer, bytes, 1))
    }
}
