//! What this machine has of each vendor, found as a program would find it.

use polygpu_arch::Arch;

use crate::driver::{Api, Driver, output};
use crate::failure::Result;

/// One GPU, in the driver's order.
pub struct InstalledGpu {
    pub name: String,
    /// `sm_90`, `gfx942`
    pub model: String,
    /// The newest architecture whose code it runs, if polygpu has one.
    pub arch: Option<&'static Arch>,
    pub memory_bytes: usize,
}

/// Why a vendor's library cannot be loaded, or else why it shows no GPUs, or else those.
pub type Inventory = std::result::Result<std::result::Result<Vec<InstalledGpu>, String>, String>;

/// NVIDIA's, then AMD's.
pub fn inventory() -> [Inventory; 2] {
    [Api::Cuda, Api::Hip].map(|api| Driver::load(api).map(|driver| gpus(&driver).map_err(|it| it.to_string())))
}

fn gpus(driver: &Driver) -> Result<Vec<InstalledGpu>> {
    let describe = |device| {
        // SAFETY: `bytes` is a place for the result.
        let memory_bytes = output(|bytes| unsafe { driver.device_total_mem(bytes, device) })?;
        let model = driver.model(device)?;
        Ok(InstalledGpu {
            name: driver.name(device)?,
            model: model.gpu().to_string(),
            arch: model.arch(),
            memory_bytes,
        })
    };
    driver.devices()?.into_iter().map(describe).collect()
}
