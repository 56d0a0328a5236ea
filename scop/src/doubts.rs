//! What a thread must not do once a subscript has missed its array's window.
//!
//! A read that misses gives zero, and the thread goes on, so that one launch finds all of a window. Its results are
//! thrown away. But what is computed from that zero is in doubt: as a subscript it would widen a window to where the
//! source never looks, and as a bound it might never let a loop end.

use polygpu_ir::{Block, Inst, Op, Value};
use polygpu_opt::motion::Effects;
use rustc_hash::FxHashMap;

use crate::paths::Path;
use crate::{Access, Scop, Statement};

/// A set of arrays that may miss. Several may share a bit.
pub type Misses = u32;

/// [`Misses`], and in the high half those of them that come through a modelled array.
type Doubt = u64;

#[derive(Default)]
pub struct Doubts {
    /// The indirect accesses, loops, divisions and accesses to local tables, each with the misses that it depends on.
    hazards: FxHashMap<Inst, Doubt>,
}

impl Doubts {
    /// The misses after which `inst` must not run. A `loop` must end at its next iteration.
    pub fn of(&self, inst: Inst) -> Misses {
        self.hazards.get(&inst).map_or(0, |&doubt| doubt as Misses)
    }

    /// Whether another thread's miss could matter, if threads read each other's results.
    pub fn pass_through_memory(&self) -> bool {
        self.hazards.values().any(|doubt| doubt >> Misses::BITS != 0)
    }
}

pub fn miss_of(array: usize) -> Misses {
    1 << (array as u32 % Misses::BITS)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Value),
    Array(usize),
    /// What is stored in a statement's own local.
    Local(Value),
    /// Whether a `loop` goes on.
    Exit(Inst),
}

struct Spreader<'a> {
    scop: &'a Scop,
    doubts: Doubts,
    known: FxHashMap<Holder, Doubt>,
    has_changed: bool,
}

/// The targets of the `break`s that leave an instruction, each with the doubt about whether it happens.
type Exits = Vec<(Inst, Doubt)>;

impl Scop {
    /// For a thread that runs these statements.
    pub fn doubts(&self, statements: &[usize]) -> Doubts {
        let has_changed = self.is_indirect(statements);
        let mut spreader = Spreader { scop: self, doubts: Doubts::default(), known: FxHashMap::default(), has_changed };
        while std::mem::take(&mut spreader.has_changed) {
            for statement in statements.iter().map(|&statement| &self.statements[statement]) {
                statement.insts.iter().for_each(|&inst| _ = spreader.visit(statement, inst, 0));
            }
        }
        spreader.doubts
    }
}

impl Spreader<'_> {
    fn get(&self, holder: Holder) -> Doubt {
        self.known.get(&holder).copied().unwrap_or(0)
    }

    fn of(&self, values: &[Value]) -> Doubt {
        values.iter().fold(0, |all, &value| all | self.get(Holder::Value(value)))
    }

    fn add(&mut self, holder: Holder, doubt: Doubt) {
        if doubt & !self.get(holder) != 0 {
            *self.known.entry(holder).or_default() |= doubt;
            self.has_changed = true;
        }
    }

    fn add_to_all(&mut self, values: &[Value], doubt: Doubt) {
        values.iter().for_each(|&value| self.add(Holder::Value(value), doubt));
    }

    fn pass(&mut self, from: &[Value], to: &[Value], more: Doubt) {
        from.iter().zip(to).for_each(|(&from, &to)| self.add(Holder::Value(to), self.of(&[from]) | more));
    }

    fn hazard(&mut self, inst: Inst, doubt: Doubt) {
        *self.doubts.hazards.entry(inst).or_default() |= doubt;
    }

    /// `control` is the doubt about whether `inst` runs.
    fn visit(&mut self, statement: &Statement, inst: Inst, control: Doubt) -> Exits {
        let (scop, function) = (self.scop, &self.scop.function);
        let data = &function[inst];
        match data.op {
            _ if let Some(access) = statement.accesses.iter().find(|access| access.inst == inst) => {
                self.access(access, control)
            }
            _ if let Some(path) = Path::of(function, inst) => {
                let local = Holder::Local(path.root);
                // A read may come after a store that was left out.
                let doubt = self.of(&data.args[..1]) | control | if path.is_write { 0 } else { self.get(local) };
                self.hazard(inst, doubt);
                self.add(local, if path.is_write { doubt | self.of(&data.args) } else { 0 });
                self.add_to_all(&data.results, doubt);
            }
            Op::Break(target) => {
                self.pass(&data.args, &function[target].results, control);
                return vec![(target, control)];
            }
            Op::If | Op::Scope => {
                let control = control | self.of(&data.args);
                let exits = data.blocks.iter().flat_map(|&block| self.block(statement, block, control, &data.results));
                return exits.filter(|&(target, _)| target != inst).collect();
            }
            Op::For { .. } => {
                let params = function.block_params(data.blocks[0]);
                let trips = if scop.affine_range(inst).is_some() { 0 } else { control | self.of(&data.args[..2]) };
                self.hazard(inst, trips);
                self.pass(&data.args[2..], &params[1..], 0);
                self.add_to_all(params, trips);
                self.block(statement, data.blocks[0], control | trips, &params[1..]);
                self.pass(params, &data.results, 0);
            }
            Op::Loop => {
                let (params, control) = (function.block_params(data.blocks[0]), control | self.get(Holder::Exit(inst)));
                self.hazard(inst, control);
                self.pass(&data.args, params, 0);
                self.add_to_all(&data.results, control);
                let mut exits = self.block(statement, data.blocks[0], control, params);
                self.add(Holder::Exit(inst), exits.iter().fold(0, |all, (_, doubt)| all | doubt));
                exits.retain(|&(target, _)| target != inst);
                return exits;
            }
            _ => {
                let mut doubt = self.of(&data.args);
                if Effects::own(function, inst).traps {
                    doubt |= control;
                    self.hazard(inst, doubt);
                }
                self.add_to_all(&data.results, doubt);
            }
        }
        Vec::new()
    }

    /// What the block yields goes to `receivers`.
    fn block(&mut self, statement: &Statement, block: Block, mut control: Doubt, receivers: &[Value]) -> Exits {
        let (scop, mut exits) = (self.scop, Exits::new());
        for &inst in scop.function.insts(block).iter().filter(|inst| scop.needed.contains(inst)) {
            if scop.function[inst].op == Op::Yield {
                self.pass(&scop.function[inst].args, receivers, control);
            }
            exits.extend(self.visit(statement, inst, control));
            control = exits.iter().fold(control, |all, (_, doubt)| all | doubt);
        }
        exits
    }

    fn access(&mut self, access: &Access, control: Doubt) {
        let (data, array) = (&self.scop.function[access.inst], Holder::Array(access.array));
        let mut doubt = control | self.of(&self.scop.data_of(access).collect::<Vec<_>>());
        if access.is_indirect() {
            self.hazard(access.inst, doubt);
            doubt |= Doubt::from(miss_of(access.array));
        }
        if access.is_write {
            doubt |= self.of(&data.args[1..]);
            self.add(array, doubt | doubt << Misses::BITS);
        }
        self.add_to_all(&data.results, doubt | self.get(array));
    }
}
