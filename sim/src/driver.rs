//! The CUDA driver's functions over one simulated device for the whole process.
//!
//! Each function has the signature of the newest version of its namesake (`mem_alloc` is `cuMemAlloc_v2`) and returns
//! a [`Status`](crate::Status) as an `i32`. As on a GPU, a launch that faults returns success, and every later call
//! returns the fault until the context is released.
//!
//! # Safety
//!
//! Host pointers must be null or valid as the CUDA Driver API requires. Handles and device addresses may be anything.

#![allow(clippy::missing_safety_doc, reason = "all functions share the contract above")]

mod capture;
mod context;
mod copy;
mod graph;
mod memory;
mod module;
mod running;
mod state;
mod stream;

pub use capture::*;
pub use context::*;
pub use copy::*;
pub use graph::*;
pub use memory::*;
pub use module::*;
pub use stream::*;

use crate::{Counters, Shape};

/// A `CUcontext`, `CUmodule`, `CUfunction`, `CUstream` or `CUevent`.
pub type Handle = *mut std::ffi::c_void;

/// One call that dry mode validated and skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    Launch { kernel: String, shape: Shape },
    CopyToDevice { bytes: usize },
    CopyToHost { bytes: usize },
}

/// What this host thread's launches counted since it last asked.
pub fn take_counters() -> Counters {
    state::COUNTERS.take()
}

/// The launches and copies of all threads in dry mode since the last call, in order.
pub fn take_records() -> Vec<Record> {
    std::mem::take(&mut state::lock().records)
}

/// How many allocations, pinned buffers, modules, streams, events and graphs there are.
pub fn live_objects() -> usize {
    let driver = state::lock();
    driver.buffer_ids.len() + driver.pinned.len() + driver.device.modules.len() + driver.streams.live_objects()
}

/// The report of the fault that stopped the device, if one did.
pub fn last_fault() -> Option<String> {
    state::lock().fault.as_ref().map(|fault| fault.message.clone())
}

/// Why the most recent refused call was refused. The real driver gives only the code.
pub fn last_refusal() -> Option<String> {
    state::lock().refusal.clone()
}

/// In dry mode, launches and copies are validated and recorded. No kernel runs, and no memory is backed or changed.
pub fn set_dry(dry: bool) {
    state::lock().device.set_dry(dry);
}

/// See [`Device::set_order_seed`](crate::Device::set_order_seed).
pub fn set_order_seed(seed: u64) {
    state::lock().device.set_order_seed(seed);
}

/// Sets the size of device memory, which starts as 80 GiB.
pub fn set_memory_limit(bytes: u64) {
    state::lock().device.set_memory_limit(bytes);
}
