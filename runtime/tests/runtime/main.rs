//! The runtime as generated code uses it, with hand-written kernels.
//!
//! Every `unsafe` call of the runtime here keeps the contract of `polygpu_abi`, on memory that the test owns.

mod amd_code;
mod checks;
mod construct;
mod copies;
mod decisions;
mod failures;
mod large_runs;
mod loaded_driver;
mod mapping;
mod process;
mod processes;
mod region;
mod routines;
mod targets;
