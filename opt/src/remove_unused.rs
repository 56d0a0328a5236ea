//! Drops the functions and data that nothing uses.

use polygpu_ir::{Linkage, Module, Name};
use rustc_hash::FxHashSet;

use crate::call_graph::{CallGraph, symbols};

/// Keeps what exported functions and kernels reach, in its order.
pub fn remove_unused(module: &mut Module) -> bool {
    let is_root = |&index: &usize| matches!(module.functions[index].linkage, Linkage::Export | Linkage::Kernel { .. });
    let reached = CallGraph::new(module).reached_from((0..module.functions.len()).filter(is_root));
    let functions = reached.into_iter().map(|index| &module.functions[index]);
    let used: FxHashSet<Name> = functions.flat_map(|f| symbols(f).chain([&f.name])).cloned().collect();
    let before = module.functions.len() + module.data.len();
    module.functions.retain(|f| used.contains(&f.name));
    module.data.retain(|data| used.contains(&data.name));
    module.functions.len() + module.data.len() < before
}
