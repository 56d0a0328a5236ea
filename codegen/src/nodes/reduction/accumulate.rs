//! The first kernel: each thread runs the source's statements for its steps, on accumulators of its own.

use polygpu_ir::{Binary, Builder, Compare, Counter, Flags, Space, Type, Value};
use polygpu_poly::{Ast, Expr};
use polygpu_schedule::{Formula, Operator, Reduction, Table, Watch};

use super::partial::{NOWHERE, Partial, beats, is_nan, merge_block};
use super::{Block, block_index, extent};
use crate::nodes::idioms::give_up_if;
use crate::nodes::index::Indices;
use crate::nodes::statement::build_instance;
use crate::nodes::symbols::{PART_STEPS, STEPS};

/// A number with a digit for each loop, outermost first. Adding to it takes no division.
fn digits(builder: &mut Builder, number: Value, extents: &[Value]) -> Vec<Value> {
    let (mut digits, mut left, ty) = (Vec::new(), number, builder.ty(extents[0]));
    for &extent in extents[1..].iter().rev() {
        let extent = builder.resize(extent, builder.ty(number), false);
        digits.push(builder.binary(Binary::URem, left, extent));
        left = builder.binary(Binary::UDiv, left, extent);
    }
    digits.into_iter().chain([left]).rev().map(|digit| builder.resize(digit, ty, false)).collect()
}

fn add_digits(builder: &mut Builder, left: &[Value], right: &[Value], extents: &[Value]) -> Vec<Value> {
    let mut sums: Vec<Value> =
        left.iter().zip(right).map(|(&left, &right)| builder.binary(Binary::Add, left, right)).collect();
    for position in (1..sums.len()).rev() {
        let overflows = builder.compare(Compare::SGe, sums[position], extents[position]);
        let (reduced, carry) = (
            builder.binary(Binary::Sub, sums[position], extents[position]),
            builder.resize(overflows, builder.ty(extents[0]), false),
        );
        sums[position] = builder.select(overflows, reduced, sums[position]);
        sums[position - 1] = builder.binary(Binary::Add, sums[position - 1], carry);
    }
    sums
}

impl Block<'_, '_> {
    pub fn accumulate(&mut self, builder: &mut Builder, indices: &mut Indices, body: &Ast) {
        let reduction = self.reduction;
        let ty = if reduction.steps.dimensions == 1 { indices.ty } else { Type::I64 };
        let mut registers = Vec::new();
        for variable in &reduction.variables {
            let mut neutral = Partial::of(builder, variable);
            if let Some(position) = neutral.values.get_mut(variable.cells.len()) {
                *position = builder.int(ty, NOWHERE);
            }
            let own = neutral.map(|_, value| builder.variable(Space::Local, value));
            for (cell, &register) in variable.cells.iter().zip(&own.values) {
                self.memory.redirects.cells.extend(cell.accesses.iter().map(|&access| (access, register)));
            }
            registers.push(own);
        }

        let (tables, has_row) = (self.open_tables(builder), self.enter_row(builder, indices));
        builder.if_then(has_row, |builder| {
            self.each_step(builder, indices, ty, |block, builder, indices, position| {
                block.step(builder, indices, body, position, &registers);
            });
        });

        self.close_tables(builder, indices, &tables);
        if registers.is_empty() {
            return;
        }
        let load = |(variable, own): (&polygpu_schedule::Variable, &Partial)| {
            own.map(|field, register| match variable.cells.get(field) {
                Some(cell) => builder.load(cell.ty, register),
                None => {
                    let position = builder.load(ty, register);
                    builder.resize(position, Type::I64, true)
                }
            })
        };
        let partials = reduction.variables.iter().zip(&registers).map(load).collect();
        merge_block(builder, reduction, reduction.lanes, self.thread, partials, |builder, totals| {
            let part = block_index(builder, 0);
            for (variable, total) in totals.iter().enumerate() {
                for (field, &value) in total.values.iter().enumerate() {
                    let slot = self.slot(builder, variable, field, part);
                    builder.store(slot, value);
                }
            }
        });
    }

    /// Runs `step` with the symbols at each of the thread's steps in turn, and with its position as a `ty`.
    fn each_step(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        ty: Type,
        step: impl FnOnce(&mut Self, &mut Builder, &mut Indices, Value),
    ) {
        let (Reduction { steps, rows, threads, .. }, sharers) = (self.reduction, i64::from(self.sharers()));
        let mut extents = Vec::new();
        for length in (0..steps.dimensions).map(|dimension| extent(steps, dimension)) {
            // The sum of two digits must fit, and so must a position that is a round past the end.
            let room = if steps.dimensions == 1 { Expr::Int(0) } else { length.clone() };
            indices.magnitude(&(length.clone() + room + Expr::Int(2 * i64::from(*threads))));
            let length = indices.value(builder, &length);
            extents.push(builder.binary_int(Binary::SMax, length, 1));
        }
        let (part, length, all) =
            (block_index(builder, 0), self.given(builder, PART_STEPS), self.given(builder, STEPS));
        let start = builder.binary(Binary::Mul, part, length);
        let end = builder.binary(Binary::Add, start, length);
        let [start, end] = [start, end].map(|position| builder.binary(Binary::SMin, position, all));
        let first = builder.binary(Binary::Add, start, self.share);
        let [first, end] = [first, end].map(|position| builder.resize(position, ty, false));

        let stride = builder.int(indices.ty, sharers);
        let [initial, stride] = [first, stride].map(|number| digits(builder, number, &extents));
        // Threads that take turns at bins all stay for as many rounds as the first has steps.
        let takes_turns = self.reduction.tables.iter().any(Table::takes_turns);
        let own = builder.resize(self.share, ty, false);
        let bound = if takes_turns { builder.binary(Binary::Add, end, own) } else { end };
        let counter = Counter { start: first, compare: Compare::SLt, bound, step: sharers, flags: Flags::NO_WRAP };
        // With one loop, the position is the only digit.
        let carried = if steps.dimensions == 1 { &[] } else { &initial[..] };
        builder.for_(counter, carried, |builder, position, digits| {
            let exists = if takes_turns { builder.compare(Compare::SLt, position, end) } else { builder.bool(true) };
            builder.if_then(exists, |builder| {
                for dimension in 0..steps.dimensions {
                    let offset = *digits.get(dimension).unwrap_or(&position);
                    self.bind(builder, indices, rows.dimensions + dimension, (steps, dimension), offset);
                }
                step(self, builder, indices, position);
            });
            self.memory.redirects.sites.iter().for_each(|(_, site)| site.take_turns(builder));
            add_digits(builder, digits, &stride, &extents)
        });
    }

    fn step(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        body: &Ast,
        position: Value,
        registers: &[Partial],
    ) {
        let variables = self.reduction.variables.iter().zip(registers);
        let mut watches = Vec::new();
        for (watch, own) in variables.filter_map(|(variable, own)| Some((variable.watch.as_ref()?, own))) {
            let mut seen = Vec::new();
            for formula in &watch.formulas {
                let Formula::Seen(values, ty) = formula else { continue };
                let nothing = builder.int(*ty, 0);
                let slot = builder.variable(Space::Local, nothing);
                self.memory.redirects.watched.extend(values.iter().map(|&value| (value, slot)));
                seen.push(slot);
            }
            watches.push((watch, seen, own));
        }
        indices.ast(builder, body, &mut |builder, indices, statement, counters| {
            build_instance(builder, indices, self.memory, self.point, statement, counters);
            for (watch, seen, own) in watches.iter().filter(|(watch, ..)| watch.last_statement == statement) {
                let (is_taken, place) =
                    (is_taken(builder, watch, seen, own.operator), own.values[own.values.len() - 1]);
                builder.if_then(is_taken, |builder| builder.store(place, position));
            }
        });
    }
}

/// `seen` has the registers of the source's values.
fn is_taken(builder: &mut Builder, watch: &Watch, seen: &[Value], operator: Operator) -> Value {
    let (mut values, mut seen) = (Vec::<Value>::new(), seen.iter());
    for formula in &watch.formulas {
        values.push(match (formula, operator) {
            (Formula::Seen(_, ty), _) => builder.load(*ty, *seen.next().expect("each has a register")),
            (Formula::Apply(op, args, ty), _) => {
                builder.value(op.clone(), &args.iter().map(|&arg| values[arg]).collect::<Vec<_>>(), *ty)
            }
            (&Formula::Beats([key, candidate]), Operator::Choice(Some(rule))) => {
                if rule.takes_nan {
                    let is_nan = is_nan(builder, values[candidate]);
                    give_up_if(builder, is_nan);
                }
                beats(builder, rule, values[key], values[candidate])
            }
            (Formula::Beats(_), _) => unreachable!("only a rule compares"),
        });
    }
    values[values.len() - 1]
}
