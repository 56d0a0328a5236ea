//! Static assertions that the host compiler lays out data as libclang has.

use std::collections::BTreeSet;

use super::Region;
use crate::Dialect;
use crate::ast::Unit;
use crate::lower::Input;
use crate::types::{CType, RecordId, Site};

fn assert_all(conditions: &[String]) -> String {
    if conditions.is_empty() {
        return String::new();
    }
    let message = "polygpu and the host compiler disagree on the layout of a type";
    format!("__extension__ _Static_assert({}, \"{message}\"); ", conditions.join(" && "))
}

pub fn on_dialect(dialect: &Dialect) -> String {
    let sizes = [
        ("short", 2),
        ("int", 4),
        ("long", 8),
        ("void *", 8),
        ("float", 4),
        ("double", 8),
        ("enum __polygpu_enum", if dialect.has_short_enums() { 1 } else { 4 }),
    ];
    let mut conditions = sizes.map(|(ty, bytes)| format!("sizeof({ty}) == {bytes}")).to_vec();
    conditions.push(format!("(char)-1 {} 0", if dialect.char_is_signed() { '<' } else { '>' }));
    format!("enum __polygpu_enum {{ __polygpu_enumerator }};\n{}", assert_all(&conditions))
}

/// The sizes of the variables that a call site names, and of what their subscripts give.
pub fn on_variables(unit: &Unit, region: &Region) -> String {
    let named = region.inputs.iter().filter_map(|input| match *input {
        Input::Value(variable) | Input::Address(variable) => Some(variable),
        _ => None,
    });
    let mut conditions = Vec::new();
    for variable in named.chain(region.outputs.iter().copied()).map(|variable| &unit.variables[variable]) {
        for (depth, ty) in variable.ty.levels().enumerate() {
            // Records and whole arrays may still be incomplete here, and a pointer may be written as an array.
            let is_safe = !matches!(ty.element(), CType::Record { .. }) && (depth > 0 || ty.inner().is_none());
            if let Some(bytes) = ty.size().filter(|_| is_safe) {
                conditions.push(format!("sizeof({}{}) == {bytes}", variable.name, "[0]".repeat(depth)));
            }
        }
    }
    assert_all(&conditions)
}

/// The sizes and members of the records that device code uses, and of the records inside those.
pub fn on_records(unit: &Unit, mut pending: Vec<RecordId>) -> Vec<(Site, String)> {
    let (mut seen, mut assertions) = (BTreeSet::new(), Vec::new());
    while let Some(id) = pending.pop() {
        let record = &unit.records[id];
        let Some((name, site)) = record.spelling.as_ref().filter(|_| seen.insert(id)) else { continue };
        let mut conditions = vec![format!("sizeof({name}) == {}", record.size)];
        for member in unit.members(id) {
            match member.ty.element() {
                _ if member.bits.is_some() => continue,
                CType::Unsupported(_) => continue,
                CType::Record { id, .. } => pending.push(*id),
                _ => {}
            }
            conditions.push(format!("__builtin_offsetof({name}, {}) == {}", member.name, member.offset));
            conditions
                .extend(member.ty.size().map(|bytes| format!("sizeof((({name} *)0)->{}) == {bytes}", member.name)));
        }
        assertions.push((*site, assert_all(&conditions)));
    }
    assertions
}
