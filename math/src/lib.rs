//! The functions of `<math.h>` for devices, written once in the IR.
//!
//! They use only operations that are exact or correctly rounded, so every device and the simulator give the same bits.

mod coefficients;
mod dsl;
mod errno;
mod functions;
mod lower;

pub use lower::{lower_math, sets_status, worth_inlining};
