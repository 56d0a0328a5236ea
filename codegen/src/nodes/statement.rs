//! One instance of a statement: the source's instructions, with the model's counters and addresses.

use std::collections::BTreeSet;

use polygpu_ir::{Block, Builder, Compare, Counter, Flags, Inst, Op, Type, Value, ValueMap};
use polygpu_poly::{Ast, Expr, Symbol};
use polygpu_schedule::Factor;
use polygpu_scop::Access;
use rustc_hash::FxHashMap;

use super::idioms::zeros;
use super::index::Indices;
use super::memory::{Argument, Memory, Point, Staged};
use super::symbols::FIRST_INNER_LOOP;
use super::windows::Element;

struct Instance<'a, 'k> {
    memory: &'a mut Memory<'k>,
    indices: &'a mut Indices,
    point: &'a Point,
    statement: usize,
    counters: Vec<Expr>,
    values: ValueMap,
    break_targets: FxHashMap<Inst, Inst>,
}

/// The loops and conditions of `code`, with their instances.
pub fn build_code(builder: &mut Builder, indices: &mut Indices, memory: &mut Memory, point: &Point, code: &Ast) {
    indices.ast(builder, code, &mut |builder, indices, statement, counters| {
        build_instance(builder, indices, memory, point, statement, counters);
    });
}

pub fn build_instance(
    builder: &mut Builder,
    indices: &mut Indices,
    memory: &mut Memory,
    point: &Point,
    statement: usize,
    counters: &[Expr],
) {
    let insts = &memory.scop.statements[statement].insts;
    let mut instance = Instance::new(indices, memory, point, statement, counters);
    insts.iter().for_each(|&inst| instance.copy(builder, inst));
}

/// One value of a statement.
pub fn build_factor(
    builder: &mut Builder,
    indices: &mut Indices,
    memory: &mut Memory,
    point: &Point,
    statement: usize,
    factor: &Factor,
) -> Value {
    let mut instance = Instance::new(indices, memory, point, statement, &[]);
    factor.insts.iter().for_each(|&inst| instance.copy(builder, inst));
    instance.value(builder, factor.value)
}

impl<'a, 'k> Instance<'a, 'k> {
    fn new(
        indices: &'a mut Indices,
        memory: &'a mut Memory<'k>,
        point: &'a Point,
        statement: usize,
        counters: &[Expr],
    ) -> Self {
        let (values, break_targets) = (ValueMap::default(), FxHashMap::default());
        Instance { memory, indices, point, statement, counters: counters.to_vec(), values, break_targets }
    }

    fn value(&mut self, builder: &mut Builder, value: Value) -> Value {
        let copy = self.copy_of(builder, value);
        for &(_, register) in self.memory.redirects.watched.iter().filter(|(watched, _)| *watched == value) {
            builder.store(register, copy);
        }
        copy
    }

    fn copy_of(&mut self, builder: &mut Builder, value: Value) -> Value {
        let (scop, ty) = (self.memory.scop, self.memory.scop.function.ty(value));
        if let Some(products) = scop.counters.get(&value) {
            self.indices.sum_of_products(builder, products, &self.counters, ty)
        } else if let Some(bits) = scop.function.constant(value) {
            builder.int(ty, bits)
        } else if !scop.invariants.contains(&value) {
            self.values[&value]
        } else if ty == Type::Bool {
            let flag = self.memory.argument(builder, Argument::Invariant(value), Type::I32);
            builder.compare_int(Compare::Ne, flag, 0)
        } else {
            self.memory.argument(builder, Argument::Invariant(value), ty)
        }
    }

    fn values(&mut self, builder: &mut Builder, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.value(builder, value)).collect()
    }

    fn copy(&mut self, builder: &mut Builder, inst: Inst) {
        let scop = self.memory.scop;
        let (source, data) = (&scop.function, &scop.function[inst]);
        builder.loc = data.loc;
        if let Some(access) = scop.statements[self.statement].accesses.iter().find(|access| access.inst == inst) {
            return self.access(builder, access);
        }
        if let Some(range) = scop.affine_range(inst) {
            return self.affine_loop(builder, inst, range);
        }
        let is_in_doubt = (data.op != Op::Loop).then(|| self.memory.is_in_doubt(builder, inst)).flatten();
        let Some(is_in_doubt) = is_in_doubt else { return self.copy_plainly(builder, inst) };
        let copy = |builder: &mut Builder| {
            self.copy_plainly(builder, inst);
            data.results.iter().map(|result| self.values[result]).collect()
        };
        let results = builder.if_else(is_in_doubt, |builder| zeros(builder, &source.types(&data.results)), copy);
        self.values.extend(data.results.iter().copied().zip(results));
    }

    fn copy_plainly(&mut self, builder: &mut Builder, inst: Inst) {
        let source = &self.memory.scop.function;
        let data = &source[inst];
        let op = if let Op::Break(target) = data.op { Op::Break(self.break_targets[&target]) } else { data.op.clone() };
        let args = self.values(builder, &data.args);
        if let (Op::For { .. }, &[start, bound, ..]) = (&op, &args[..]) {
            self.memory.limit_trips(builder, self.statement, inst, [start, bound]);
        }
        let copy = builder.inst(op, &args, &source.types(&data.results));
        builder.function[copy].flags = data.flags - Flags::INVARIANT;
        self.break_targets.insert(inst, copy);
        for &block in &data.blocks {
            builder.nested(copy, &source.types(source.block_params(block)), |builder, params| {
                if data.op == Op::Loop
                    && let Some(is_in_doubt) = self.memory.is_in_doubt(builder, inst)
                {
                    builder.if_then(is_in_doubt, |builder| {
                        let results = zeros(builder, &source.types(&data.results));
                        builder.break_(copy, &results);
                    });
                }
                self.copy_block(builder, block, params)
            });
        }
        self.values.extend(data.results.iter().copied().zip(builder.function[copy].results.clone()));
    }

    fn copy_block(&mut self, builder: &mut Builder, block: Block, params: &[Value]) -> Vec<Value> {
        let scop = self.memory.scop;
        self.values.extend(scop.function.block_params(block).iter().copied().zip(params.iter().copied()));
        for &inst in scop.function.insts(block).iter().filter(|inst| scop.needed.contains(inst)) {
            self.copy(builder, inst);
        }
        Vec::new()
    }

    /// A loop inside the statement. It counts as the model does, since the subscripts are in those terms.
    fn affine_loop(&mut self, builder: &mut Builder, inst: Inst, range: &[Expr; 2]) {
        let data = &self.memory.scop.function[inst];
        let [first, last] = range.each_ref().map(|end| end.at(&self.counters));
        let magnitude = self.indices.counter_magnitude(&first, &last, 1);
        let (start, bound) = (self.indices.value(builder, &first), self.indices.value(builder, &last));
        let initial = self.values(builder, &data.args[2..]);
        let header = Counter { start, compare: Compare::SLe, bound, step: 1, flags: Flags::NO_WRAP };
        let results = builder.for_(header, &initial, |builder, counter, carried| {
            let symbol = Symbol::Time((FIRST_INNER_LOOP + self.counters.len()) as u32);
            self.indices.bind(symbol, counter, magnitude);
            self.counters.push(Expr::Symbol(symbol));
            let yielded = self.copy_block(builder, data.blocks[0], &[&[counter], carried].concat());
            self.counters.pop();
            yielded
        });
        self.values.extend(data.results[1..].iter().copied().zip(results));
    }

    fn access(&mut self, builder: &mut Builder, access: &Access) {
        let data = &self.memory.scop.function[access.inst];
        if let Some(&register) = self.memory.redirects.cells.get(&(self.statement, access.inst)) {
            if access.is_write {
                let value = self.value(builder, data.args[1]);
                return builder.store(register, value);
            }
            self.values.insert(data.results[0], builder.load(access.ty, register));
            return;
        }
        if let Some(&Staged::Value(loaded)) = self.memory.staged.get(&(self.statement, access.inst)) {
            self.values.insert(data.results[0], loaded);
            return;
        }
        let subscripts: Vec<Expr> = access.subscripts.iter().map(|subscript| subscript.at(&self.counters)).collect();
        if let Some(&neutral) = self.memory.redirects.constants.get(&(self.statement, access.inst)) {
            self.values.insert(data.results[0], neutral);
            return;
        }
        let mut sites = self.memory.redirects.sites.iter();
        if let Some((_, site)) = sites.find(|(own, _)| *own == (self.statement, access.inst)).cloned() {
            let (value, data) = (self.value(builder, data.args[1]), self.data(builder, access));
            return site.store(builder, self.indices, self.memory, access, (&subscripts, &data), value);
        }
        if access.is_indirect() {
            return self.indirect_access(builder, access, &subscripts);
        }
        let on_chip = self.memory.on_chip(builder, self.indices, self.point, self.statement, access, &subscripts);
        if !access.is_write {
            let loaded = match on_chip {
                Some(address) => builder.load(access.ty, address),
                None => self.memory.load_global(builder, self.indices, access.array, &subscripts, access.ty),
            };
            self.values.insert(data.results[0], loaded);
            return;
        }
        let (value, memory) = (self.value(builder, data.args[1]), &mut *self.memory);
        self.indices.when(builder, &access.guard.at(&self.counters), |builder, indices| {
            let address = on_chip.unwrap_or_else(|| memory.global(builder, indices, access.array, &subscripts, false));
            builder.store(address, value);
            if memory.scop.needs_mask(access) {
                memory.flag_written(builder, indices, access.array, &subscripts, access.ty);
            }
        });
    }

    /// The value of each [`Symbol::Data`] in the subscripts of an access.
    fn data(&mut self, builder: &mut Builder, access: &Access) -> Vec<(Symbol, Value)> {
        let symbols: BTreeSet<Symbol> = access.subscripts.iter().flat_map(Expr::symbols).collect();
        let scop = self.memory.scop;
        symbols.into_iter().filter_map(|symbol| Some((symbol, self.value(builder, scop.data_value(symbol)?)))).collect()
    }

    fn indirect_access(&mut self, builder: &mut Builder, access: &Access, subscripts: &[Expr]) {
        let (source, data) = (&self.memory.scop.function[access.inst], self.data(builder, access));
        let stored = source.args.get(1).map(|&value| self.value(builder, value));
        let run = |builder: &mut Builder, indices: &mut Indices, memory: &mut Memory, element: &Element| {
            let address = element.address(builder, indices, memory, false);
            let Some(value) = stored else { return vec![memory.load_at(builder, address, access.array, access.ty)] };
            builder.store(address, value);
            let flags = element.address(builder, indices, memory, true);
            memory.flag_at(builder, flags, access.array, access.ty);
            Vec::new()
        };
        let results = self.memory.guard(builder, self.indices, access, (subscripts, &data), run);
        self.values.extend(source.results.iter().copied().zip(results));
    }
}
