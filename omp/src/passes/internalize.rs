//! Internalization: the module is the whole device program, so all callers of its functions are known.

use polygpu_ir::{Linkage, Module, Remarks};
use rustc_hash::FxHashSet;

const PASS: &str = "internalize";

/// Makes every device function internal, and removes the functions and variables that no kernel reaches. An exported
/// variable stays, since the host may copy it.
pub fn internalize(module: &mut Module, remarks: &mut Remarks) -> bool {
    let mut changed = false;
    let mut defined = Vec::new();
    for f in module.functions.iter_mut().filter(|f| matches!(f.linkage, Linkage::Export | Linkage::Internal)) {
        let was_exported = std::mem::replace(&mut f.linkage, Linkage::Internal) == Linkage::Export;
        changed |= was_exported;
        defined.push((f.name.clone(), f.loc, was_exported));
    }
    changed |= polygpu_opt::remove_unused(module);

    let kept: FxHashSet<_> = module.functions.iter().map(|f| &f.name).collect();
    let in_variables: FxHashSet<_> =
        module.globals.iter().flat_map(|global| &global.addresses).map(|address| &address.1).collect();
    for (name, loc, was_exported) in defined {
        if !kept.contains(&name) {
            remarks.done(PASS, loc, format!("removed `{name}`, which no target region calls"));
        } else if in_variables.contains(&name) {
            let reason = "a device variable holds its address, so indirect calls may reach it";
            remarks.missed(PASS, loc, format!("`{name}` is kept: {reason}; call it by name"));
        } else if was_exported {
            remarks.done(PASS, loc, format!("all callers of `{name}` on the device are known"));
        }
    }
    changed
}
