//! The plain lowering of OpenMP code to kernels.
//!
//! Afterwards each target region starts in generic mode, shared loops and critical sections are ordinary code, and
//! locals that other threads may reach come from `alloc_shared`. Parallel regions, team barriers and reductions stay
//! operations until [`link_device_runtime`](crate::link_device_runtime), so that passes see through them.

mod function_pointers;
mod last_iteration;
mod nest;
mod shared_locals;
mod worksharing;

use std::collections::BTreeSet;

use polygpu_ir::{
    Cast, Diagnostic, Function, Global, Level, Linkage, Module, Name, Omp, Op, Remarks, Space, Type, verify,
};
use polygpu_opt::{Rewriter, fold, promote_scalars};

use crate::device_runtime::locks::with_lock;
use crate::device_runtime::names::{self, Mode};
use crate::regions::move_block;

/// Turns a module at the OpenMP level, which must be the whole program, into one at the kernel level.
pub fn lower(module: &mut Module) -> Result<(), Diagnostic> {
    verify(module)?;
    function_pointers::lower(module);
    names::declare(module);
    let mut locks = BTreeSet::new();
    for f in module.functions.iter_mut().filter(|f| f.linkage != Linkage::Import) {
        // Loop bounds become values, and chunks constants. What the constructs keep in memory is promoted after them.
        promote_scalars(f, &mut Remarks::default());
        fold(f, &mut Remarks::default());
        last_iteration::lower(f)?;
        worksharing::lower(f);
        lower_critical_sections(f, &mut locks);
        promote_scalars(f, &mut Remarks::default());
        shared_locals::lower(f);
        place_addresses_in_global_memory(f);
        if f.is_kernel() {
            start_in_generic_mode(f);
        }
    }
    module.globals.extend(locks.into_iter().map(|name| Global::zeroed(name, Linkage::Internal, 4, 4)));
    module.level = Level::Kernel;
    Ok(())
}

/// One lock serves all teams, which is more than OpenMP promises and what programs tend to assume.
fn lower_critical_sections(f: &mut Function, locks: &mut BTreeSet<Name>) {
    Rewriter::run_inside_out(f, |r, inst| {
        let Op::Omp(Omp::Critical(name)) = &r.f[inst].op else { return r.keep(inst) };
        let (name, body) = (Name::from(format!("__omp_critical.{name}")), r.f[inst].blocks[0]);
        locks.insert(name.clone());
        let mut b = r.builder();
        let lock = b.value(Op::Address(name), &[], Type::PTR);
        with_lock(&mut b, lock, &[], |b| {
            move_block(b, body);
            Vec::new()
        });
    });
}

fn place_addresses_in_global_memory(f: &mut Function) {
    Rewriter::run_inside_out(f, |r, inst| {
        if let op @ Op::Address(_) = r.f[inst].op.clone() {
            let address = r.builder().value(op, &[], Type::Ptr(Space::Global));
            r.f[inst].op = Op::Cast(Cast::Bits);
            r.f[inst].args.push(address);
        }
        r.keep(inst);
    });
}

fn start_in_generic_mode(f: &mut Function) {
    let mut r = Rewriter::new(f);
    r.prepend(r.f.body(), |r| {
        let mode = r.builder().int(Type::I32, Mode::Generic as i64);
        r.builder().call(names::KERNEL_INIT, &[mode], &[]);
    });
}
