//! OpenMP lowering, and the passes on device code and on transfers.

pub mod device_runtime;
