//! Finds the GPU that a process uses: one that it has code for.

use polygpu_arch::Arch;

use crate::driver::{Api, Driver, Model};
use crate::failure::{Failure, Reason, Result};
use crate::namesakes;

pub struct Found {
    pub driver: Driver,
    pub device: i32,
    pub model: Model,
}

/// Which of a driver's devices to take.
#[derive(Clone, Copy, Default)]
pub enum Pick {
    #[default]
    First,
    /// The ranks of one machine take turns, among the devices that the code runs on.
    ForLocalRank(usize),
    /// `POLYGPU_DEVICE_INDEX`
    Index(usize),
}

/// The names of what a program was compiled for. With none, as when it has only data constructs, any GPU will do.
pub struct Architectures(pub Vec<String>);

impl Architectures {
    fn any(&self, suits: impl Fn(&Arch) -> bool) -> bool {
        self.0.is_empty() || self.0.iter().filter_map(|name| Arch::named(name)).any(suits)
    }

    /// Whether it is worth starting this driver.
    pub fn need(&self, api: Api) -> bool {
        self.any(|arch| arch.is_amd() == (api == Api::Hip))
    }

    pub fn run_on(&self, model: &Model) -> bool {
        self.any(|arch| match model {
            Model::Nvidia(capability) => !arch.is_amd() && arch.compute_capability <= *capability,
            Model::Amd(name) => arch.name == name,
        })
    }

    /// Says what to do about a GPU that none of them runs on.
    pub fn advice(&self, model: &Model) -> String {
        let (gpu, built) = (model.gpu(), self.0.join(", "));
        match model.arch() {
            Some(arch) => format!("the GPU is a {gpu}, and the code is for {built}: add --offload-arch={}", arch.name),
            None => format!("the GPU is a {gpu}, for which there is no --offload-arch; the code is for {built}"),
        }
    }
}

/// A device that the code runs on, or else just the driver's first.
pub fn find(driver: Driver, architectures: &Architectures, pick: Pick) -> Result<Found> {
    let describe = |device| Ok((device, driver.model(device)?));
    let devices = driver.devices()?.into_iter().map(describe).collect::<Result<Vec<_>>>()?;
    let usable: Vec<_> = devices.iter().filter(|(_, model)| architectures.run_on(model)).collect();
    let chosen = match pick {
        Pick::Index(index) if index >= devices.len() => {
            let count = devices.len();
            return Err(Failure::Unfit(format!("POLYGPU_DEVICE_INDEX is {index}, and the driver shows {count}")));
        }
        Pick::Index(index) => devices.get(index),
        Pick::ForLocalRank(rank) if !usable.is_empty() => Some(usable[rank % usable.len()]),
        _ => usable.first().copied().or(devices.first()),
    };
    let (device, model) = chosen.cloned().ok_or_else(|| Failure::Unfit("the driver has no device".into()))?;
    Ok(Found { driver, device, model })
}

pub fn find_with(api: Api, architectures: &Architectures, pick: Pick) -> Result<Found> {
    find(Driver::load(api).map_err(Failure::Unfit)?, architectures, pick)
}

/// Asks the drivers that there is code for, until one has a device that it runs on. [`Failure::Unfit`] says what the
/// user can do to get one.
pub fn find_any(architectures: &Architectures, pick: Pick) -> Result<Found> {
    let mut advice = None;
    let needed = [Api::Cuda, Api::Hip].into_iter().filter(|&api| architectures.need(api));
    for driver in needed.flat_map(Driver::load) {
        namesakes::check().map_err(Failure::Unfit)?;
        match find(driver, architectures, pick) {
            Ok(found) if architectures.run_on(&found.model) => return Ok(found),
            Ok(found) => _ = advice.get_or_insert_with(|| architectures.advice(&found.model)),
            Err(_) => {}
        }
    }
    Err(advice.map_or(Reason::NoDevice.into(), Failure::Unfit))
}
