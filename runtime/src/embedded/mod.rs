//! The runtime of the `polygpu` library. It has the sessions of any program, but takes its device and its policy from
//! the caller, reads no variable, and returns its errors.

mod call;
mod device;
mod kernel;
mod placement;
mod regions;
mod storage;
mod table;

use std::fmt;

use crate::failure::Failure;
pub use crate::failure::Reason as Decline;
pub use call::{Activity, Ending, Memory, Miss, Window, call, miss};
pub use device::{Device, DeviceKind, Policy};
pub use kernel::{Kernel, KernelArgument};
pub use regions::Regions;
pub use storage::Storage;
pub use table::RUNTIME;

/// Why a device cannot do what is asked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceError {
    /// There is no such device, or no driver for it.
    Missing(String),
    OutOfMemory,
    /// The driver has refused code or a launch, or a kernel has faulted. After a fault, the device stays unusable.
    Failed(String),
}

impl From<Failure> for DeviceError {
    fn from(failure: Failure) -> DeviceError {
        match failure.reason() {
            Decline::OutOfMemory => DeviceError::OutOfMemory,
            _ => DeviceError::Failed(failure.to_string()),
        }
    }
}

impl fmt::Display for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            DeviceError::Missing(cause) => write!(f, "the device is missing: {cause}"),
            DeviceError::OutOfMemory => f.write_str("there is not enough memory"),
            DeviceError::Failed(cause) => write!(f, "the device has failed: {cause}"),
        }
    }
}

impl std::error::Error for DeviceError {}

impl fmt::Display for Decline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Failure::from(*self).fmt(f)
    }
}
