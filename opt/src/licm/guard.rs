//! When an instruction of a loop runs, in terms that can be tested before the loop.

use polygpu_ir::{Binary, Function, Inst, Op, Value};
use rustc_hash::FxHashMap;

use crate::rewriter::Rewriter;

/// An invariant condition, and the value that it must have.
pub(super) type Condition = (Value, bool);

#[derive(Clone)]
pub(super) struct Reach {
    /// The instruction runs only if all of these hold.
    pub conditions: Vec<Condition>,
    /// Whether it then does run, in the first iteration.
    pub is_certain: bool,
}

impl Reach {
    /// Whether this is reached whenever `other` is.
    pub fn covers(&self, other: &Reach) -> bool {
        self.is_certain && self.conditions.iter().all(|condition| other.conditions.contains(condition))
    }
}

/// Emits the conditions of one loop, each once.
pub(super) struct Guards {
    looping: Inst,
    emitted: FxHashMap<Vec<Condition>, Value>,
}

impl Guards {
    pub fn new(looping: Inst) -> Guards {
        Guards { looping, emitted: FxHashMap::default() }
    }

    /// Whether the loop is entered and the conditions hold.
    pub fn condition(&mut self, r: &mut Rewriter, conditions: &[Condition]) -> Value {
        if let Some(&value) = self.emitted.get(conditions) {
            return value;
        }
        let value = match (conditions.split_last(), &r.f[self.looping].op) {
            (Some((&(condition, truth), outer)), _) => {
                let outer = self.condition(r, outer);
                let condition = if truth { condition } else { r.not(condition) };
                r.binary(Binary::And, outer, condition)
            }
            (None, &Op::For { compare, .. }) => {
                r.compare(compare, r.f[self.looping].args[0], r.f[self.looping].args[1])
            }
            (None, _) => r.bool(true),
        };
        self.emitted.insert(conditions.to_vec(), value);
        value
    }
}

/// Emits what `emit` does so that it runs only if `condition` holds. Its value, if it has one, is otherwise zero.
pub(super) fn guarded(
    r: &mut Rewriter,
    condition: Value,
    emit: impl FnOnce(&mut Rewriter) -> Option<Value>,
) -> Option<Value> {
    if r.f.constant(condition) == Some(1) {
        return emit(r);
    }
    r.builder().if_then(condition, |_| {});
    let guard = *r.f.insts(r.block).last().expect("an `if` has just been emitted");
    let value = r.prepend(r.f[guard].blocks[0], emit)?;
    let ty = r.f.ty(value);
    for (branch, value) in [value, r.constant(ty, 0)].into_iter().enumerate() {
        let end = r.f.end(r.f[guard].blocks[branch]);
        r.f[end].args.push(value);
    }
    Some(r.f.add_result(guard, ty))
}

pub(super) fn has_invariant_operands(f: &Function, inst: Inst, looping: Inst) -> bool {
    f[inst].args.iter().all(|&arg| !f.is_defined_inside(arg, looping))
}
