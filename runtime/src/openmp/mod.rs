//! OpenMP's device constructs and routines, as [`polygpu_abi::openmp`] describes them.
//!
//! A `construct` changes the mapping `table` for its `item`s, which gives a batch of copies for the one queue of
//! `transfers`. A target region then runs its `kernel` from one of the `modules`, or as `scheduled` code. Data may live
//! on the device, so a failure cannot be answered by running on the host: it stops the program.

mod console;
mod construct;
mod entry;
pub mod exports;
mod item;
mod kernel;
mod modules;
mod routines;
mod scheduled;
mod table;
mod transfers;

use std::sync::{LazyLock, Mutex, MutexGuard};

use polygpu_abi::openmp::HOST_DEVICE;

use crate::device::{self, Device, Entered, lock};
use crate::failure::{Failure, Reason, Result};
use crate::settings::{self, TargetOffload};

/// What newer versions of libgomp give as the default device when offloading is mandatory and they have none.
const LIBGOMP_NO_DEVICE: i64 = -4;

/// The device's data environment. Holding its lock makes a construct's maps one atomic step.
#[derive(Default)]
struct Environment {
    table: table::Table,
    modules: modules::Modules,
    transfers: transfers::Transfers,
}

static ENVIRONMENT: LazyLock<Mutex<Environment>> = LazyLock::new(Mutex::default);

/// The device, with its context current.
struct Target {
    device: &'static Device,
    _entered: Entered,
}

impl Target {
    fn enter(device: &'static Device) -> Result<Target> {
        Ok(Target { device, _entered: device.enter()? })
    }

    /// Has the variables of all files that have been registered.
    fn environment(&self) -> Result<MutexGuard<'static, Environment>> {
        let mut environment = lock(&ENVIRONMENT);
        let Environment { table, modules, .. } = &mut *environment;
        modules.declare_variables(self.device, table)?;
        Ok(environment)
    }
}

/// OpenMP's device 0. [`Failure::Declined`] means that there is none.
fn the_device() -> Result<&'static Device> {
    let settings = settings::get();
    if settings.forbids_offload() || settings.target_offload == TargetOffload::Disabled {
        return Err(Reason::Disabled.into());
    }
    device::get(settings, modules::architectures)
}

/// Whether the program has anything on the device, which the host's version of a construct would miss.
fn holds_data() -> bool {
    table::holds_data() || routines::holds_allocations()
}

fn no_such_device(number: i64) -> Failure {
    match settings::get().target_offload {
        TargetOffload::Mandatory => {
            Failure::Unfit(format!("OMP_TARGET_OFFLOAD is MANDATORY, but there is no device {number}"))
        }
        _ => Reason::NoDevice.into(),
    }
}

/// The device for a construct. [`Failure::Declined`] means the host, and any other failure that it cannot run.
fn choose_device(number: i64) -> Result<&'static Device> {
    let is_mandatory = settings::get().target_offload == TargetOffload::Mandatory;
    if number == HOST_DEVICE {
        return Err(Reason::HostChosen.into());
    }
    match (the_device(), number) {
        (Ok(device), 0 | LIBGOMP_NO_DEVICE) => Ok(device),
        (Ok(_), 1) => Err(Reason::HostChosen.into()),
        (Ok(_), _) => Err(no_such_device(number)),
        (Err(failure @ Failure::Declined(_)), _) if is_mandatory => {
            Err(Failure::Unfit(format!("OMP_TARGET_OFFLOAD is MANDATORY, but {failure}")))
        }
        (Err(Failure::Declined(Reason::Forked)), _) if holds_data() => {
            Err(Failure::Unfit("mapped data is on the device, which belongs to the parent process".into()))
        }
        (Err(failure), _) => Err(failure),
    }
}
