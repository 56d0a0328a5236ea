//! Locals that another thread may reach move from the stack to `alloc_shared`.
//!
//! This looks at one function, and takes every address that leaves it as shared. The passes know better.

use polygpu_ir::{Block, Function, Inst, Omp, Op, Type, Value};
use polygpu_opt::Rewriter;
use polygpu_opt::alias::base_pointer;
use rustc_hash::FxHashSet;

use crate::device_runtime::names;

pub(super) fn lower(f: &mut Function) {
    let shared = shared_allocas(f);
    if !shared.is_empty() {
        let mut r = Rewriter::new(f);
        let body = r.f.body();
        visit(&mut r, body, &shared, &mut Vec::new());
        r.finish();
    }
}

fn shared_allocas(f: &Function) -> FxHashSet<Inst> {
    let mut shared = FxHashSet::default();
    for user in f.walk(f.body()) {
        for (position, &arg) in f[user].args.iter().enumerate().filter(|(_, arg)| f.ty(**arg).is_ptr()) {
            let alloca = f.def_inst(base_pointer(f, arg)).filter(|&inst| matches!(f[inst].op, Op::Alloca { .. }));
            shared.extend(alloca.filter(|&alloca| may_keep(f, user, position) || is_captured(f, alloca, user)));
        }
    }
    shared
}

fn may_keep(f: &Function, user: Inst, position: usize) -> bool {
    match &f[user].op {
        Op::Load | Op::Store | Op::Index | Op::Field(_) | Op::Atomic(_) | Op::Omp(Omp::Reduce(_)) => position > 0,
        Op::Compare(_) => false,
        Op::Call(name) => ![names::VPRINTF, names::COPYPRIVATE].contains(&&**name),
        _ => true,
    }
}

fn is_captured(f: &Function, alloca: Inst, user: Inst) -> bool {
    let home = f.owner(f.parent(alloca));
    let mut between = f.ancestors(f.parent(user)).take_while(|&outer| Some(outer) != home);
    between.any(|outer| f[outer].op == Op::Omp(Omp::Parallel))
}

/// `live` has the pointer and the size of each allocation in the blocks that are open, oldest first.
fn visit(r: &mut Rewriter, block: Block, shared: &FxHashSet<Inst>, live: &mut Vec<[Value; 2]>) {
    let outer = live.len();
    r.sweep(block, |r, inst| {
        let staying = match r.f[inst].op {
            Op::Alloca { bytes, align } if shared.contains(&inst) => {
                let [bytes, align] = [bytes, align].map(|number| r.constant(Type::I64, number.into()));
                r.f[inst].op = Op::Call(names::ALLOC_SHARED.into());
                r.f[inst].args.extend([bytes, align]);
                live.push([r.f[inst].results[0], bytes]);
                live.len()
            }
            Op::Yield => outer,
            Op::Break(target) => {
                live.iter().take_while(|[pointer, _]| !r.f.is_defined_inside(*pointer, target)).count()
            }
            Op::Return => 0,
            _ => live.len(),
        };
        live[staying..].iter().rev().for_each(|allocation| _ = r.builder().call(names::FREE_SHARED, allocation, &[]));
        r.f[inst].blocks.clone().into_iter().for_each(|inner| visit(r, inner, shared, live));
        r.keep(inst);
    });
    live.truncate(outer);
}
