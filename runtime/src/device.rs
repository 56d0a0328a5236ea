//! The one device of the process.
//!
//! The first process to ask for it owns it. Its forked children learn that from atomics alone, so they never meet a
//! lock that some thread of the parent held during the fork.

use std::ffi::CString;
use std::marker::PhantomData;
use std::process;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use polygpu_abi::{EncodedImage, KernelInfo};
use polygpu_arch::Arch;

use crate::cost;
use crate::driver::{self, Driver, Handle, output};
use crate::failure::{Failure, Reason, Result};
use crate::lane::Lane;
use crate::pool::Pool;
use crate::settings::{DeviceChoice, Settings};

/// A kernel that is ready to be launched.
#[derive(Clone, Copy)]
pub struct Entry {
    pub function: Shared,
    pub dynamic_shared_bytes: u32,
}

/// A handle that is shared between threads.
#[derive(Clone, Copy)]
pub struct Shared(pub Handle);

// SAFETY: the driver's handles may be used by any thread.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

pub struct Device {
    pub driver: Driver,
    pub name: String,
    pub compute_capability: u32,
    pub max_grid: [u32; 3],
    pub max_pitch: u64,
    pub multiprocessors: u32,
    /// Copies and launches are only recorded.
    pub dry: bool,
    pub startup_seconds: f64,
    pub pool: Pool,
    pub idle_lanes: Mutex<Vec<Lane>>,
    /// Idle ones for the threads of large copies.
    pub copy_lanes: Mutex<Vec<Lane>>,
    context: Shared,
}

static OWNER: AtomicU32 = AtomicU32::new(0);
static DEVICE: OnceLock<Result<Device>> = OnceLock::new();

/// Opens the device on the first call.
pub fn get(settings: &Settings) -> Result<&'static Device> {
    let process = process::id();
    if OWNER.compare_exchange(0, process, Ordering::AcqRel, Ordering::Acquire).is_err_and(|owner| owner != process) {
        return Err(Reason::Forked.into());
    }
    DEVICE.get_or_init(|| Device::open(settings)).as_ref().map_err(Failure::clone)
}

/// The device, if this process has opened it.
pub fn opened() -> Option<&'static Device> {
    DEVICE.get()?.as_ref().ok().filter(|_| OWNER.load(Ordering::Acquire) == process::id())
}

/// Poisoning is ignored: a panic cannot leave an entry point, so it ends the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Device {
    fn open(settings: &Settings) -> Result<Device> {
        let opened = Device::start(settings);
        match opened {
            // SAFETY: the handler is a plain function of this library, which runs it before it is unloaded.
            Ok(_) => _ = unsafe { libc::atexit(release_idle_memory) },
            Err(failure) if failure.reason() == Reason::DeviceError && settings.device != DeviceChoice::Auto => {
                return Err(Failure::Unfit(format!("the device that POLYGPU_DEVICE names is missing: {failure}")));
            }
            Err(_) => return Err(Reason::NoDevice.into()),
        }
        opened
    }

    fn start(settings: &Settings) -> Result<Device> {
        let start = Instant::now();
        let dry = settings.device == DeviceChoice::DrySimulator;
        let driver = if settings.simulates() {
            polygpu_sim::set_dry(dry);
            polygpu_sim::set_order_seed(settings.simulator_seed.unwrap_or(0));
            if let Some(bytes) = settings.simulator_memory {
                polygpu_sim::set_memory_limit(bytes);
            }
            Driver::SIMULATOR
        } else {
            Driver::load().map_err(Failure::Unfit)?
        };
        let device = *driver.devices()?.first().ok_or_else(|| Failure::Unfit("the driver has no device".into()))?;
        // SAFETY: each pointer is a place for a result.
        let (context, memory) = unsafe {
            let context = output(|context| driver.device_primary_ctx_retain(context, device))?;
            (context, output(|bytes| driver.device_total_mem(bytes, device))?)
        };
        let compute_capability = driver.compute_capability(device)?;
        Arch::for_device(compute_capability).inspect(|arch| _ = cost::DEVICE_COSTS.set(arch.costs));
        let [x, y, z] = driver::ATTRIBUTE_MAX_GRID.map(|attribute| driver.attribute(device, attribute));
        Ok(Device {
            name: driver.name(device)?,
            compute_capability,
            max_grid: [x?, y?, z?],
            max_pitch: driver.attribute(device, driver::ATTRIBUTE_MAX_PITCH)?.into(),
            multiprocessors: driver.attribute(device, driver::ATTRIBUTE_MULTIPROCESSORS)?,
            dry,
            startup_seconds: start.elapsed().as_secs_f64(),
            // A reused buffer would hide uninitialised reads and overruns from the simulator.
            pool: Pool::new(if driver.simulated { 0 } else { memory / 8 }),
            idle_lanes: Mutex::default(),
            copy_lanes: Mutex::default(),
            context: Shared(context),
            driver,
        })
    }

    /// The most blocks of a kernel that run at once. Needs a current context.
    pub fn wave(&self, function: Shared, threads: u32) -> Result<u64> {
        // SAFETY: the driver checks the handle, and `blocks` is a place for the result.
        let blocks =
            output(|blocks| unsafe { self.driver.occupancy_max_active_blocks(blocks, function.0, threads as i32, 0) })?;
        Ok(u64::from(self.multiprocessors) * blocks.max(1) as u64)
    }

    /// Gives the image's module. Needs a current context.
    pub fn load(&self, encoded: EncodedImage) -> Result<Handle> {
        let capability = self.compute_capability;
        self.driver.compile(encoded.code_for(capability).ok_or_else(|| {
            Failure::Unfit(format!("it was not compiled for the device, an sm_{capability}; see --offload-arch"))
        })?)
    }

    /// Needs a current context.
    pub fn function(&self, module: Handle, name: &str) -> Result<Shared> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the driver checks the handle, and `function` is a place for the result.
        output(|function| unsafe { self.driver.module_get_function(function, module, name.as_ptr()) }).map(Shared)
    }

    /// A kernel that declares none of its shared memory takes it at launch. Needs a current context.
    pub fn entry(&self, module: Handle, info: &KernelInfo) -> Result<Entry> {
        let (function, driver) = (self.function(module, &info.name)?, &self.driver);
        // SAFETY: the driver checks the handle, and `bytes` is a place for the result.
        let declared = || {
            output(|bytes| unsafe {
                driver.func_get_attribute(bytes, driver::FUNCTION_STATIC_SHARED_BYTES, function.0)
            })
        };
        if info.shared_bytes <= polygpu_arch::Arch::DEFAULT.static_shared_bytes || declared()? > 0 {
            return Ok(Entry { function, dynamic_shared_bytes: 0 });
        }
        // SAFETY: the driver checks the handle.
        unsafe {
            driver.func_set_attribute(function.0, driver::FUNCTION_MAX_DYNAMIC_SHARED_BYTES, info.shared_bytes as i32)
        }?;
        Ok(Entry { function, dynamic_shared_bytes: info.shared_bytes })
    }

    /// An idle lane, or a new one. Needs a current context.
    pub fn lane(&'static self, settings: &Settings) -> Result<Lane> {
        let idle = lock(&self.idle_lanes).pop();
        idle.map_or_else(|| Lane::new(self, settings.stats.is_some() && !settings.simulates()), Ok)
    }

    /// Makes the context current, above any that the program itself uses.
    pub fn enter(&'static self) -> Result<Entered> {
        // SAFETY: the context is retained for ever.
        unsafe { self.driver.ctx_push_current(self.context.0) }?;
        Ok(Entered { device: self, on_this_thread: PhantomData })
    }
}

/// The device's context is current while this lives.
pub struct Entered {
    device: &'static Device,
    on_this_thread: PhantomData<*const ()>,
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed it on this thread, and `popped` is a place for the result.
        let _ = output(|popped| unsafe { self.device.driver.ctx_pop_current(popped) });
    }
}

/// A shared library with its own runtime may be loaded and unloaded many times, while the context lives on.
extern "C" fn release_idle_memory() {
    // The simulator's memory goes with the process, and another thread may hold its lock for a whole kernel.
    let Some(device) = opened().filter(|device| !device.driver.simulated) else { return };
    if let Ok(_entered) = device.enter() {
        device.pool.release(&device.driver);
        lock(&device.idle_lanes).clear();
        lock(&device.copy_lanes).clear();
    }
}
