//! codegen

pub mod native;
pub mod ptx;
