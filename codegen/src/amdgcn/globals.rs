//! Constant data and device variables.

use polygpu_ir::{Diagnostic, Global, Linkage, Loc, Module};

use super::printer::{joined, symbol};
use crate::device::imports;

pub fn definitions(module: &Module) -> Result<String, Diagnostic> {
    let (mut text, imports) = (String::new(), imports(module));
    for data in &module.data {
        let (ty, value) = string(&data.bytes);
        text += &format!("{} = internal addrspace(1) constant {ty} {value}, align 16\n", symbol(&data.name));
    }
    for global in module.globals.iter().filter(|global| global.linkage != Linkage::Import) {
        if let Some((_, missing, _)) = global.addresses.iter().find(|address| imports.contains(&*address.1)) {
            let message = format!("the initial value of `{}` leads to `{missing}`, which is undefined", global.name);
            return Err(Diagnostic::new(Loc::default(), message));
        }
        let linkage = match global.linkage {
            Linkage::Export => "protected addrspace(1) externally_initialized",
            _ => "internal addrspace(1)",
        };
        let (name, parts) = (symbol(&global.name), parts(global));
        let types = joined(parts.iter().map(|(ty, _)| ty));
        let values = joined(parts.iter().map(|(ty, value)| format!("{ty} {value}")));
        text += &format!("{name} = {linkage} global <{{ {types} }}> <{{ {values} }}>, align {}\n", global.align.max(8));
    }
    Ok(text)
}

/// The types and values of the runs of bytes, the pointers and the runs of zeros that make up a variable.
fn parts(global: &Global) -> Vec<(String, String)> {
    let mut addresses: Vec<_> = global.addresses.iter().collect();
    addresses.sort();
    let (mut parts, mut start) = (Vec::new(), 0);
    for address in addresses.into_iter().map(Some).chain([None]) {
        let end = address.map_or(global.size.max(1), |address| address.0) as usize;
        let given = &global.bytes[start.min(global.bytes.len())..end.min(global.bytes.len())];
        let used = given.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        parts.extend((used > 0).then(|| string(&given[..used])));
        parts
            .extend((start + used < end).then(|| (format!("[{} x i8]", end - start - used), "zeroinitializer".into())));
        if let Some((_, target, addend)) = address {
            let value = format!("getelementptr (i8, ptr addrspace(1) {}, i64 {addend})", symbol(target));
            parts.push(("ptr addrspace(1)".into(), value));
        }
        start = end + 8;
    }
    parts
}

fn string(bytes: &[u8]) -> (String, String) {
    let escaped: String = bytes.iter().map(|byte| format!("\\{byte:02X}")).collect();
    (format!("[{} x i8]", bytes.len()), format!("c\"{escaped}\""))
}
