//! OpenMP lowering, and the passes on device code and on transfers.

pub mod device_runtime;
mod lower;
pub mod passes;
mod regions;
pub mod transfer;

pub use device_runtime::link_device_runtime;
pub use lower::lower;
