//! Runs neighbouring statements once on terms, to learn what they make of each accumulator.

use polygpu_ir::{Binary, Block, Flags, Inst, Op, Type, Value};
use polygpu_poly::{Expr, Symbol};
use polygpu_scop::{Access, Scop};
use rustc_hash::FxHashMap;

use super::terms::{BINS, Id, Term, Terms};
use super::{Cell, Table};

/// A store to a table.
pub struct Update {
    pub table: usize,
    /// The bin before and after it.
    pub old: Id,
    pub new: Id,
    pub is_in_loop: bool,
}

pub struct Execution<'a> {
    scop: &'a Scop,
    cells: &'a [Cell],
    tables: &'a [Table],
    pub terms: Terms,
    pub values: FxHashMap<Value, Id>,
    /// What each cell held at first, and holds now.
    pub old: Vec<Id>,
    pub new: Vec<Id>,
    pub updates: Vec<Update>,
    /// For each loop inside a statement, the made-up term that says whether it runs at all.
    pub entries: Vec<Id>,
    versions: FxHashMap<usize, u32>,
    /// The conditions around the instruction at hand, each with whether it holds there.
    path: Vec<(Id, bool)>,
    /// The divisions that have been made on the way here. Others might trap where only this thread would make them.
    quotients: Vec<Id>,
    loops: usize,
    statement: usize,
}

impl<'a> Execution<'a> {
    /// None if an accumulator's value reaches anything but accumulators, or passes where it cannot be followed.
    pub fn of(scop: &'a Scop, statements: &[usize], cells: &'a [Cell], tables: &'a [Table]) -> Option<Execution<'a>> {
        let mut terms = Terms::default();
        let old: Vec<Id> =
            (0..cells.len()).map(|cell| terms.intern(Term::Old(cell), cells[cell].ty, 1 << cell)).collect();
        let (values, updates, versions, path, quotients, loops, statement) = Default::default();
        let mut execution = Execution {
            scop,
            cells,
            tables,
            terms,
            values,
            new: old.clone(),
            old,
            updates,
            entries: Vec::new(),
            versions,
            path,
            quotients,
            loops,
            statement,
        };
        for &statement in statements {
            execution.statement = statement;
            scop.statements[statement].insts.iter().try_for_each(|&inst| execution.run(inst))?;
        }
        Some(execution)
    }

    fn value(&mut self, value: Value) -> Id {
        let ty = self.scop.function.ty(value);
        match self.scop.function.constant(value) {
            Some(bits) => self.terms.int(ty, bits),
            None => *self.values.entry(value).or_insert_with(|| self.terms.intern(Term::Opaque(value), ty, 0)),
        }
    }

    fn values(&mut self, values: &[Value]) -> Vec<Id> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// Holds where a thread, with its own accumulators, does just what the source does with these operands.
    fn require_free(&self, operands: &[Id]) -> Option<()> {
        let conditions = self.path.iter().map(|(condition, _)| condition);
        conditions.chain(operands).all(|&id| self.terms.is_free(id)).then_some(())
    }

    fn access_at(&self, inst: Inst) -> Option<&'a Access> {
        self.scop.statements[self.statement].accesses.iter().find(|access| access.inst == inst)
    }

    fn run(&mut self, inst: Inst) -> Option<()> {
        let data = &self.scop.function[inst];
        if let Some(access) = self.access_at(inst) {
            return self.access(access);
        }
        let args = self.values(&data.args);
        let results = match data.op {
            Op::If => self.branches(args[0], &data.blocks)?,
            Op::Trap => return None,
            Op::For { .. } => return self.counted_loop(inst, &args),
            Op::Load | Op::Store | Op::Alloca { .. } | Op::Loop | Op::Scope => return self.opaque(inst),
            _ => {
                let (ty, may_reorder) =
                    (self.scop.function.ty(data.results[0]), data.flags.contains(Flags::MAY_REORDER));
                let result = self.terms.apply_flagged(data.op.clone(), &args, ty, may_reorder);
                let divides = matches!(data.op, Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem));
                if divides && self.terms.constant(args[1]).is_none() && !self.quotients.contains(&result) {
                    self.require_free(&[])?;
                    self.quotients.push(result);
                }
                vec![result]
            }
        };
        self.values.extend(data.results.iter().copied().zip(results));
        Some(())
    }

    /// Gives what the block yields.
    fn block(&mut self, block: Block) -> Option<Vec<Id>> {
        let (scop, known) = (self.scop, self.quotients.len());
        let (&end, insts) = scop.function.insts(block).split_last()?;
        insts.iter().filter(|inst| scop.needed.contains(inst)).try_for_each(|&inst| self.run(inst))?;
        self.quotients.truncate(known);
        Some(self.values(&scop.function[end].args))
    }

    fn branches(&mut self, condition: Id, blocks: &[Block]) -> Option<Vec<Id>> {
        let (before, mut outcomes) = (self.new.clone(), Vec::new());
        for (&block, holds) in blocks.iter().zip([true, false]) {
            self.path.push((condition, holds));
            let yielded = self.block(block)?;
            self.path.pop();
            outcomes.push([std::mem::replace(&mut self.new, before.clone()), yielded].concat());
        }
        Some(self.join(condition, &outcomes[0], &outcomes[1]))
    }

    /// Each case has the cells and then some values. Gives those values.
    fn join(&mut self, condition: Id, if_true: &[Id], if_false: &[Id]) -> Vec<Id> {
        let cases = if_true.iter().zip(if_false);
        self.new = cases.map(|(&if_true, &if_false)| self.terms.select(condition, if_true, if_false)).collect();
        self.new.split_off(self.cells.len())
    }

    /// One iteration stands for all. That is enough while each cell passes through the loop in just one place.
    fn counted_loop(&mut self, inst: Inst, args: &[Id]) -> Option<()> {
        let (function, initial) = (&self.scop.function, &args[2..]);
        self.require_free(&args[..2])?;
        let before = [&self.new[..], initial].concat();
        let stored = self.forget_stored(inst);
        let mut passing = 0;
        for &cell in &stored {
            self.new[cell] = self.terms.carried(self.new[cell]);
            passing |= 1 << cell;
        }
        let params = function.block_params(function[inst].blocks[0]);
        for (&param, &start) in params[1..].iter().zip(initial) {
            let cells = self.terms[start].cells;
            (passing & cells == 0).then(|| passing |= cells)?;
            if cells != 0 {
                self.values.insert(param, self.terms.carried(start));
            }
        }
        self.loops += 1;
        let next = self.block(function[inst].blocks[0])?;
        self.loops -= 1;
        self.forget_stored(inst);
        next.iter()
            .zip(initial)
            .all(|(&next, &start)| self.terms[next].cells == self.terms[start].cells)
            .then_some(())?;

        let is_entered = self.terms.intern(Term::Opaque(params[0]), Type::Bool, 0);
        self.entries.push(is_entered);
        let results = self.join(is_entered, &[&self.new[..], &next].concat(), &before);
        let results = function[inst].results[1..].iter().copied().zip(results);
        self.values.extend(results.filter(|&(_, id)| !self.terms.is_free(id)));
        Some(())
    }

    /// Code that has nothing to do with accumulators.
    fn opaque(&mut self, inst: Inst) -> Option<()> {
        for inner in self.scop.function.walk_inst(inst) {
            let args = self.values(&self.scop.function[inner].args);
            self.require_free(&args)?;
            (self.cell_at(inner).or(self.table_at(inner)).is_none()).then_some(())?;
        }
        self.forget_stored(inst);
        Some(())
    }

    /// Makes later loads differ from earlier ones for the arrays that `inst` stores to. Gives the cells among them.
    fn forget_stored(&mut self, inst: Inst) -> Vec<usize> {
        let mut cells = Vec::new();
        for inner in self.scop.function.walk_inst(inst) {
            if let Some(write) = self.access_at(inner).filter(|access| access.is_write) {
                *self.versions.entry(write.array).or_default() += 1;
                cells.extend(self.cell_at(inner));
            }
        }
        cells
    }

    fn cell_at(&self, inst: Inst) -> Option<usize> {
        self.cells.iter().position(|cell| cell.accesses.contains(&(self.statement, inst)))
    }

    fn table_at(&self, inst: Inst) -> Option<usize> {
        self.tables.iter().position(|table| table.accesses.contains(&(self.statement, inst)))
    }

    /// What the access would read here. None if an accumulator decides where.
    fn element(&mut self, access: &Access, cells: u64) -> Option<Id> {
        // The source may compute one subscript twice, so each symbol for data is renumbered by its term.
        let mut numbers = FxHashMap::default();
        for symbol in access.subscripts.iter().flat_map(Expr::symbols) {
            let Some(value) = self.scop.data_value(symbol) else { continue };
            let term = Some(self.value(value)).filter(|&term| self.terms.is_free(term))?;
            numbers.insert(symbol, Expr::Symbol(Symbol::Data(term as u32)));
        }
        let renumbered = |subscript: &Expr| subscript.substitute(&|symbol| numbers.get(&symbol).cloned());
        let subscripts = access.subscripts.iter().map(renumbered).map(Expr::normal).collect();
        let version = *self.versions.entry(access.array).or_default();
        Some(self.terms.intern(Term::Load { array: access.array, subscripts, version }, access.ty, cells))
    }

    fn access(&mut self, access: &Access) -> Option<()> {
        let (data, cell, table) =
            (&self.scop.function[access.inst], self.cell_at(access.inst), self.table_at(access.inst));
        let old = match cell {
            Some(cell) => self.new[cell],
            None => self.element(access, if table.is_some() { BINS } else { 0 })?,
        };
        if !access.is_write {
            self.values.insert(data.results[0], old);
            return Some(());
        }
        let stored = self.value(data.args[1]);
        self.forget_stored(access.inst);
        match (cell, table) {
            (Some(cell), _) => self.new[cell] = stored,
            (_, Some(table)) => {
                let new = self.path.iter().rev().fold(stored, |new, &(condition, holds)| match holds {
                    true => self.terms.select(condition, new, old),
                    false => self.terms.select(condition, old, new),
                });
                self.updates.push(Update { table, old, new, is_in_loop: self.loops > 0 });
            }
            _ => self.require_free(&[stored])?,
        }
        Some(())
    }
}
