//! The `POLYGPU_*` variables and `OMP_TARGET_OFFLOAD`, read once.

use std::env;
use std::path::{self, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::discovery::Pick;
use crate::driver::{Api, Driver};
use crate::observe::Observers;
use crate::rank::Rank;
use crate::{RUNTIME, caller, cost};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Gpu(Api),
    Simulator,
    DrySimulator,
    Host,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Offload {
    #[default]
    Auto,
    Never,
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TargetOffload {
    #[default]
    Default,
    Mandatory,
    Disabled,
}

#[derive(Default)]
pub struct Settings {
    pub device: DeviceChoice,
    pub pick: Pick,
    pub rank: Option<Rank>,
    pub offload: Offload,
    pub target_offload: TargetOffload,
    pub stats: Option<PathBuf>,
    pub observers: Option<Observers>,
    pub verify_tolerance: Option<f64>,
    pub simulator_devices: u16,
    pub simulator_seed: Option<u64>,
    pub simulator_memory: Option<u64>,
    /// The process that read them, as opposed to its forked children.
    pub process: u32,
}

/// Not a `OnceLock`, on which a child forked during the initialisation would wait for ever.
static SETTINGS: AtomicPtr<Settings> = AtomicPtr::new(ptr::null_mut());

/// Stops the program if a variable is wrong.
pub fn get() -> &'static Settings {
    // SAFETY: it is null or a leaked box.
    unsafe { SETTINGS.load(Ordering::Acquire).as_ref() }.unwrap_or_else(initialise)
}

#[cold]
fn initialise() -> &'static Settings {
    let settings = Box::leak(Box::new(Settings::read().unwrap_or_else(|message| caller::stop(&message))));
    if SETTINGS.compare_exchange(ptr::null_mut(), settings, Ordering::AcqRel, Ordering::Acquire).is_ok() {
        settings.observers.iter().for_each(Observers::start);
        if settings.forbids_offload() {
            settings.raise_min_work(f64::INFINITY);
        } else if settings.offload == Offload::Auto {
            settings.raise_min_work(cost::MIN_WORK);
        }
    }
    get()
}

impl DeviceChoice {
    fn simulates(self) -> bool {
        matches!(self, DeviceChoice::Simulator | DeviceChoice::DrySimulator)
    }
}

impl Settings {
    fn read() -> Result<Settings, String> {
        let device = match text("POLYGPU_DEVICE").as_deref() {
            None | Some("auto") => DeviceChoice::Auto,
            Some("cuda") => DeviceChoice::Gpu(Api::Cuda),
            Some("hip") => DeviceChoice::Gpu(Api::Hip),
            Some("sim") => DeviceChoice::Simulator,
            Some("sim-dry") => DeviceChoice::DrySimulator,
            Some("host") => DeviceChoice::Host,
            Some(other) => {
                return Err(format!("POLYGPU_DEVICE={other}: expected auto, cuda, hip, sim, sim-dry or host"));
            }
        };
        let offload = match text("POLYGPU_OFFLOAD").as_deref() {
            None | Some("auto") => Offload::Auto,
            Some("never") => Offload::Never,
            Some("always") => Offload::Always,
            Some(other) => return Err(format!("POLYGPU_OFFLOAD={other}: expected auto, never or always")),
        };
        // The host's OpenMP library reads it too, and warns about any other value.
        let target_offload = match text("OMP_TARGET_OFFLOAD").map(|value| value.trim().to_lowercase()).as_deref() {
            Some("mandatory") => TargetOffload::Mandatory,
            Some("disabled") => TargetOffload::Disabled,
            _ => TargetOffload::Default,
        };
        if let DeviceChoice::Gpu(api) = device
            && offload != Offload::Never
        {
            // Cheap beside starting the driver, which waits until a region is worth it.
            let name = text("POLYGPU_DEVICE").unwrap_or_default();
            Driver::load(api).map_err(|cause| format!("POLYGPU_DEVICE={name}: {cause}"))?;
        }
        let rank = Rank::of_this_process();
        let for_rank = rank.map_or(Pick::First, |rank| Pick::ForLocalRank(rank.local));
        Ok(Settings {
            device,
            pick: number("POLYGPU_DEVICE_INDEX")?.map_or(for_rank, Pick::Index),
            rank,
            offload,
            target_offload,
            stats: file("POLYGPU_STATS"),
            verify_tolerance: text("POLYGPU_VERIFY_TOLERANCE").map(tolerance).transpose()?,
            observers: Observers::read(device.simulates())?,
            simulator_devices: number("POLYGPU_SIM_DEVICES")?.unwrap_or(1),
            simulator_seed: number("POLYGPU_SIM_SEED")?,
            simulator_memory: number("POLYGPU_SIM_MEMORY")?,
            process: std::process::id(),
        })
    }

    pub fn forbids_offload(&self) -> bool {
        self.device == DeviceChoice::Host || self.offload == Offload::Never
    }

    pub fn simulates(&self) -> bool {
        self.device.simulates()
    }

    pub fn counts_every_run(&self) -> bool {
        self.stats.is_some() || self.observers.is_some()
    }

    /// Keeps smaller regions from calling the runtime at all, unless every run must be counted.
    pub fn raise_min_work(&self, work: f64) {
        if !self.counts_every_run() {
            // Positive floats are ordered as their bits are.
            RUNTIME.min_work.fetch_max(work.to_bits(), Ordering::Relaxed);
        }
    }
}

/// An empty variable counts as unset.
pub fn text(name: &str) -> Option<String> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}

/// The file that a variable names. Each MPI rank has its own.
pub fn file(name: &str) -> Option<PathBuf> {
    // A set-user-ID program must not write where its caller says. Any program may change its directory.
    let path = env::var_os(name).filter(|_| !caller::is_privileged()).and_then(|file| path::absolute(file).ok())?;
    Some(if let Some(rank) = Rank::of_this_process() { rank.own_file(path) } else { path })
}

fn tolerance(text: String) -> Result<f64, String> {
    let fraction = text.parse().ok().filter(|fraction| (0.0..=1.0).contains(fraction));
    fraction.ok_or_else(|| format!("POLYGPU_VERIFY_TOLERANCE={text}: expected a fraction from 0 to 1, such as 1e-6"))
}

fn number<T: std::str::FromStr>(name: &str) -> Result<Option<T>, String> {
    text(name).map(|value| value.parse().map_err(|_| format!("{name}={value}: expected a whole number"))).transpose()
}
