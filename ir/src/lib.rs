//! The one IR of polygpu: typed SSA with structured control.
//!
//! Source loops, host code and kernels differ only in which operations they use.

mod builder;
mod diagnostic;
mod function;
mod module;
mod op;
mod types;

pub use builder::{Builder, Counter};
pub use diagnostic::{Diagnostic, Loc, Remark, RemarkKind, Remarks};
pub use function::{Block, Def, Function, Inst, InstData, Linkage, Value, ValueMap};
pub use module::{Data, Level, Module, Name};
pub use op::{Binary, Cast, Compare, Flags, GridRegister, Math, Op, Unary};
pub use types::{Space, Type};
