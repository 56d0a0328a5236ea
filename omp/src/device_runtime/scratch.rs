//! The sizes of the allocations in a team's scratch memory.

use polygpu_ir::{Diagnostic, Function, Module, Value};

use super::names::{ALLOC_SHARED, callee};

/// What the host's runtime promises of scratch memory.
const MAX_ALIGNMENT: i64 = 256;

#[derive(Clone, Copy)]
pub(super) struct Scratch {
    /// Every allocation is a multiple of this, so the stacks stay aligned for all.
    alignment: u64,
}

impl Scratch {
    pub fn new(module: &Module) -> Result<Scratch, Diagnostic> {
        let mut largest = 16;
        for f in &module.functions {
            for inst in f.walk(f.body()).into_iter().filter(|&inst| callee(f, inst) == Some(ALLOC_SHARED)) {
                largest = largest.max(f.constant(f[inst].args[1]).unwrap_or(0));
                if largest > MAX_ALIGNMENT {
                    let message = format!("a local that threads may share is aligned to at most {MAX_ALIGNMENT} bytes");
                    return Err(Diagnostic::new(f[inst].loc, message));
                }
            }
        }
        Ok(Scratch { alignment: largest as u64 })
    }

    /// What an allocation of `bytes` takes.
    pub fn padded(self, f: &Function, bytes: Value) -> u64 {
        (f.constant(bytes).expect("`alloc_shared` takes constants").max(1) as u64).next_multiple_of(self.alignment)
    }
}
