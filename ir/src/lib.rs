//! The one IR of polygpu: typed SSA with structured control.
//!
//! Source loops, host code and kernels differ only in which operations they use.

mod builder;
mod bulk;
mod diagnostic;
pub mod filetest;
mod function;
mod module;
mod op;
mod openmp;
mod shorthand;
mod text;
mod types;
mod verify;

pub use builder::{Builder, Counter};
pub use bulk::{Bulk, VECTOR_BYTES};
pub use diagnostic::{Diagnostic, Loc, Remark, RemarkKind, Remarks};
pub use function::{ANY_BLOCK, Block, Def, Function, Inst, InstData, Linkage, Value, ValueMap, mapped};
pub use module::{Data, Global, Level, Module, Name};
pub use op::{Binary, Cast, Compare, Flags, GridRegister, Math, Op, Unary};
pub use openmp::{Atomic, EVEN_CHUNKS, ONE_CHUNK, Omp, Reduction, Sharing};
pub use text::{parse, parse_source};
pub use types::{Space, Type};
pub use verify::{MAX_NESTING, verify};

/// An import that a candidate region calls where the original code must run in its place.
pub const ERROR_EXIT: &str = "polygpu_error_exit";
