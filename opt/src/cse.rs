//! Common subexpressions: an operation that repeats one that has already run gives way to it.

use polygpu_ir::{Block, Flags, Function, Inst, Op, Remarks, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::alias::AliasInfo;
use crate::fold::algebra::is_commutative;
use crate::motion::{Effects, Motion, Ordered};
use crate::rewriter::Rewriter;

/// How many loaded and stored values are remembered, which keeps the pass linear.
const MEMORY_LIMIT: usize = 128;

/// Merges equal pure operations and equal invariant loads.
pub fn cse(f: &mut Function, _: &mut Remarks) -> bool {
    run(f, None)
}

/// Does what [`cse`] does, and also replaces a load by the value last loaded from or stored to its address.
///
/// It is meant for kernels, where `errno` is a flag that nothing clears, so it merges math that sets `errno` too.
pub fn cse_memory(f: &mut Function, _: &mut Remarks) -> bool {
    let aliases = AliasInfo::new(f);
    run(f, Some(Motion { aliases: Some(&aliases), dependences: None }))
}

fn run(f: &mut Function, motion: Option<Motion>) -> bool {
    let mut r = Rewriter::new(f);
    let body = r.f.body();
    Numbering { motion, computed: FxHashMap::default() }.visit_block(&mut r, body, Vec::new());
    r.finish()
}

/// The flags are part of it, so that no operation loses a promise or gains one.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Expression {
    op: Op,
    args: SmallVec<[Value; 3]>,
    ty: Type,
    flags: Flags,
}

impl Expression {
    fn of(f: &Function, inst: Inst) -> Expression {
        let data = &f[inst];
        let mut args = data.args.clone();
        if matches!(data.op, Op::Binary(op) if is_commutative(op)) {
            args.sort_unstable();
        }
        Expression { op: data.op.clone(), args, ty: f.ty(data.results[0]), flags: data.flags }
    }
}

/// Memory that is known to hold `value`, seen as a load that might be moved to here.
#[derive(Clone)]
struct Contents {
    load: Ordered,
    value: Value,
}

struct Numbering<'a> {
    motion: Option<Motion<'a>>,
    /// What the enclosing blocks have computed so far.
    computed: FxHashMap<Expression, Value>,
}

impl Numbering<'_> {
    fn visit_block(&mut self, r: &mut Rewriter, block: Block, mut memory: Vec<Contents>) {
        let mut added = Vec::new();
        r.sweep(block, |r, inst| {
            if let Op::Const(bits) = r.f[inst].op {
                return r.share_constant(inst, bits);
            }
            let earlier = if self.is_expression(r.f, inst) {
                let (expression, result) = (Expression::of(r.f, inst), r.f[inst].results[0]);
                let first = *self.computed.entry(expression.clone()).or_insert(result);
                if first == result {
                    added.push(expression);
                }
                (first != result).then_some(first)
            } else {
                self.visit_effect(r, inst, &mut memory)
            };
            match earlier {
                Some(value) => r.replace_results(inst, &[value]),
                None => r.keep(inst),
            }
        });
        for expression in added {
            self.computed.remove(&expression);
        }
    }

    fn is_expression(&self, f: &Function, inst: Inst) -> bool {
        let own = Effects::own(f, inst);
        let is_pure = Effects { errno: own.errno && self.motion.is_none(), ..own }.is_pure();
        is_pure && f[inst].blocks.is_empty() && f[inst].results.len() == 1
    }

    /// Brings `memory` past `inst`. Gives the known value of a load.
    fn visit_effect(&mut self, r: &mut Rewriter, inst: Inst, memory: &mut Vec<Contents>) -> Option<Value> {
        if r.f[inst].op.is_loop() || matches!(r.f[inst].op, Op::Omp(_)) {
            self.forget_overwritten(r.f, inst, memory);
        }
        for block in r.f[inst].blocks.clone() {
            self.visit_block(r, block, memory.clone());
        }
        self.motion?;
        self.forget_overwritten(r.f, inst, memory);
        let value = match r.f[inst].op {
            Op::Load => r.f[inst].results[0],
            Op::Store => r.f[inst].args[1],
            _ => return None,
        };
        let load = Ordered { effects: Effects { reads: true, ..Effects::default() }, ..Ordered::new(r.f, inst) };
        if r.f[inst].op == Op::Load
            && let Some(known) = memory.iter().find(|known| known.load.access == load.access)
        {
            return Some(known.value);
        }
        if memory.len() == MEMORY_LIMIT {
            memory.remove(0);
        }
        memory.push(Contents { load, value });
        None
    }

    fn forget_overwritten(&self, f: &Function, inst: Inst, memory: &mut Vec<Contents>) {
        let Some(motion) = self.motion.filter(|_| !memory.is_empty()) else { return };
        let writes = Ordered::all(f, inst, |own| own.writes);
        if !writes.is_empty() {
            memory.retain(|known| motion.obstacle(f, &known.load, &writes).is_none());
        }
    }
}
