//! Node building: from a plan to IR.
//!
//! Kernels come first. The host code is built once they are optimized, so that it passes only what they still use.

mod arrangement;
mod arrays;
mod checks;
mod estimate;
mod host;
mod idioms;
mod index;
mod kernel;
mod memory;
mod pauses;
mod phases;
mod plans;
mod points;
mod preload;
mod reduction;
mod runtime;
mod sample;
mod size_test;
mod statement;
mod stencil;
mod symbols;
mod team;
mod tensor_cores;
mod tiles;
mod windows;

pub use host::{Host, build_host};
pub use kernel::{Kernels, build_kernels};
pub use plans::join_plans;
pub use size_test::size_test;
