//! Constant data and device variables.

use polygpu_ir::{Diagnostic, Global, Linkage, Loc, Module};
use rustc_hash::{FxHashMap, FxHashSet};

use super::symbol_name;

const ELEMENTS_PER_LINE: usize = 16;

/// PTX knows a name only after its definition, so each variable comes after those that it points to.
pub fn definitions(module: &Module) -> Result<String, Diagnostic> {
    let mut text = String::new();
    for data in &module.data {
        let elements: Vec<String> = data.bytes.iter().map(u8::to_string).collect();
        text += &array(".global .align 16 .b8", &data.name, data.bytes.len() as u64, &elements);
    }
    let mut defined: FxHashSet<&str> = module.data.iter().map(|data| &*data.name).collect();
    let mut pending: Vec<&Global> = module.globals.iter().filter(|global| global.linkage != Linkage::Import).collect();
    while let Some(&first) = pending.first() {
        let count = pending.len();
        pending.retain(|global| {
            let is_ready = global.addresses.iter().all(|address| defined.contains(&*address.1));
            if is_ready {
                text += &definition(global);
                defined.insert(&global.name);
            }
            !is_ready
        });
        if pending.len() == count {
            let message =
                format!("the initial value of `{}` leads back to it, or to an undefined variable", first.name);
            return Err(Diagnostic::new(Loc::default(), message));
        }
    }
    Ok(text)
}

fn definition(global: &Global) -> String {
    let visibility = if global.linkage == Linkage::Export { ".visible " } else { "" };
    if global.addresses.is_empty() {
        let used = global.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let elements: Vec<String> = global.bytes[..used].iter().map(u8::to_string).collect();
        let head = format!("{visibility}.global .align {} .b8", global.align.max(8));
        return array(&head, &global.name, global.size.max(1), &elements);
    }
    let addresses: FxHashMap<u64, String> = (global.addresses.iter())
        .map(|(offset, name, addend)| (offset / 8, format!("generic({})+{addend}", symbol_name(name))))
        .collect();
    let word = |position: u64| {
        let bytes = global.bytes.iter().skip(position as usize * 8).take(8);
        let number = || bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)).to_string();
        addresses.get(&position).cloned().unwrap_or_else(number)
    };
    let elements: Vec<String> = (0..global.size.div_ceil(8)).map(word).collect();
    let head = format!("{visibility}.global .align {} .u64", global.align.max(8));
    array(&head, &global.name, elements.len() as u64, &elements)
}

fn array(head: &str, name: &str, length: u64, elements: &[String]) -> String {
    let lines: Vec<String> = elements.chunks(ELEMENTS_PER_LINE).map(|line| line.join(", ")).collect();
    let initial = if lines.is_empty() { String::new() } else { format!(" = {{\n\t{}\n}}", lines.join(",\n\t")) };
    format!("\n{head} {}[{length}]{initial};\n", symbol_name(name))
}
