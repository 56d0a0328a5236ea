//! Dead code: only what an effect needs is kept, so values that merely feed each other around a loop go too.

use cranelift_entity::EntitySet;
use polygpu_ir::{Block, Def, Flags, Function, Inst, Op, Remarks, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::alias::{AliasInfo, base_pointer};
use crate::motion::Effects;
use crate::shape::{carried_values, result_yields, retain_carried, retain_operands, retain_results, yield_of};

/// Removes unused operations, results and carried values, and allocas that are only stored to.
pub fn dce(f: &mut Function, _: &mut Remarks) -> bool {
    let live = Liveness::new(f);
    live.sweep(f, f.body())
}

#[derive(Default)]
struct Liveness {
    insts: EntitySet<Inst>,
    values: EntitySet<Value>,
    pending_insts: Vec<Inst>,
    pending_values: Vec<Value>,
    breaks: FxHashMap<Inst, Vec<Inst>>,
}

impl Liveness {
    fn new(f: &Function) -> Liveness {
        let (all, aliases, mut live) = (f.walk(f.body()), AliasInfo::new(f), Liveness::default());
        let base = |inst: Inst| base_pointer(f, f[inst].args[0]);
        let loaded: FxHashSet<Value> =
            all.iter().filter(|&&inst| f[inst].op == Op::Load).map(|&inst| base(inst)).collect();
        for inst in all {
            match f[inst].op {
                Op::Break(target) => live.breaks.entry(target).or_default().push(inst),
                Op::Store if aliases.is_private(f, base(inst)) && !loaded.contains(&base(inst)) => {}
                _ if Effects::own(f, inst).is_removable() && !f[inst].flags.contains(Flags::GUESSED) => {}
                _ => live.pending_insts.push(inst),
            }
        }
        loop {
            if let Some(inst) = live.pending_insts.pop() {
                live.mark_inst(f, inst);
            } else if let Some(value) = live.pending_values.pop() {
                live.mark_value(f, value);
            } else {
                return live;
            }
        }
    }

    fn mark_inst(&mut self, f: &Function, inst: Inst) {
        if !self.insts.insert(inst) {
            return;
        }
        self.pending_insts.extend(f.owner(f.parent(inst)));
        self.pending_insts.extend(self.breaks.get(&inst).into_iter().flatten());
        // The other operands are needed only if the value that they flow into is.
        self.pending_values.extend(match f[inst].op {
            Op::For { .. } => &f[inst].args[..2],
            Op::Loop | Op::Break(_) => &[],
            _ => &f[inst].args[..],
        });
    }

    fn mark_value(&mut self, f: &Function, value: Value) {
        if !self.values.insert(value) {
            return;
        }
        match f.def(value) {
            Def::Result(inst, position) => {
                self.pending_insts.push(inst);
                if let Op::For { .. } = f[inst].op {
                    self.pending_values.push(f.block_params(f[inst].blocks[0])[position]);
                }
                let breaks = self.breaks.get(&inst).into_iter().flatten().copied();
                self.pending_values.extend(breaks.chain(result_yields(f, inst)).map(|end| f[end].args[position]));
            }
            Def::Param(block, position) => {
                let Some(owner) = f.owner(block) else { return };
                let counters = usize::from(f[owner].op != Op::Loop);
                if position >= counters {
                    self.pending_values.push(f[owner].args[position + counters]);
                    self.pending_values.extend(yield_of(f, block).map(|end| f[end].args[position - counters]));
                }
            }
        }
    }

    fn sweep(&self, f: &mut Function, block: Block) -> bool {
        let mut changed = false;
        for inst in f.take_insts(block) {
            if !self.insts.contains(inst) && !f[inst].op.is_terminator() {
                changed = true;
                continue;
            }
            f.append(block, inst);
            for inner in f[inst].blocks.clone() {
                changed |= self.sweep(f, inner);
            }
            changed |= self.drop_dead_values(f, inst);
        }
        changed
    }

    fn drop_dead_values(&self, f: &mut Function, inst: Inst) -> bool {
        let mut changed = false;
        if f[inst].op.is_loop() {
            let keep: Vec<bool> = carried_values(f, inst).iter().map(|one| self.values.contains(one.param)).collect();
            retain_carried(f, inst, &keep);
            changed |= keep.contains(&false);
        }
        if matches!(f[inst].op, Op::If | Op::Scope | Op::Loop) {
            let keep: Vec<bool> = f[inst].results.iter().map(|&result| self.values.contains(result)).collect();
            retain_results(f, inst, &keep);
            self.breaks.get(&inst).into_iter().flatten().for_each(|&exit| retain_operands(f, exit, &keep));
            changed |= keep.contains(&false);
        }
        changed
    }
}
