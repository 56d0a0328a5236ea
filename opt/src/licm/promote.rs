//! Keeps in a register what a `for` stores to one address, and stores it once afterwards.
//!
//! The accesses are pointed at a new alloca, which scalar promotion then turns into a carried value.

use polygpu_ir::{Inst, Op, RemarkKind, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::guard::{Guards, Reach, guarded};
use super::{Context, WRITE_LIMIT};
use crate::alias::Access;
use crate::motion::Ordered;
use crate::rewriter::Rewriter;

/// A store that is to follow the loop.
pub(super) struct DelayedStore {
    /// The store of the loop that it stands for.
    original: Inst,
    pointer: Value,
    ty: Type,
    variable: Value,
    trigger: Trigger,
}

enum Trigger {
    /// A condition that is known before the loop.
    Condition(Value),
    /// An alloca that holds whether the loop has stored.
    Flag(Value),
}

impl DelayedStore {
    pub fn emit(self, r: &mut Rewriter) {
        r.loc = r.f[self.original].loc;
        let condition = match self.trigger {
            Trigger::Condition(condition) => condition,
            Trigger::Flag(flag) => r.builder().load(Type::Bool, flag),
        };
        guarded(r, condition, |r| {
            let mut builder = r.builder();
            let value = builder.load(self.ty, self.variable);
            builder.store(self.pointer, value);
            None
        });
    }
}

/// Emits what goes before the loop, and gives what goes after it.
pub(super) fn promote(
    r: &mut Rewriter,
    context: &mut Context,
    guards: &mut Guards,
    looping: Inst,
    reaches: &FxHashMap<Inst, Reach>,
) -> Vec<DelayedStore> {
    let Some(motion) = context.motion else { return Vec::new() };
    let all = Ordered::all(r.f, looping, |own| own.reads || own.writes);
    let mut groups: Vec<Vec<&Ordered>> = Vec::new();
    let mut group_of: FxHashMap<&Access, usize> = FxHashMap::default();
    for (one, access) in all.iter().filter_map(|one| Some((one, one.access.as_ref()?))) {
        let group = *group_of.entry(access).or_insert(groups.len());
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push(one);
    }
    let mut delayed = Vec::new();
    for group in groups.iter().filter(|group| group.iter().any(|one| one.effects.writes)).take(WRITE_LIMIT) {
        let pointer = r.f[group[0].inst].args[0];
        let (stores, loads): (Vec<&Ordered>, Vec<&Ordered>) = group.iter().partition(|one| one.effects.writes);
        // The loads can start from a known value only if none runs unless the first access has.
        let first = &reaches[&group[0].inst];
        if r.f.is_defined_inside(pointer, looping) || !loads.iter().all(|load| first.covers(&reaches[&load.inst])) {
            continue;
        }
        let loc = r.f[stores[0].inst].loc;
        if let Some(obstacle) =
            motion.obstacle(r.f, stores[0], all.iter().filter(|other| other.access != group[0].access))
        {
            let message =
                format!("this store stays in the loop: line {} may use the same memory", r.f[obstacle].loc.line);
            context.remark(RemarkKind::Missed, loc, &message);
            continue;
        }
        context.remark(RemarkKind::Done, loc, "kept this value in a register, and stored it once after the loop");
        let members: Vec<(Inst, &Reach)> = group.iter().map(|one| (one.inst, &reaches[&one.inst])).collect();
        delayed.push(redirect(r, context, guards, looping, &members));
    }
    delayed
}

/// Points the accesses of one address at a new variable.
fn redirect(
    r: &mut Rewriter,
    context: &mut Context,
    guards: &mut Guards,
    looping: Inst,
    members: &[(Inst, &Reach)],
) -> DelayedStore {
    let stores: Vec<(Inst, &Reach)> = members.iter().copied().filter(|&(inst, _)| r.f[inst].op == Op::Store).collect();
    let ((first, first_reach), original) = (members[0], stores[0].0);
    let (pointer, stored) = (r.f[first].args[0], r.f[original].args[1]);
    let ty = r.f.ty(stored);
    r.loc = r.f[first].loc;
    let loaded = (first != original).then(|| guards.condition(r, &first_reach.conditions));
    let loaded = loaded.and_then(|condition| guarded(r, condition, |r| Some(r.builder().load(ty, pointer))));
    // Without a load any value will do. With the stored one, a constant store carries nothing.
    let unused = if r.f.is_defined_inside(stored, looping) { r.constant(ty, 0) } else { stored };
    let variable = new_variable(r, context, loaded.unwrap_or(unused));
    members.iter().for_each(|&(inst, _)| r.f[inst].args[0] = variable);

    let trigger = match stores.iter().find(|(_, reach)| stores.iter().all(|(_, other)| reach.covers(other))) {
        Some((_, reach)) => Trigger::Condition(guards.condition(r, &reach.conditions)),
        None => {
            let [no, yes] = [false, true].map(|truth| r.bool(truth));
            let flag = new_variable(r, context, no);
            for &(store, _) in &stores {
                let mark = r.f.create(Op::Store, &[flag, yes], &[], r.f[store].loc);
                r.f.insert_before(store, mark);
            }
            Trigger::Flag(flag)
        }
    };
    DelayedStore { original, pointer, ty, variable, trigger }
}

fn new_variable(r: &mut Rewriter, context: &mut Context, initial: Value) -> Value {
    let variable = r.builder().variable(Space::Local, initial);
    context.variables.insert(variable);
    variable
}
