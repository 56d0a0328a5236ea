//! Node building: from a plan to IR.
//!
//! Kernels come first. The host code is built once they are optimized, so that it passes only what they still use.

mod arrays;
mod checks;
mod estimate;
mod host;
mod index;
mod kernel;
mod memory;
mod preload;
mod runtime;
mod statement;
mod team;
mod tiles;

pub use estimate::size_test;
pub use host::{Host, build_host};
pub use kernel::{Kernels, build_kernels, kernel_name};
