//! The one device of the process.
//!
//! The first process to ask for it owns it. Its forked children learn that from atomics alone, so they never meet a
//! lock that some thread of the parent held during the fork.

use std::ffi::{CStr, CString};
use std::process;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use polygpu_abi::{EncodedImage, Gpu, KernelInfo};

use crate::discovery::{self, Architectures, Found, Pick};
use crate::driver::{Attribute, Context, Displaced, Driver, Handle, Model, output};
use crate::failure::{CONTEXT_IS_DESTROYED, Failure, INVALID_VALUE, Reason, Result};
use crate::lane::Lane;
use crate::pool::Pool;
use crate::settings::{DeviceChoice, Settings};
use crate::shutdown::{self, Visit};
use crate::{caller, cost, crew};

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
    /// Its place among the driver's devices.
    pub index: i32,
    pub model: Model,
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
    context: Context,
    /// The address and the ID of an allocation that lives as long as the context does.
    witness: Option<(u64, u64)>,
    /// Why it cannot be entered any more. What runs on the host because of that must never meet the device again.
    loss: OnceLock<Failure>,
}

static OWNER: AtomicU32 = AtomicU32::new(0);
static DEVICE: OnceLock<Result<Device>> = OnceLock::new();

/// Opens the device on the first call: if it can, one that runs code for one of these architectures.
pub fn get(settings: &Settings, architectures: impl FnOnce() -> Vec<String>) -> Result<&'static Device> {
    let process = process::id();
    if OWNER.compare_exchange(0, process, Ordering::AcqRel, Ordering::Acquire).is_err_and(|owner| owner != process) {
        return Err(Reason::Forked.into());
    }
    DEVICE.get_or_init(|| Device::open(settings, &Architectures(architectures()))).as_ref().map_err(Failure::clone)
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
    fn open(settings: &Settings, architectures: &Architectures) -> Result<Device> {
        if settings.simulates() {
            polygpu_sim::set_dry(settings.device == DeviceChoice::DrySimulator);
            polygpu_sim::set_order_seed(settings.simulator_seed.unwrap_or(0));
            polygpu_sim::driver::set_device_count(settings.simulator_devices);
            if let Some(bytes) = settings.simulator_memory {
                polygpu_sim::set_memory_limit(bytes);
            }
        }
        // The driver starts threads of its own.
        let started = crew::without_signals(|| Device::start(settings.device, architectures, settings.pick));
        let device = match (started, settings.device == DeviceChoice::Auto) {
            (Ok(device), _) => device,
            (Err(Failure::Unfit(advice)), true) => {
                caller::report("warning", &format!("running on the host, since {advice}"));
                return Err(Reason::NoDevice.into());
            }
            (Err(_), true) if matches!(settings.pick, Pick::Index(_)) => {
                caller::report("warning", "running on the host, since POLYGPU_DEVICE_INDEX names no GPU");
                return Err(Reason::NoDevice.into());
            }
            (Err(failure), false) if failure.reason() == Reason::DeviceError => {
                return Err(Failure::Unfit(format!("the device that POLYGPU_DEVICE names is missing: {failure}")));
            }
            (Err(_), _) => return Err(Reason::NoDevice.into()),
        };
        device.model.arch().inspect(|arch| _ = cost::DEVICE_COSTS.set(arch.costs));
        if !device.driver.simulated {
            shutdown::precede_driver();
        }
        Ok(device)
    }

    /// Starts a driver and changes nothing else.
    pub fn start(choice: DeviceChoice, architectures: &Architectures, pick: Pick) -> Result<Device> {
        let start = Instant::now();
        let Found { driver, device, model } = match choice {
            DeviceChoice::Simulator | DeviceChoice::DrySimulator => {
                discovery::find(Driver::SIMULATOR, architectures, pick)?
            }
            DeviceChoice::Gpu(api) => discovery::find_with(api, architectures, pick)?,
            DeviceChoice::Auto => discovery::find_any(architectures, pick)?,
            DeviceChoice::Host => return Err(Reason::Disabled.into()),
        };
        let context = driver.context(device)?;
        // SAFETY: `bytes` is a place for the result.
        let memory = output(|bytes| unsafe { driver.device_total_mem(bytes, device) })?;
        let attribute = |attribute| driver.attribute(device, attribute);
        Ok(Device {
            // The program cannot reach the built-in simulator.
            witness: (!driver.simulated).then(|| allocate_witness(&driver, context)).transpose()?,
            name: driver.name(device)?,
            index: device,
            model,
            max_grid: [
                attribute(Attribute::MaxGridX)?,
                attribute(Attribute::MaxGridY)?,
                attribute(Attribute::MaxGridZ)?,
            ],
            max_pitch: attribute(Attribute::MaxPitch)?.into(),
            multiprocessors: attribute(Attribute::Multiprocessors)?,
            dry: choice == DeviceChoice::DrySimulator,
            startup_seconds: start.elapsed().as_secs_f64(),
            // A reused buffer would hide uninitialised reads and overruns from the simulator.
            pool: Pool::new(if driver.simulated { 0 } else { memory / 8 }),
            idle_lanes: Mutex::default(),
            copy_lanes: Mutex::default(),
            loss: OnceLock::new(),
            context,
            driver,
        })
    }

    pub fn gpu(&self) -> Gpu<'_> {
        self.model.gpu()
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
        let code = match self.gpu() {
            Gpu::Nvidia(capability) => encoded.code_for(capability).map(CStr::to_bytes_with_nul),
            Gpu::Amd(name) => encoded.code_object_for(name),
        };
        let missing = || Failure::Unfit(Architectures(encoded.architectures()).advice(&self.model));
        self.driver.load_module(code.ok_or_else(missing)?)
    }

    /// Needs no current context. A failure means that the context and all it held are gone.
    ///
    /// # Safety
    ///
    /// As for [`Driver::unload_module`].
    pub unsafe fn unload(&'static self, module: Shared) {
        // SAFETY: the caller's promise.
        let _ = self.enter().and_then(|_entered| unsafe { self.driver.unload_module(module.0) });
    }

    /// Needs a current context.
    pub fn function(&self, module: Handle, name: &str) -> Result<Shared> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the driver checks the handle, and `function` is a place for the result.
        output(|function| unsafe { self.driver.module_get_function(function, module, name.as_ptr()) }).map(Shared)
    }

    /// Needs a current context.
    pub fn entry(&self, module: Handle, info: &KernelInfo) -> Result<Entry> {
        let function = self.function(module, &info.name)?;
        Ok(Entry { function, dynamic_shared_bytes: self.driver.dynamic_shared_bytes(function.0, info.shared_bytes)? })
    }

    /// An idle lane, or a new one. Needs a current context.
    pub fn lane(&'static self, settings: &Settings) -> Result<Lane> {
        let idle = lock(&self.idle_lanes).pop();
        idle.map_or_else(|| Lane::new(self, settings.stats.is_some() && !settings.simulates()), Ok)
    }

    /// Runs `work` on a lane, and waits for what it has queued. Needs a current context.
    pub fn on_lane<T>(&'static self, settings: &Settings, work: impl FnOnce(&mut Lane) -> Result<T>) -> Result<T> {
        let mut lane = self.lane(settings)?;
        let (outcome, waited) = (work(&mut lane), lane.wait());
        lane.traffic = [0; 2];
        lock(&self.idle_lanes).push(lane);
        outcome.and_then(|result| waited.map(|()| result))
    }

    /// Makes the context current, above any that the program itself uses.
    pub fn enter(&'static self) -> Result<Entered> {
        if let Some(failure) = self.loss.get() {
            return Err(failure.clone());
        }
        self.try_to_enter().inspect_err(|failure| _ = failure.ruins_context().then(|| self.loss.set(failure.clone())))
    }

    fn try_to_enter(&'static self) -> Result<Entered> {
        let entered = Entered { _visit: Visit::begin()?, device: self, displaced: self.driver.enter(self.context)? };
        self.check_witness().map(|()| entered)
    }

    /// After `cudaDeviceReset` or `hipDeviceReset`, our handles dangle, and our addresses may be the program's.
    fn check_witness(&self) -> Result<()> {
        let Some((address, id)) = self.witness else { return Ok(()) };
        match self.driver.buffer_id(address) {
            Ok(found) if found == id => Ok(()),
            Ok(_) | Err(Failure::Driver { code: INVALID_VALUE | CONTEXT_IS_DESTROYED, .. }) => {
                Err(Failure::Driver { code: CONTEXT_IS_DESTROYED, message: "the program has reset the device".into() })
            }
            Err(failure) => Err(failure),
        }
    }
}

fn allocate_witness(driver: &Driver, context: Context) -> Result<(u64, u64)> {
    let displaced = driver.enter(context)?;
    // SAFETY: `address` is a place for the result.
    let address = output(|address| unsafe { driver.mem_alloc(address, 1) });
    let witness = address.and_then(|address| Ok((address, driver.buffer_id(address)?)));
    driver.leave(displaced);
    witness
}

/// The device's context is current while this lives.
pub struct Entered {
    device: &'static Device,
    displaced: Displaced,
    _visit: Visit,
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.device.driver.leave(self.displaced);
    }
}
