//! Builds a region's host code and kernels from its plan, and prints IR as PTX, as LLVM IR for AMD and as machine code.

pub mod amdgcn;
pub mod device;
pub mod native;
pub mod nodes;
pub mod ptx;
