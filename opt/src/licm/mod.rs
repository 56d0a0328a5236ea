//! Loop-invariant code motion: hoists, sinks, and promotes stores.

mod guard;
mod hoist;
mod promote;
mod sink;

use polygpu_ir::{Function, Loc, Op, Remark, RemarkKind, Remarks, Value};
use rustc_hash::FxHashSet;

use crate::alias::AliasInfo;
use crate::motion::Motion;
use crate::promote_scalars::promote_chosen;
use crate::rewriter::Rewriter;
use guard::Guards;

/// The most stores of one loop that accesses are compared with, which keeps the pass linear.
const WRITE_LIMIT: usize = 512;

/// How much [`licm`] does. In neither mode does a load, store or trap happen where the source would have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LicmMode {
    /// For detection, which wants invariant bounds and memory accesses as they were written. Hoists speculatable
    /// operations, and the invariant loads and divisions that run whenever the loop is reached. Adds no guards.
    Source,
    /// For kernels. Also hoists loads, divisions and math under the condition under which they ran, keeps what a
    /// `for` stores to one address in a carried value, and sinks. No access to memory that may change crosses a
    /// barrier or a convergent call.
    Full,
}

/// Moves work out of loops, innermost first.
pub fn licm(f: &mut Function, mode: LicmMode, remarks: &mut Remarks) -> bool {
    let aliases = (mode == LicmMode::Full).then(|| AliasInfo::new(f));
    let motion = aliases.as_ref().map(|aliases| Motion { aliases: Some(aliases), dependences: None });
    let mut context = Context { motion, remarks, variables: FxHashSet::default() };
    let mut changed = Rewriter::run_inside_out(f, |r, inst| {
        if !r.f[inst].op.is_loop() {
            return r.keep(inst);
        }
        r.resolve_inside(inst);
        let mut guards = Guards::new(inst);
        let reaches = hoist::hoist(r, &mut context, &mut guards, inst);
        if mode == LicmMode::Source || r.f[inst].op == Op::Loop {
            return r.keep(inst);
        }
        let delayed = promote::promote(r, &mut context, &mut guards, inst, &reaches);
        r.keep(inst);
        delayed.into_iter().for_each(|store| store.emit(r));
        r.loc = r.f[inst].loc;
        sink::sink_past_loop(r, &mut context, &mut guards, inst);
    });
    if mode == LicmMode::Full {
        changed |= promote_chosen(f, |alloca| context.variables.contains(&alloca));
        changed |= sink::sink_into_branches(f);
    }
    changed
}

struct Context<'c> {
    /// None in source mode.
    motion: Option<Motion<'c>>,
    remarks: &'c mut Remarks,
    /// The allocas that stand for promoted memory until the end of the pass.
    variables: FxHashSet<Value>,
}

impl Context<'_> {
    /// Unrolled code and repeated runs of the pass would say the same many times.
    fn remark(&mut self, kind: RemarkKind, loc: Loc, message: &str) {
        let remark = Remark { kind, pass: "licm", loc, message: message.to_owned() };
        if !self.remarks.0.contains(&remark) {
            self.remarks.0.push(remark);
        }
    }
}
