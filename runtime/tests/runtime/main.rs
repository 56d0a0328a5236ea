//! The runtime as generated code uses it, with a hand-written kernel.
//!
//! Every `unsafe` call of the table here keeps the contract of `polygpu_abi`, on memory that the test owns.

mod checks;
mod copies;
mod decisions;
mod failures;
mod loaded_driver;
mod process;
mod processes;
mod region;
