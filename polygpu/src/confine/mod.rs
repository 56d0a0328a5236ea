//! Makes a module safe to call.

mod region;

use polygpu_ir::{Function, Inst, Type};

pub use region::{restrict_model, restrict_region};

/// The type that a load or a store moves.
fn accessed_type(function: &Function, access: Inst) -> Type {
    function.ty(*function[access].results.first().unwrap_or_else(|| &function[access].args[1]))
}
