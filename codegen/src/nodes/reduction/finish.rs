//! The last kernel: merges the blocks' partial results, and then takes each total as the source would take one value.

use polygpu_ir::{Builder, Compare, Value};
use polygpu_poly::Ast;
use polygpu_schedule::{Cell, Operator, Variable};

use super::Block;
use super::partial::{NOWHERE, Partial, beats, changes, differs, merge_block, merge_each, update};
use crate::nodes::idioms::give_up_if;
use crate::nodes::index::Indices;
use crate::nodes::statement::build_code;
use crate::nodes::symbols::PARTS;

impl Block<'_, '_> {
    pub fn finish(&mut self, builder: &mut Builder, indices: &mut Indices, [before, after]: &[Ast; 2]) {
        let (reduction, has_row) = (self.reduction, self.enter_row(builder, indices));
        let neutral: Vec<Partial> = reduction.variables.iter().map(|variable| Partial::of(builder, variable)).collect();
        let parts = [self.share, self.given(builder, PARTS)];
        let partials = merge_each(builder, parts, self.sharers(), &neutral, |builder, part, variable, own| {
            own.map(|field, value| {
                let slot = self.slot(builder, variable, field, part);
                builder.load(builder.ty(value), slot)
            })
        });
        merge_block(builder, reduction, reduction.lanes, self.thread, partials, |builder, totals| {
            builder.if_then(has_row, |builder| {
                build_code(builder, indices, self.memory, self.point, before);
                for (variable, total) in reduction.variables.iter().zip(totals) {
                    self.apply(builder, indices, variable, &total.values);
                }
                build_code(builder, indices, self.memory, self.point, after);
            });
        });
    }

    /// A total that changes nothing touches no memory, since the source may not have.
    fn apply(&mut self, builder: &mut Builder, indices: &mut Indices, variable: &Variable, total: &[Value]) {
        let (operator, key) = (variable.operator, &variable.cells[0]);
        if let Operator::Truth(_) = operator {
            indices.when(builder, &variable.is_reached, |builder, indices| {
                let old = self.load(builder, indices, key);
                let is_other_number = builder.compare_int(Compare::UGt, old, 1);
                give_up_if(builder, is_other_number);
            });
        }
        let matters = match operator {
            Operator::Choice(_) => differs(builder, total[total.len() - 1], NOWHERE),
            _ => differs(builder, total[0], operator.neutral(key.ty)),
        };
        builder.if_then(matters, |builder| {
            let mut values = total.to_vec();
            let is_stored = match operator {
                Operator::Choice(None) => builder.bool(true),
                Operator::Choice(Some(rule)) => {
                    let old = self.load(builder, indices, key);
                    beats(builder, rule, old, total[0])
                }
                _ => {
                    let old = self.load(builder, indices, key);
                    values[0] = update(builder, operator, old, total[0]);
                    changes(builder, old, values[0])
                }
            };
            builder.if_then(is_stored, |builder| {
                variable.cells.iter().zip(values).for_each(|(cell, value)| self.store(builder, indices, cell, value));
            });
        });
    }

    fn address(&mut self, builder: &mut Builder, indices: &mut Indices, cell: &Cell) -> Value {
        let private = self.memory.private(builder, indices, self.point, cell.array, &cell.subscripts);
        private.unwrap_or_else(|| self.memory.global(builder, indices, cell.array, &cell.subscripts, false))
    }

    fn load(&mut self, builder: &mut Builder, indices: &mut Indices, cell: &Cell) -> Value {
        let address = self.address(builder, indices, cell);
        builder.load(cell.ty, address)
    }

    fn store(&mut self, builder: &mut Builder, indices: &mut Indices, cell: &Cell, value: Value) {
        let address = self.address(builder, indices, cell);
        builder.store(address, value);
        if self.memory.scop.is_masked(cell.array) {
            self.memory.flag_written(builder, indices, cell.array, &cell.subscripts, cell.ty);
        }
    }
}
