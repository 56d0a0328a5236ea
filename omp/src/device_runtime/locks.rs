//! Mutual exclusion that also works where the lanes of a warp run in lockstep.

use polygpu_ir::{Atomic, Builder, Compare, Op, Type, Value};

/// Runs `body` while holding the `i32` at `lock`. The winner does its work and lets go inside the loop, so it never
/// waits for lanes that wait for it.
pub(crate) fn with_lock(
    b: &mut Builder,
    lock: Value,
    results: &[Type],
    body: impl FnOnce(&mut Builder) -> Vec<Value>,
) -> Vec<Value> {
    b.loop_(&[], results, |b, exit, _| {
        let [free, taken] = [0, 1].map(|state| b.int(Type::I32, state));
        let state = b.atomic(Atomic::CompareSwap, Type::I32, &[lock, free, taken]);
        let has_won = b.compare(Compare::Eq, state, free);
        let holding = |b: &mut Builder| {
            b.inst(Op::Fence, &[], &[]);
            let values = body(b);
            b.inst(Op::Fence, &[], &[]);
            b.atomic(Atomic::Store, Type::I32, &[lock, free]);
            values
        };
        let values = b.if_else(has_won, holding, |b| results.iter().map(|&ty| b.int(ty, 0)).collect());
        b.if_then(has_won, |b| b.break_(exit, &values));
        Vec::new()
    })
}
