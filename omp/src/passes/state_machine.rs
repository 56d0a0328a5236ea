//! A specialized state machine for each kernel that keeps its main thread.
//!
//! The plain one can run any parallel region of the module, so the hungriest of them sets every kernel's registers. The
//! link with the device runtime builds either kind, as the kernel's mode says.

use polygpu_ir::{Function, Module, Remarks};

use super::calls::Calls;
use super::spmd::set_mode;
use crate::device_runtime::names::Mode;

const PASS: &str = "state-machine";

pub fn specialize_state_machines(module: &mut Module, remarks: &mut Remarks) -> bool {
    let calls = Calls::new(module);
    let count_regions = |f: &Function| f.walk(f.body()).iter().filter(|&&it| f[it].op.is_parallel_region()).count();
    let regions: Vec<usize> = module.functions.iter().map(count_regions).collect();
    let all: usize = regions.iter().sum();
    let mut changed = false;
    for (index, f) in module.functions.iter_mut().enumerate() {
        let Some((Mode::Generic, init)) = Mode::of(f) else { continue };
        let reached: usize = calls.graph.reached_from([index]).into_iter().map(|callee| regions[callee]).sum();
        if reached > 0 {
            remarks.done(PASS, f.loc, format!("the workers wait for {reached} of the {all} parallel regions"));
        }
        set_mode(f, init, Mode::Specialized);
        changed = true;
    }
    changed
}
