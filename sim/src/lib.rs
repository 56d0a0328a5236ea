//! A PTX simulator that checks and counts. It does not predict time.
//!
//! There are two ways in. [`driver`] has the CUDA driver's functions over one device for the whole process.
//! [`Device`] is a safe interface to a private device, so that tests do not see each other's faults.
//!
//! ```
//! use polygpu_sim::{Device, Shape};
//!
//! let ptx = "
//!     .version 6.0
//!     .target sm_70
//!     .address_size 64
//!     .entry answer(.param .u64 out) {
//!         .reg .b64 %address;
//!         ld.param.u64 %address, [out];
//!         st.global.u32 [%address], 42;
//!         ret;
//!     }";
//! let mut device = Device::new();
//! let module = device.load(ptx)?;
//! let kernel = device.kernel(module, "answer")?;
//! let out = device.allocate(4)?;
//! let counters = device.launch(kernel, Shape::linear(1, 1), &[out.into()])?;
//! assert_eq!(device.download::<u32>(out, 1)?, [42]);
//! assert_eq!(counters.thread_instructions, 3);
//! # Ok::<(), polygpu_sim::Error>(())
//! ```

mod counters;
mod device;
pub mod driver;
mod error;
mod execute;
pub mod foreign;
mod hardware;
mod host_values;
mod lanes;
mod memory;
mod program;
mod ptx;
mod rounding;
pub mod stand_in;

pub use counters::Counters;
pub use device::{Device, Kernel, Module, Shape};
pub use driver::{last_fault, last_refusal, set_dry, set_memory_limit, set_order_seed, take_counters, take_records};
pub use error::{Error, Fault, FaultKind, Status};
pub use execute::expand_format;
pub use host_values::{Argument, Scalar};
