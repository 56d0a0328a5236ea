//! A stand-in for `libamdhip64.so`, on which polygpu's programs run their AMD kernels without a GPU.
//!
//! Memory, copies, streams, events and graphs are the simulator's. A `module` is a real `code_object`, whose metadata
//! says how a launch must look. What runs is the LLVM IR that it was made from: `retarget` turns that into `host_code`
//! in which each access and each operation between lanes is a call of the `machine`, and the `scheduler` runs the
//! work-items of a wavefront in lockstep. `docs/amd.md` lists the variables and the checks.
//!
//! # Safety
//!
//! Host pointers must be null or valid as HIP requires. Handles and device addresses may be anything.

#![allow(clippy::missing_safety_doc, reason = "all functions share the contract above")]

mod api;
mod calls;
mod code_object;
mod error;
mod gpu;
mod host_code;
mod lockstep;
mod machine;
mod module;
mod retarget;
mod scheduler;
mod variables;
