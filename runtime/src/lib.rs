//! What programs built by polygpu link: the [`Runtime`] table, on the CUDA driver, HIP or the simulator.
//!
//! `entry` decides whether a run goes to the device, with `cost` and `footprint`. A `session` then places the arrays
//! (`layout`, `pool`), copies them (`block`, `transfer`) and launches kernels on a `lane` of the one `device`.
//! `openmp` has the entry points of OpenMP's device constructs, and [`embedded`] those of the `polygpu` library.

mod attempt;
mod block;
mod caller;
mod copies;
mod cost;
mod crew;
mod device;
mod discovery;
mod driver;
pub mod embedded;
mod entry;
mod failure;
mod footprint;
mod inventory;
mod lane;
mod launches;
mod layout;
mod namesakes;
mod observe;
mod openmp;
mod plans;
mod pool;
mod probe;
mod rank;
mod region;
mod rows;
mod session;
mod settings;
mod shutdown;
mod stats;
mod transfer;
mod verify;
mod windows;

use std::sync::atomic::AtomicU64;

use polygpu_abi::Runtime;

pub use inventory::{InstalledGpu, Inventory, inventory};

/// The table that generated code calls, under the name [`polygpu_abi::RUNTIME_SYMBOL`].
// SAFETY: the name is ours alone.
#[unsafe(export_name = "polygpu_runtime_v2")]
pub static RUNTIME: Runtime = Runtime {
    min_work: AtomicU64::new(0),
    decline: entry::decline,
    try_read: entry::try_read,
    begin: entry::begin,
    launch: attempt::launch,
    written: attempt::written,
    leaves: attempt::leaves,
    call: attempt::call,
    abandon: attempt::abandon,
    end: entry::end,
    again: entry::again,
    choose_plan: plans::choose_plan,
    shared: copies::shared,
};
