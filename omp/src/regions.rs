//! What the lowering, the passes and the link with the runtime all ask about parallel regions, or do with them.

use polygpu_ir::{Block, Builder, Cast, Compare, Function, Inst, Omp, Op, Type, Value};

use crate::device_runtime::names::{COPYPRIVATE, callee};

/// The room for one value that a thread hands to others through shared memory.
pub const SLOT_BYTES: u32 = 8;

/// The innermost parallel region around `inst`.
pub fn enclosing_region(f: &Function, inst: Inst) -> Option<Inst> {
    f.ancestors(f.parent(inst)).find(|&outer| f[outer].op.is_parallel_region())
}

pub fn is_in_region(f: &Function, inst: Inst) -> bool {
    enclosing_region(f, inst).is_some()
}

/// Whether `inst` waits for the team, apart from what it holds or calls.
pub fn waits_itself(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Omp(Omp::Barrier | Omp::Reduce(_))) || callee(f, inst) == Some(COPYPRIVATE)
}

/// Moves the instructions of a construct's block, but for its `yield`, to the builder's place.
pub fn move_block(b: &mut Builder, block: Block) {
    let (work, _) = b.function.take_work(block);
    work.into_iter().for_each(|inst| b.function.append(b.block, inst));
}

/// Memory holds no `bool`, so that goes as an `i32`.
pub fn store_in_slot(b: &mut Builder, slot: Value, value: Value) {
    let stored = if b.ty(value) == Type::Bool { b.cast(Cast::ZExt, value, Type::I32) } else { value };
    b.store(slot, stored);
}

pub fn load_from_slot(b: &mut Builder, slot: Value, ty: Type) -> Value {
    let loaded = b.load(if ty == Type::Bool { Type::I32 } else { ty }, slot);
    if ty == Type::Bool { b.compare_int(Compare::Ne, loaded, 0) } else { loaded }
}
