//! Finds the yielded values that can be computed straight into the register that receives them, which saves a move.

use polygpu_ir::{Block, Function, Inst, Op, Value, ValueMap, mapped};
use rustc_hash::FxHashMap;

/// Instructions are numbered in the order in which they are printed.
#[derive(Default)]
pub struct Uses {
    positions: FxHashMap<Inst, usize>,
    last_uses: FxHashMap<Value, usize>,
    /// For a value that the printer may leave in the register of an earlier one, that one.
    origins: ValueMap,
}

impl Uses {
    pub fn of(function: &Function) -> Uses {
        let mut uses = Uses::default();
        uses.scan(function, function.body());
        uses
    }

    fn origin(&self, value: Value) -> Value {
        mapped(&self.origins, value)
    }

    fn record(&mut self, value: Value) {
        self.last_uses.insert(self.origin(value), self.positions.len());
    }

    fn scan(&mut self, function: &Function, block: Block) {
        for &inst in function.insts(block) {
            let data = &function[inst];
            self.positions.insert(inst, self.positions.len() + 1);
            data.args.iter().for_each(|&arg| self.record(arg));
            data.blocks.iter().for_each(|&inner| self.scan(function, inner));
            match data.op {
                Op::Field(_) | Op::Index | Op::Cast(_) => {
                    self.origins.insert(data.results[0], self.origin(data.args[0]));
                }
                // The bound is read again after each iteration.
                Op::For { .. } => self.record(data.args[1]),
                _ => {}
            }
        }
    }

    pub fn is_used(&self, parameter: Value) -> bool {
        self.last_uses.contains_key(&parameter)
    }

    /// Whether `value`, which `block` yields, can be computed into the register that receives it. In a loop that
    /// register holds the parameter `previous`, which must not be needed after `value` is defined.
    ///
    /// This relies on every operation reading all its operands before it writes a result.
    pub fn may_overwrite(&self, function: &Function, block: Block, value: Value, previous: Option<Value>) -> bool {
        let last_use = previous.and_then(|previous| self.last_uses.get(&previous)).copied().unwrap_or(0);
        function.def_inst(value).is_some_and(|inst| function.parent(inst) == block && last_use <= self.positions[&inst])
    }
}
