//! Recovers what the offload arrays hold at each runtime call.
//!
//! One walk in program order tracks the stores, so the order in which uses were created does not matter.

use polygpu_ir::{Block, Function, Inst, Op, Remarks, Value};
use polygpu_opt::alias::base_pointer;
use rustc_hash::{FxHashMap, FxHashSet};

use super::data_call;

const PASS: &str = "offload-arrays";
const SLOT_BYTES: i64 = 8;

/// One list item of a construct.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub base: Value,
    pub pointer: Value,
    pub size: Value,
    /// The flags of [`polygpu_abi::openmp::map`].
    pub flags: i64,
}

/// All that a call finds in its arrays.
#[derive(Clone, Debug)]
pub struct OffloadArrays {
    pub call: Inst,
    pub items: Vec<Item>,
    /// The stores that have put it there.
    pub stores: Vec<Inst>,
}

/// The contents of the arrays, in program order, for each call where all are known.
pub fn recover_offload_arrays(f: &Function, remarks: &mut Remarks) -> Vec<OffloadArrays> {
    let mut recovery = Recovery { f, escaped: escaped(f), contents: FxHashMap::default(), found: Vec::new(), remarks };
    recovery.block(f.body());
    recovery.found
}

/// The objects that are used for more than stores and data calls.
fn escaped(f: &Function) -> FxHashSet<Value> {
    let users = f.walk(f.body()).into_iter().filter(|&inst| data_call(f, inst).is_none());
    let operands = users.flat_map(|inst| {
        let addresses = usize::from(matches!(f[inst].op, Op::Store | Op::Index | Op::Field(_)));
        f[inst].args[addresses..].iter().copied()
    });
    operands.map(|operand| base_pointer(f, operand)).collect()
}

/// How far `pointer` is from its base, if that is constant.
fn offset(f: &Function, pointer: Value) -> Option<i64> {
    let Some(data) = f.def_inst(pointer).map(|inst| &f[inst]) else { return Some(0) };
    let step = match data.op {
        Op::Field(step) => step,
        Op::Index => f.constant(data.args[1])?.checked_mul(f.constant(data.args[2])?)?,
        _ => return Some(0),
    };
    offset(f, data.args[0])?.checked_add(step)
}

struct Recovery<'a> {
    f: &'a Function,
    escaped: FxHashSet<Value>,
    /// For each array, the store that has last filled each offset.
    contents: FxHashMap<Value, FxHashMap<i64, Inst>>,
    found: Vec<OffloadArrays>,
    remarks: &'a mut Remarks,
}

impl Recovery<'_> {
    fn block(&mut self, block: Block) {
        let f = self.f;
        for &inst in f.insts(block) {
            if f[inst].op == Op::Store {
                self.store(inst);
            } else if data_call(f, inst).is_some() {
                self.call(inst);
            }
            // A nested block may run any number of times, or only in part.
            for &nested in &f[inst].blocks {
                self.forget_stores_in(inst);
                self.block(nested);
                self.forget_stores_in(inst);
            }
        }
    }

    fn forget_stores_in(&mut self, inst: Inst) {
        let f = self.f;
        for store in f.walk_inst(inst).into_iter().filter(|&inner| f[inner].op == Op::Store) {
            self.contents.remove(&base_pointer(f, f[store].args[0]));
        }
    }

    fn store(&mut self, store: Inst) {
        let (f, address) = (self.f, self.f[store].args[0]);
        let slots = self.contents.entry(base_pointer(f, address)).or_default();
        match offset(f, address) {
            Some(offset) if offset % SLOT_BYTES == 0 && i64::from(f.ty(f[store].args[1]).bytes()) == SLOT_BYTES => {
                slots.insert(offset, store);
            }
            _ => slots.clear(),
        }
    }

    fn call(&mut self, call: Inst) {
        let loc = self.f[call].loc;
        match self.arrays(call) {
            Ok(arrays) => {
                let items = if arrays.items.len() == 1 { "item" } else { "items" };
                self.remarks.done(
                    PASS,
                    loc,
                    format!("recovered the addresses and sizes of {} {items}", arrays.items.len()),
                );
                self.found.push(arrays);
            }
            Err(reason) => {
                let remedy = "fill each entry of a local array once, before the call";
                self.remarks.missed(PASS, loc, format!("what this construct maps is unknown: {reason}; {remedy}"));
            }
        }
    }

    fn arrays(&self, call: Inst) -> Result<OffloadArrays, String> {
        let (f, args) = (self.f, &self.f[call].args);
        let count = f.constant(args[1]).ok_or("the number of items is not constant")?;
        let mut arrays = OffloadArrays { call, items: Vec::new(), stores: Vec::new() };
        for index in 0..count {
            let mut entry = |position: usize, name: &str| {
                let store =
                    self.last_store(args[position], index).map_err(|what| format!("`{name}[{index}]` {what}"))?;
                arrays.stores.push(store);
                Ok::<_, String>(f[store].args[1])
            };
            let (base, pointer, size) = (entry(2, "bases")?, entry(3, "pointers")?, entry(4, "sizes")?);
            let flags = f.constant(entry(5, "types")?).ok_or_else(|| format!("`types[{index}]` is not constant"))?;
            arrays.items.push(Item { base, pointer, size, flags });
        }
        Ok(arrays)
    }

    fn last_store(&self, array: Value, index: i64) -> Result<Inst, &'static str> {
        let (f, object) = (self.f, base_pointer(self.f, array));
        let is_local = f.def_inst(object).is_some_and(|inst| matches!(f[inst].op, Op::Alloca { .. }));
        if !is_local || self.escaped.contains(&object) {
            return Err("is used elsewhere too");
        }
        let slot = offset(f, array).and_then(|start| start.checked_add(index * SLOT_BYTES));
        slot.and_then(|slot| self.contents.get(&object)?.get(&slot).copied()).ok_or("has no one store that fills it")
    }
}
