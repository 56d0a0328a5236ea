//! Limits on the size of inputs, which bound the time and the memory of the work that is outside isl's budgets.

use polygpu_ir::{Diagnostic, Function, Module};

const MAX_SOURCE_MIB: usize = 32;
pub const MAX_SOURCE_BYTES: usize = MAX_SOURCE_MIB << 20;

/// For code that polygpu must compile itself: that of `.loop` files and builders, and OpenMP's device code.
const MAX_FUNCTION_INSTRUCTIONS: usize = 200_000;

/// With the functions that it calls.
const MAX_REGION_INSTRUCTIONS: usize = 50_000;

/// For a `.loop` file, or for C after preprocessing.
pub fn check_text(text: &[u8]) -> Result<(), String> {
    if text.len() > MAX_SOURCE_BYTES { Err(format!("the source is larger than {MAX_SOURCE_MIB} MiB")) } else { Ok(()) }
}

pub fn check_functions(module: &Module) -> Result<(), Diagnostic> {
    let message = || format!("the code here has more than {MAX_FUNCTION_INSTRUCTIONS} instructions; split it");
    let too_large = module.functions.iter().find(|function| size(function) > MAX_FUNCTION_INSTRUCTIONS);
    too_large.map_or(Ok(()), |function| Err(Diagnostic::new(function.loc, message())))
}

pub fn check_region(candidate: &Module) -> Result<(), String> {
    match candidate.functions.iter().map(size).sum::<usize>() {
        0..=MAX_REGION_INSTRUCTIONS => Ok(()),
        _ => Err(format!("it has more than {MAX_REGION_INSTRUCTIONS} instructions")),
    }
}

fn size(function: &Function) -> usize {
    function.walk(function.body()).len()
}
