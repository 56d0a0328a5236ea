//! Kernels that the caller brings, and launches itself.

use std::fmt;

use super::device::on_lane;
use super::{Device, DeviceError, Memory};
use crate::device::{self, Shared};
use crate::driver::{Api, KernelCall};
use crate::lane::Direction;

pub struct Kernel {
    device: Device,
    gpu: &'static device::Device,
    module: Shared,
    function: Shared,
}

pub enum KernelArgument<'a> {
    Scalar {
        bits: u64,
        bytes: u32,
    },
    /// A storage of the kernel's device.
    Memory(Memory<'a>),
}

impl Kernel {
    pub fn load(device: Device, code: &[u8], name: &str) -> Result<Kernel, DeviceError> {
        let gpu = device.gpu.ok_or_else(|| DeviceError::Missing("the host runs no kernels".into()))?;
        let _entered = gpu.enter()?;
        // PTX is a C string, and one more byte does no harm to a code object.
        let module = Shared(gpu.driver.load_module(&[code, &[0]].concat())?);
        // SAFETY: nothing has used the module, and nothing will.
        let function = gpu.function(module.0, name).inspect_err(|_| unsafe { gpu.unload(module) })?;
        Ok(Kernel { device, gpu, module, function })
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// # Safety
    ///
    /// The arguments must be the kernel's, and it must access no other memory.
    pub unsafe fn launch(
        &self,
        blocks: [u32; 3],
        threads: [u32; 3],
        arguments: Vec<KernelArgument>,
    ) -> Result<(), DeviceError> {
        if blocks.contains(&0) {
            return Ok(());
        }
        let (mut slots, mut end) = (Vec::<u64>::new(), 0u32);
        for argument in &arguments {
            let (bits, bytes) = match argument {
                &KernelArgument::Scalar { bits, bytes } => (bits & u64::MAX >> (64 - 8 * bytes), bytes),
                KernelArgument::Memory(memory) => {
                    let storage = memory.storage().expect("the caller passes only storages");
                    storage.bring(Direction::ToDevice, memory.is_writable())?;
                    (storage.address().unwrap_or(0), 8)
                }
            };
            // CUDA takes each parameter by itself. HIP takes them laid out as a struct.
            let offset = end.next_multiple_of(if self.gpu.driver.api() == Api::Hip { bytes } else { 8 });
            slots.resize(offset as usize / 8 + 1, 0);
            slots[offset as usize / 8] |= bits << (8 * (offset % 8));
            end = offset + bytes;
        }
        Ok(on_lane(self.gpu, |lane| {
            // SAFETY: the caller's promise.
            let launched = unsafe {
                self.gpu.driver.launch(
                    KernelCall {
                        function: self.function.0,
                        grid: blocks,
                        block: threads,
                        dynamic_shared_bytes: 0,
                        slots: &slots,
                    },
                    lane.stream,
                )
            };
            // They are not those of the thread's next region.
            lane.simulated_counters();
            launched
        })?)
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: each launch has waited for its kernel.
        unsafe { self.gpu.unload(self.module) };
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Kernel").field("device", &self.device).finish_non_exhaustive()
    }
}
