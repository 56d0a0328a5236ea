//! What the runtime remembers about the regions of one piece of compiled code, for as long as that code lives.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use polygpu_abi::EncodedImage;

use super::Device;
use crate::device::lock;
use crate::region::Region;

/// Those that calls have reached, with their modules on one device. Dropping it unloads them.
///
/// Identical code elsewhere has records and modules of its own.
pub struct Regions {
    device: Device,
    /// By the hash of their image. None is removed before the drop.
    reached: Mutex<HashMap<u64, Arc<Region>>>,
}

impl Regions {
    pub fn new(device: Device) -> Regions {
        Regions { device, reached: Mutex::default() }
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// # Safety
    ///
    /// The result, and any session of it, must not outlive `self`.
    pub(super) unsafe fn find(&self, encoded: EncodedImage) -> &'static Region {
        let mut reached = lock(&self.reached);
        let region = reached.entry(encoded.hash).or_insert_with(|| Arc::new(Region::decode(encoded)));
        // SAFETY: it stays where it is until `self` is dropped.
        unsafe { &*Arc::as_ptr(region) }
    }
}

impl Drop for Regions {
    fn drop(&mut self) {
        let Some(gpu) = self.device.gpu else { return };
        for module in lock(&self.reached).values().filter_map(|region| region.module()) {
            // SAFETY: a call borrows `self`, and its sessions have waited for their kernels and freed their graphs.
            unsafe { gpu.unload(module) };
        }
    }
}
