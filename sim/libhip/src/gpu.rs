//! The GPUs that the stand-in shows. Their numbers are not taken from the compiler's table, so that a mistake there is
//! found here. They are small, which keeps the launches of OpenMP kernels small.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;

use crate::calls::SETTINGS;
use crate::error::{self, Result, refuse};

pub const COMPUTE_UNITS: u32 = 8;
pub const UNIT_THREADS: u32 = 2048;
pub const LDS_BYTES: u32 = 64 << 10;
pub const MAX_GROUP_THREADS: u32 = 1024;
pub const MAX_PITCH: u32 = i32::MAX as u32;
/// What the attributes say.
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
/// What `hipDeviceSetLimit` accepts, and the most that a launch then gets.
pub const MAX_STACK_LIMIT: usize = (128 << 10) - 16;
pub const MAX_DYNAMIC_STACK_BYTES: usize = 16 << 10;

pub static STACK_LIMIT: AtomicUsize = AtomicUsize::new(1024);

thread_local! {
    pub static CURRENT: Cell<i32> = const { Cell::new(0) };
}

pub struct Gpu {
    pub processor: String,
    pub wavefront_size: u32,
}

impl Gpu {
    pub fn named(processor: &str) -> Gpu {
        Gpu { processor: processor.into(), wavefront_size: if processor.starts_with("gfx9") { 64 } else { 32 } }
    }

    pub fn numbered(device: i32) -> Result<&'static Gpu> {
        let gpu = usize::try_from(device).ok().and_then(|index| SETTINGS.gpus.get(index));
        gpu.map_or_else(|| refuse(error::INVALID_DEVICE, format!("there is no device {device}")), Ok)
    }

    /// `gcnArchName`. Only the data centre's GPUs have features.
    pub fn target_id(&self) -> String {
        format!("{}{}", self.processor, if self.wavefront_size == 64 { ":sramecc+:xnack-" } else { "" })
    }

    /// The value of a `hipDeviceAttribute_t`.
    pub fn attribute(attribute: i32) -> Option<u32> {
        Some(match attribute {
            29..=31 => MAX_GRID[attribute as usize - 29],
            58 => MAX_PITCH,
            63 => COMPUTE_UNITS,
            _ => return None,
        })
    }
}
