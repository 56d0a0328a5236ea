//! Drops the functions and data that nothing uses.

use polygpu_ir::{Linkage, Module, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::call_graph::symbols;

/// Keeps what kernels, exported functions and exported globals reach, in its order.
pub fn remove_unused(module: &mut Module) -> bool {
    let functions = module.functions.iter().map(|f| (&f.name, (f.linkage, symbols(f).collect::<Vec<_>>())));
    let globals = (module.globals.iter())
        .map(|global| (&global.name, (global.linkage, global.addresses.iter().map(|address| &address.1).collect())));
    let items: FxHashMap<&Name, (Linkage, Vec<&Name>)> = functions.chain(globals).collect();
    let roots = items.iter().filter(|(_, item)| matches!(item.0, Linkage::Export | Linkage::Kernel { .. }));
    let mut pending: Vec<&Name> = roots.map(|(&name, _)| name).collect();
    let mut used = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if used.insert(name.clone()) {
            pending.extend(items.get(name).into_iter().flat_map(|item| &item.1));
        }
    }
    let count = |module: &Module| module.functions.len() + module.data.len() + module.globals.len();
    let before = count(module);
    module.functions.retain(|f| used.contains(&f.name));
    module.data.retain(|data| used.contains(&data.name));
    module.globals.retain(|global| used.contains(&global.name));
    count(module) < before
}
