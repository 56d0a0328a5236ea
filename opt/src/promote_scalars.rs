//! Turns local memory into SSA values.

use std::collections::{BTreeMap, BTreeSet};

use polygpu_ir::{Block, Cast, Function, Inst, Op, Remarks, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::alias::{Access, AliasInfo, base_pointer};
use crate::rewriter::Rewriter;
use crate::shape::{definition, yield_of};

/// Replaces each alloca that is only loaded and stored at constant offsets by one value for each offset. What is read
/// before it is written is zero.
pub fn promote_scalars(f: &mut Function, _: &mut Remarks) -> bool {
    // Promoting a pointer variable frees the alloca that it pointed to.
    let mut changed = false;
    while promote_chosen(f, |_| true) {
        changed = true;
    }
    changed
}

/// Promotes those of the chosen allocas that allow it.
pub(crate) fn promote_chosen(f: &mut Function, is_chosen: impl Fn(Value) -> bool) -> bool {
    let mut promoter = Promoter::default();
    for (alloca, accesses) in private_allocas(f) {
        if is_chosen(alloca) && splits_into_scalars(f, alloca, &accesses) {
            promoter.add_alloca(f, alloca, &accesses);
        }
    }
    if promoter.allocas.is_empty() {
        return false;
    }
    let mut r = Rewriter::new(f);
    let body = r.f.body();
    promoter.visit_block(&mut r, body);
    r.finish();
    true
}

/// The allocas that one thread alone reaches, and only by these loads and stores.
fn private_allocas(f: &Function) -> BTreeMap<Value, Vec<(Inst, Access)>> {
    let aliases = AliasInfo::new(f);
    let mut found: BTreeMap<Value, Vec<_>> = BTreeMap::new();
    for inst in f.walk(f.body()) {
        match (&f[inst].op, &f[inst].results[..]) {
            (Op::Alloca { .. }, &[alloca])
                if f.ty(alloca) != Type::Ptr(Space::Shared) && aliases.is_private(f, alloca) =>
            {
                found.insert(alloca, Vec::new());
            }
            (Op::Load | Op::Store, _) if let Some(accesses) = found.get_mut(&base_pointer(f, f[inst].args[0])) => {
                accesses.extend(Access::of(f, inst).map(|access| (inst, access)));
            }
            _ => {}
        }
    }
    found
}

/// Whether the accesses have constant offsets inside the alloca, and any two are the same bytes or share none.
fn splits_into_scalars(f: &Function, alloca: Value, accesses: &[(Inst, Access)]) -> bool {
    let Some((&Op::Alloca { bytes, .. }, _)) = definition(f, alloca) else { return false };
    let pieces: BTreeSet<_> = accesses.iter().map(|(_, access)| (access.address.offset, access.ty.bytes())).collect();
    let end =
        pieces.into_iter().try_fold(0, |end, (start, size)| start.checked_add(size.into()).filter(|_| start >= end));
    end.is_some_and(|end| end <= bytes.into()) && accesses.iter().all(|(_, access)| access.address.terms.is_empty())
}

/// One scalar of an alloca.
struct Slot {
    alloca: Value,
    ty: Type,
    /// Its value at the place that the sweep has reached; none before the first store.
    current: Option<Value>,
}

#[derive(Default)]
struct Promoter {
    slots: Vec<Slot>,
    allocas: FxHashSet<Value>,
    slot_of_access: FxHashMap<Inst, usize>,
    /// For a control operation, the slots that are declared outside it and stored inside it.
    stored_in: FxHashMap<Inst, BTreeSet<usize>>,
}

impl Promoter {
    fn add_alloca(&mut self, f: &Function, alloca: Value, accesses: &[(Inst, Access)]) {
        self.allocas.insert(alloca);
        let home = f.owner(f.def_block(alloca));
        let mut slot_at = FxHashMap::default();
        for (inst, access) in accesses {
            let slot = *slot_at.entry(access.address.offset).or_insert_with(|| {
                self.slots.push(Slot { alloca, ty: access.ty, current: None });
                self.slots.len() - 1
            });
            self.slot_of_access.insert(*inst, slot);
            if f[*inst].op == Op::Store {
                for holder in f.ancestors(f.parent(*inst)).take_while(|&holder| Some(holder) != home) {
                    self.stored_in.entry(holder).or_default().insert(slot);
                }
            }
        }
    }

    fn visit_block(&mut self, r: &mut Rewriter, block: Block) {
        r.sweep(block, |r, inst| match (&r.f[inst].op, self.slot_of_access.get(&inst)) {
            (Op::Load, Some(&slot)) => {
                let value = self.read(r, slot);
                let value = reinterpret(r, value, r.f.ty(r.f[inst].results[0]));
                r.replace_results(inst, &[value]);
            }
            (_, Some(&slot)) => {
                let value = reinterpret(r, r.f[inst].args[1], self.slots[slot].ty);
                self.write(r, slot, value);
            }
            (Op::Alloca { .. } | Op::Index | Op::Field(_), _)
                if self.allocas.contains(&base_pointer(r.f, r.f[inst].results[0])) => {}
            (&Op::Break(target), _) => {
                self.pass_values(r, target, inst);
                r.keep(inst);
            }
            _ => {
                self.visit_control(r, inst);
                r.keep(inst);
            }
        });
    }

    /// Threads the slots that `inst` stores through its operands, block parameters, yields and results.
    fn visit_control(&mut self, r: &mut Rewriter, inst: Inst) {
        let slots: Vec<usize> = self.stored_in.get(&inst).into_iter().flatten().copied().collect();
        let before: Vec<Option<Value>> = slots.iter().map(|&slot| self.slots[slot].current).collect();
        let carries = r.f[inst].op.is_loop();
        if carries {
            self.pass_values(r, inst, inst);
        }
        for block in r.f[inst].blocks.clone() {
            for (&slot, &value) in slots.iter().zip(&before) {
                self.slots[slot].current = value;
                if carries {
                    let param = r.f.add_param(block, self.slots[slot].ty);
                    self.write(r, slot, param);
                }
            }
            self.visit_block(r, block);
            if let Some(end) = yield_of(r.f, block) {
                self.pass_values(r, inst, end);
            }
        }
        for slot in slots {
            let result = r.f.add_result(inst, self.slots[slot].ty);
            self.write(r, slot, result);
        }
    }

    /// Gives `user` the values of the slots that `control` stores, as further operands.
    fn pass_values(&self, r: &mut Rewriter, control: Inst, user: Inst) {
        for &slot in self.stored_in.get(&control).into_iter().flatten() {
            let value = self.read(r, slot);
            r.f[user].args.push(value);
        }
    }

    fn read(&self, r: &mut Rewriter, slot: usize) -> Value {
        self.slots[slot].current.unwrap_or_else(|| r.constant(self.slots[slot].ty, 0))
    }

    fn write(&mut self, r: &mut Rewriter, slot: usize, value: Value) {
        r.inherit_name(self.slots[slot].alloca, value);
        self.slots[slot].current = Some(value);
    }
}

/// The same bits as another type of the same size, as when a union is read.
fn reinterpret(r: &mut Rewriter, value: Value, ty: Type) -> Value {
    let from = r.f.ty(value);
    let value = if from == ty || from.is_int() || ty.is_int() { value } else { r.cast(Cast::Bits, value, Type::I64) };
    r.cast(Cast::Bits, value, ty)
}
