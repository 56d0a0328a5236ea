//! Devices that are chosen in code. A process can have one of each kind.

use std::sync::{LazyLock, OnceLock};
use std::{fmt, ptr};

use polygpu_arch::Arch;

use super::DeviceError;
use crate::device;
use crate::discovery::{Architectures, Pick};
use crate::driver::Api;
use crate::failure::Result;
use crate::lane::Lane;
use crate::settings::{DeviceChoice, Settings};

/// They ask for no statistics and no reports.
pub(super) static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::default);

/// Which device to open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU, or else the host.
    Auto,
    /// An NVIDIA GPU, or else an AMD one.
    Gpu,
    Cuda,
    Hip,
    /// The PTX simulator, which checks kernels and is slow.
    Simulator,
    /// Nothing is offloaded, and buffers are ordinary memory.
    Host,
}

/// When loops over slices run on the device. Those that use a buffer do whenever they can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// When the cost model expects that to be faster, copies included.
    #[default]
    Auto,
    /// Whenever they can, with no regard to cost.
    Always,
    /// Not even with buffers.
    Never,
}

/// Where loops run, and under which [`Policy`]. Handles of one device are equal whatever their policies.
#[derive(Clone, Copy)]
pub struct Device {
    /// None for the host.
    pub(super) gpu: Option<&'static device::Device>,
    pub(super) policy: Policy,
}

impl Device {
    /// Starts the driver on the first call for a kind, and takes its first device.
    pub fn open(kind: DeviceKind) -> std::result::Result<Device, DeviceError> {
        static OPENED: [OnceLock<Result<device::Device>>; 3] = [const { OnceLock::new() }; 3];
        let (cell, choice) = match kind {
            DeviceKind::Auto => return Device::open(DeviceKind::Gpu).or_else(|_| Device::open(DeviceKind::Host)),
            DeviceKind::Gpu => {
                return Device::open(DeviceKind::Cuda).or_else(|error| Device::open(DeviceKind::Hip).or(Err(error)));
            }
            DeviceKind::Host => return Ok(Device { gpu: None, policy: Policy::Auto }),
            DeviceKind::Cuda => (&OPENED[0], DeviceChoice::Gpu(Api::Cuda)),
            DeviceKind::Hip => (&OPENED[1], DeviceChoice::Gpu(Api::Hip)),
            DeviceKind::Simulator => (&OPENED[2], DeviceChoice::Simulator),
        };
        match cell.get_or_init(|| device::Device::start(choice, &Architectures(Vec::new()), Pick::First)) {
            Ok(gpu) if gpu.model.arch().is_some() => Ok(Device { gpu: Some(gpu), policy: Policy::Auto }),
            Ok(gpu) => Err(DeviceError::Missing(format!("polygpu has no code for a {}", gpu.gpu()))),
            Err(failure) => Err(DeviceError::Missing(failure.to_string())),
        }
    }

    #[must_use]
    pub fn with_policy(self, policy: Policy) -> Device {
        Device { policy, ..self }
    }

    /// As its driver gives it, or `host`.
    pub fn name(&self) -> &'static str {
        self.gpu.map_or("host", |gpu| &gpu.name)
    }

    /// What code is compiled for. None for the host.
    pub fn arch(&self) -> Option<&'static Arch> {
        self.gpu?.model.arch()
    }
}

/// Queues `work` on a lane of the device, and waits for it.
pub(super) fn on_lane(gpu: &'static device::Device, work: impl FnOnce(&mut Lane) -> Result<()>) -> Result<()> {
    let _entered = gpu.enter()?;
    gpu.on_lane(&SETTINGS, work)
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        self.gpu.map(ptr::from_ref) == other.gpu.map(ptr::from_ref)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Device").field("name", &self.name()).field("policy", &self.policy).finish()
    }
}
