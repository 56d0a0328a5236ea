//! Moves invariant operations in front of a loop.

use polygpu_ir::{Block, Function, Inst, Op, RemarkKind, ValueMap};
use rustc_hash::FxHashMap;

use super::guard::{Guards, Reach, guarded, has_invariant_operands};
use super::{Context, WRITE_LIMIT};
use crate::fold::conditions::is_entered;
use crate::motion::{Effects, Ordered, effects, is_cheap_to_speculate, is_speculatable};
use crate::rewriter::Rewriter;
use crate::shape::values_used;

/// Hoists what may leave `looping` to the rewriter's place. Gives the reach of each load and store that stays.
pub(super) fn hoist(
    r: &mut Rewriter,
    context: &mut Context,
    guards: &mut Guards,
    looping: Inst,
) -> FxHashMap<Inst, Reach> {
    let writes = context.motion.map(|_| Ordered::all(r.f, looping, |own| own.writes));
    let writes = writes.filter(|writes| writes.len() <= WRITE_LIMIT);
    let mut hoister = Hoister { context, guards, looping, writes, reaches: FxHashMap::default(), has_hoisted: false };
    hoister.visit_block(r, r.f[looping].blocks[0], Reach { conditions: Vec::new(), is_certain: true });
    if hoister.has_hoisted {
        r.changed = true;
        hoister.context.remark(RemarkKind::Done, r.f[looping].loc, "moved invariant operations out of the loop");
    }
    hoister.reaches
}

struct Hoister<'h, 'c> {
    context: &'h mut Context<'c>,
    guards: &'h mut Guards,
    looping: Inst,
    /// All that writes memory in the loop; none if no load that reads changing memory is to move.
    writes: Option<Vec<Ordered>>,
    reaches: FxHashMap<Inst, Reach>,
    has_hoisted: bool,
}

impl Hoister<'_, '_> {
    fn visit_block(&mut self, r: &mut Rewriter, block: Block, mut reach: Reach) {
        for inst in r.f.take_insts(block) {
            r.resolve_operands(inst);
            let may_move = r.f[inst].blocks.is_empty() || self.is_invariant_choice(r, inst, &reach);
            if may_move && self.try_to_hoist(r, inst, &reach) {
                self.has_hoisted |= !matches!(r.f[inst].op, Op::Const(_));
                continue;
            }
            r.f.append(block, inst);
            if matches!(r.f[inst].op, Op::Load | Op::Store) {
                self.reaches.insert(inst, reach.clone());
            }
            for (inner, truth) in r.f[inst].blocks.clone().into_iter().zip([true, false]) {
                let mut inner_reach = reach.clone();
                match r.f[inst].op {
                    Op::If if has_invariant_operands(r.f, inst, self.looping) => {
                        inner_reach.conditions.push((r.f[inst].args[0], truth));
                    }
                    ref op if op.is_loop() => inner_reach.is_certain &= is_entered(r.f, inst) == Some(true),
                    Op::If | Op::Omp(_) => inner_reach.is_certain = false,
                    _ => {}
                }
                self.visit_block(r, inner, inner_reach);
            }
            reach.is_certain = reach.is_certain && effects(r.f, inst).always_continues();
        }
    }

    fn runs_anyway(&self, f: &Function, reach: &Reach) -> bool {
        reach.is_certain && reach.conditions.is_empty() && is_entered(f, self.looping) == Some(true)
    }

    /// Whether `inst` is an `if` that can move as a whole, as that of the bound `list ? list->length : 0` can.
    fn is_invariant_choice(&self, r: &Rewriter, inst: Inst, reach: &Reach) -> bool {
        let is_fixed = |value| !r.f.is_defined_inside(value, self.looping) || r.f.is_defined_inside(value, inst);
        r.f[inst].op == Op::If
            && self.runs_anyway(r.f, reach)
            && has_invariant_operands(r.f, inst, self.looping)
            && effects(r.f, inst).is_pure()
            && values_used(r.f, &[inst]).into_iter().all(|value| is_fixed(r.resolve(value)))
    }

    fn try_to_hoist(&mut self, r: &mut Rewriter, inst: Inst, reach: &Reach) -> bool {
        if r.f[inst].results.len() != 1 || !has_invariant_operands(r.f, inst, self.looping) {
            return false;
        }
        let own = Effects::own(r.f, inst);
        let is_unconditional = r.f.parent(inst) == r.f[self.looping].blocks[0];
        if is_cheap_to_speculate(r.f, inst)
            || (is_speculatable(r.f, inst) && is_unconditional)
            || (own.is_pure() && self.runs_anyway(r.f, reach))
        {
            r.keep(inst);
            return true;
        }
        let may_be_guarded = self.context.motion.is_some() && Effects { reads: false, errno: false, ..own }.is_pure();
        if !may_be_guarded || !reach.is_certain || (own.reads && !self.reads_the_same(r, inst)) {
            return false;
        }
        let (condition, result) = (self.guards.condition(r, &reach.conditions), r.f[inst].results[0]);
        let hoisted = guarded(r, condition, |r| {
            let mut values = ValueMap::default();
            r.emit_again(inst, &mut values);
            values.get(&result).copied()
        });
        r.replace_results(inst, hoisted.as_slice());
        true
    }

    /// Whether a load gives one value all through the loop.
    fn reads_the_same(&mut self, r: &Rewriter, load: Inst) -> bool {
        let (Some(motion), Some(writes)) = (self.context.motion, &self.writes) else { return false };
        let load = Ordered::new(r.f, load);
        let Some(obstacle) = motion.obstacle(r.f, &load, writes) else { return true };
        // A load of just what the loop stores is for promotion to deal with.
        if Ordered::new(r.f, obstacle).access != load.access {
            let message =
                format!("this load stays in the loop: line {} may change what it reads", r.f[obstacle].loc.line);
            self.context.remark(RemarkKind::Missed, r.f[load.inst].loc, &message);
        }
        false
    }
}
