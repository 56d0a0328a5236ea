//! `printf` and traps on AMD's GPUs, through the [console](polygpu_abi::console).
//!
//! A trap there sets a flag and ends its warp alone. So wherever a thread may wait for another, it looks at the flag.

use polygpu_abi::console;
use polygpu_abi::openmp::TargetKernel;
use polygpu_ir::{Atomic, Function, Inst, Linkage, Module, Op};
use polygpu_opt::{CallGraph, Rewriter};
use rustc_hash::FxHashSet;

use super::library::parse_part;
use super::names::{VPRINTF, callee};

/// Defines `vprintf`, and makes traps known to the host. It comes after the passes, which remove most traps.
pub fn link_console(module: &mut Module, kernels: &mut [TargetKernel]) {
    let graph = CallGraph::new(module);
    let those_with = |wanted: fn(&Function, Inst) -> bool| -> Vec<bool> {
        module.functions.iter().map(|f| f.walk(f.body()).into_iter().any(|inst| wanted(f, inst))).collect()
    };
    let traps = those_with(|f, inst| f[inst].op == Op::Trap);
    let prints = those_with(|f, inst| callee(f, inst) == Some(VPRINTF));
    let mut may_fail = FxHashSet::default();
    for kernel in kernels.iter_mut() {
        let reached = graph.reached_from(graph.indices.get(&*kernel.name).copied());
        kernel.uses_console = reached.iter().any(|&index| traps[index] || prints[index]);
        if reached.iter().any(|&index| traps[index]) {
            may_fail.extend(reached);
        }
    }
    if !kernels.iter().any(|kernel| kernel.uses_console) {
        return;
    }
    may_fail.into_iter().for_each(|index| spread_traps(&mut module.functions[index]));
    module.functions.retain(|f| f.linkage != Linkage::Import || &*f.name != VPRINTF);
    let Module { functions, globals, .. } = definitions();
    module.functions.extend(functions);
    module.globals.extend(globals);
    polygpu_opt::remove_unused(module);
}

fn definitions() -> Module {
    let mask = |letters: &str| letters.bytes().fold(0, |mask, letter| mask | 1 << (letter % 64));
    let numbers = [
        ("$HAS_TRAPPED", console::HAS_TRAPPED),
        ("$BYTES", console::BYTES),
        ("$USED", console::USED),
        ("$RECORDS", console::RECORDS),
        ("$CAPACITY", console::CAPACITY),
        ("$ARGUMENTS", console::ARGUMENTS),
        ("$SIGNS", mask("#-+ .*0123456789")),
        ("$LENGTHS", mask("hljzt")),
        ("$INTEGERS", mask("diuoxX")),
        ("$WIDE", mask("pfFeEgGaAs")),
    ];
    parse_part(include_str!("console.loop"), &numbers)
}

fn spread_traps(f: &mut Function) {
    let may_spin = |f: &Function, inst: Inst| {
        let is_in_loop = f.ancestors(f.parent(inst)).any(|outer| f[outer].op == Op::Loop);
        // A function that is called may be in a loop too.
        matches!(f[inst].op, Op::Atomic(atomic) if atomic != Atomic::Store) && (is_in_loop || !f.is_kernel())
    };
    let waits = |&inst: &Inst| matches!(f[inst].op, Op::Barrier | Op::BarrierAny) || may_spin(f, inst);
    let waits: FxHashSet<Inst> = f.walk(f.body()).into_iter().filter(waits).collect();
    Rewriter::run_inside_out(f, |r, inst| {
        if r.f[inst].op == Op::Trap {
            r.builder().call("__omp_note_trap", &[], &[]);
        }
        r.keep(inst);
        if waits.contains(&inst) {
            r.builder().call("__omp_follow_trap", &[], &[]);
        }
    });
}
