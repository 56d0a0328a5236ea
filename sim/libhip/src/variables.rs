//! Gives the variables of a module's LLVM IR their places in the device's memory.

use std::collections::BTreeMap;

use polygpu_sim::{driver, foreign};

use crate::error::{self, Result, refuse, simulated};

#[derive(Default)]
pub struct Variables {
    /// Of all, each in its address space.
    pub addresses: BTreeMap<String, u64>,
    /// The address and size of those in global memory.
    pub globals: BTreeMap<String, (u64, u64)>,
    /// The name and size of those in the LDS, by their numbers.
    pub shared: Vec<(String, u64)>,
}

/// Splits a text that starts with `@name` or `@"name"` after that name.
pub fn split_symbol(text: &str) -> (&str, &str) {
    match text.strip_prefix("@\"").and_then(|quoted| quoted.split_once('"')) {
        Some(parts) => parts,
        None => text[1..].split_at(text[1..].find([' ', ',', '(', ')', ']']).unwrap_or(text.len() - 1)),
    }
}

/// The size of a scalar, of an array of bytes, or of a vector.
pub fn size_of_type(ty: &str) -> Option<u64> {
    if let Some((count, element)) = ty.strip_prefix(['[', '<']).and_then(|inner| inner.split_once(" x ")) {
        return Some(count.parse::<u64>().ok()? * size_of_type(element.strip_suffix([']', '>'])?)?);
    }
    match ty {
        "ptr" | "ptr addrspace(1)" | "double" => Some(8),
        "float" => Some(4),
        _ => Some(ty.strip_prefix('i')?.parse::<u64>().ok()?.div_ceil(8)),
    }
}

struct Definition<'a> {
    name: &'a str,
    is_shared: bool,
    is_constant: bool,
    size: u64,
    /// The members of a packed struct, or the one value, each after its type.
    initializer: &'a str,
}

fn parse(line: &str) -> Option<Definition<'_>> {
    let (name, rest) = split_symbol(line);
    let (qualifiers, contents) = rest.split_once(" global ").or_else(|| rest.split_once(" constant "))?;
    let contents = contents.rsplit_once(", align ")?.0;
    let (size, initializer) = match contents.strip_prefix("<{ ") {
        Some(packed) => {
            let (types, values) = packed.strip_suffix(" }>")?.split_once(" }> <{ ")?;
            (types.split(", ").map(size_of_type).sum::<Option<u64>>()?, values)
        }
        None => (size_of_type(contents.rsplit_once(' ')?.0)?, contents),
    };
    let is_constant = rest[qualifiers.len()..].starts_with(" constant ");
    Some(Definition { name, is_shared: qualifiers.contains("addrspace(3)"), is_constant, size, initializer })
}

impl Variables {
    pub fn define(ir: &str) -> Result<Variables> {
        let unreadable = |what: &str| refuse(error::INVALID_IMAGE, format!("cannot read the variable {what:.80}"));
        let (mut variables, mut globals) = (Variables::default(), Vec::new());
        for line in ir.lines().filter(|line| line.starts_with('@')) {
            let Some(definition @ Definition { name, size, .. }) = parse(line) else { return unreadable(line) };
            let mut address = foreign::shared_address(variables.shared.len());
            if definition.is_shared {
                variables.shared.push((name.into(), size));
            } else {
                simulated(driver::allocate_variable(&mut address, name, size, definition.is_constant))?;
                variables.globals.insert(name.into(), (address, size));
                globals.push((address, definition));
            }
            variables.addresses.insert(name.into(), address);
        }
        for (address, Definition { name, initializer, .. }) in globals {
            let Some(bytes) = variables.evaluate(initializer) else { return unreadable(name) };
            // SAFETY: the copy is over when this returns.
            simulated(unsafe { driver::memcpy_htod(address, bytes.as_ptr().cast(), bytes.len()) })?;
        }
        Ok(variables)
    }

    fn evaluate(&self, mut initializer: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        while !initializer.is_empty() {
            let rest = if let Some(pointer) = initializer.strip_prefix("ptr addrspace(1) getelementptr ") {
                let (name, rest) = split_symbol(&pointer[pointer.find('@')?..]);
                let (addend, rest) = rest.strip_prefix(", i64 ")?.split_once(')')?;
                bytes.extend(self.addresses.get(name)?.wrapping_add_signed(addend.parse().ok()?).to_le_bytes());
                rest
            } else if let (ty, value) = initializer.split_at(initializer.find("] ")? + 1)
                && let Some(rest) = value.strip_prefix(" zeroinitializer")
            {
                bytes.resize(bytes.len() + size_of_type(ty)? as usize, 0);
                rest
            } else {
                let (escaped, rest) = initializer.split_once("] c\"")?.1.split_once('"')?;
                for digits in escaped.split('\\').skip(1) {
                    bytes.push(u8::from_str_radix(digits, 16).ok()?);
                }
                rest
            };
            initializer = rest.trim_start_matches(", ");
        }
        Some(bytes)
    }
}
