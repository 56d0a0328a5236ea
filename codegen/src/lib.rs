//! Builds a region's host code and kernels from its plan, and prints IR as PTX and as machine code.

pub mod native;
pub mod nodes;
pub mod ptx;
