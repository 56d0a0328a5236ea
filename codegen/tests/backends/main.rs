//! Tests of the back ends. Most run one `.loop` text through the JIT, through PTX on the simulator, and through
//! AMD's LLVM IR on the host.

mod amdgcn;
mod control;
mod native;
mod operations;
mod ptx;
mod support;
