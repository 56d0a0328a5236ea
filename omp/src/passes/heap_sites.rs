//! The calls of `alloc_shared` in a function, each with its calls of `free_shared`.

use std::ops::Range;

use polygpu_ir::{Builder, Function, Inst, Value, ValueMap};
use rustc_hash::FxHashMap;

use super::rewrite;
use crate::device_runtime::names::{ALLOC_SHARED, FREE_SHARED, callee};

pub struct Site {
    pub call: Inst,
    pub pointer: Value,
    pub bytes: u64,
    pub align: u32,
    /// The instructions that may run while the memory lives, as positions in the walk of the function.
    pub lifetime: Range<usize>,
}

impl Site {
    /// The variable and its size, for remarks.
    pub fn describe(&self, f: &Function) -> String {
        let name = f.names.get(&self.pointer).map_or("a temporary".into(), |name| format!("`{name}`"));
        format!("{name} ({} bytes)", self.bytes)
    }
}

/// `walk` is the walk of the whole function.
pub fn find(f: &Function, walk: &[Inst]) -> Vec<Site> {
    // The last instruction that a block holds is its terminator.
    let mut block_ends = FxHashMap::default();
    let mut frees = FxHashMap::default();
    for (position, &inst) in walk.iter().enumerate() {
        if f[inst].op.is_terminator() {
            block_ends.insert(f.parent(inst), position);
        } else if callee(f, inst) == Some(FREE_SHARED) {
            frees.insert((f[inst].args[0], f.parent(inst)), position);
        }
    }
    let site = |(start, &call): (usize, &Inst)| {
        callee(f, call).filter(|&name| name == ALLOC_SHARED)?;
        let (pointer, block) = (f[call].results[0], f.parent(call));
        let end = frees.get(&(pointer, block)).copied().unwrap_or(block_ends[&block]);
        let (bytes, align) = (f.constant(f[call].args[0])? as u64, f.constant(f[call].args[1])? as u32);
        Some(Site { call, pointer, bytes, align, lifetime: start..end })
    };
    walk.iter().enumerate().filter_map(site).collect()
}

/// Replaces each of `sites` by the pointer that `allocate` builds for its number, and drops its frees.
pub fn replace(f: &mut Function, sites: &[&Site], mut allocate: impl FnMut(&mut Builder, usize) -> Value) {
    let numbers: FxHashMap<Inst, usize> = sites.iter().map(|site| site.call).zip(0..).collect();
    let mut replacements = ValueMap::default();
    rewrite(f, |builder, inst| {
        if let Some(&number) = numbers.get(&inst) {
            let (old, new) = (sites[number].pointer, allocate(builder, number));
            if let Some(name) = builder.function.names.remove(&old) {
                builder.function.names.insert(new, name);
            }
            replacements.insert(old, new);
            return false;
        }
        let f = &*builder.function;
        callee(f, inst) != Some(FREE_SHARED) || !replacements.contains_key(&f[inst].args[0])
    });
    f.replace_uses(&replacements);
}
