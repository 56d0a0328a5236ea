//! A strip of a product on the tensor cores.
//!
//! A warp's threads are 8 rows of 4. Thread `(g, t)` has the results of row `g` and of columns `2t` and `2t + 1` in each
//! matrix of 8 x 8. It supplies row `g`'s factor and column `g`'s factor for the steps `t`, `t + 4` and so on. Only
//! whole strips come here, so nothing is padded.

use std::ops::Range;

use polygpu_arch::MatrixShape;
use polygpu_ir::{Binary, Builder, Bulk, Type, Unary, Value};
use polygpu_schedule::{Factor, MATRIX_LANES, Product};

use super::idioms::{divide, multiply_add};
use super::index::Indices;
use super::memory::Staged;
use super::points::Points;
use super::statement::build_factor;
use super::tiles::Buffer;

impl Points<'_, '_> {
    pub fn multiply(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        (product, shape): (&Product, MatrixShape),
        buffers: &[Buffer],
        steps: Range<u32>,
    ) {
        let ([quad, rows], columns) = (MATRIX_LANES, self.memory.kernel.axes[0].points as usize);
        let [quads, t] = divide(builder, self.place.number, quad);
        let [_, g] = divide(builder, quads, rows);
        let mut counts = [&self.place.offsets[..], &[t]].concat();
        let first_column = multiply_add(builder, t, -2, counts[0]);
        counts[0] = builder.binary(Binary::Add, first_column, g);
        let bases: Vec<(Buffer, Value)> = buffers.iter().map(|&it| (it, it.moved(builder, &counts))).collect();

        let write = self.memory.scop.statements[product.statement].only_write().expect("a product stores only its sum");
        let slot = |point| self.memory.on_chip(builder, indices, point, product.statement, write, &write.subscripts);
        let slots: Vec<Value> = self.all.iter().map(slot).map(|slot| slot.expect("the sum is in a register")).collect();
        let mut sums: Vec<Value> = slots.iter().map(|&slot| builder.load(Type::F64, slot)).collect();

        let mut factor = |builder: &mut Builder, factor: &Factor, point: usize, step: u32| {
            for (buffer, base) in &bases {
                for (statement, inst, position) in buffer.tile.accesses.iter().filter(|it| factor.insts.contains(&it.1))
                {
                    let address = builder.field(*base, buffer.offset(position, &self.all[point], step));
                    self.memory.staged.insert((*statement, *inst), Staged::Address(address));
                }
            }
            build_factor(builder, indices, self.memory, &self.all[point], product.statement, factor)
        };
        let halves = (shape.rows / rows) as usize;
        for first in steps.step_by(shape.depth as usize) {
            let steps = || (first..first + shape.depth).step_by(quad as usize);
            let mut of_columns = Vec::new();
            for column in (0..columns).step_by(2) {
                let values = steps().map(|step| factor(builder, &product.of_column, column, step)).collect::<Vec<_>>();
                let signed = |value| if product.is_subtracted { builder.unary(Unary::FNeg, value) } else { value };
                of_columns.push((column, values.into_iter().map(signed).collect::<Vec<_>>()));
            }
            for corner in (0..sums.len()).step_by(halves * columns) {
                let starts = || (0..halves).map(|half| corner + half * columns);
                let shares = steps().flat_map(|step| starts().map(move |point| (point, step)));
                let of_rows: Vec<Value> = shares.map(|(at, step)| factor(builder, &product.of_row, at, step)).collect();
                for (column, of_column) in &of_columns {
                    let points: Vec<usize> = starts().flat_map(|start| [start + column, start + column + 1]).collect();
                    let before: Vec<Value> = points.iter().map(|&point| sums[point]).collect();
                    let args = [&of_rows[..], of_column, &before].concat();
                    let after = builder.bulk(Bulk::Multiply, &args, &vec![Type::F64; points.len()]);
                    points.into_iter().zip(after).for_each(|(point, sum)| sums[point] = sum);
                }
            }
        }
        slots.into_iter().zip(sums).for_each(|(slot, sum)| builder.store(slot, sum));
    }
}
