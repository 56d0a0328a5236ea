//! What the process remembers about each region, in a table that is read and grown without locks. The library's
//! regions are not in it: [they](crate::embedded::Regions) belong to their code.

use std::ffi::CStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;
use std::{iter, ptr};

use polygpu_abi::{EncodedImage, RegionImage};

use crate::cost::Debt;
use crate::device::{Device, Entry, Shared, lock};
use crate::failure::{Failure, Reason, Result};
use crate::observe::Observed;
use crate::settings::Settings;
use crate::stats::RegionStats;
use crate::windows::LastWindows;
use crate::{caller, verify};

/// One in the table is never freed, and holds no pointer into the image, whose library may be unloaded.
pub struct Region {
    pub image: RegionImage,
    pub debt: Debt,
    pub stats: RegionStats,
    pub last_windows: LastWindows,
    pub observed: Observed,
    is_listed: AtomicBool,
    hash: u64,
    /// Locked while compiling. It outlasts an attempt that runs out of memory.
    module: Mutex<Option<Shared>>,
    compiled: OnceLock<Result<Compiled>>,
    next: Option<&'static Region>,
}

pub struct Compiled {
    /// One for each kernel of the image.
    pub functions: Vec<Entry>,
    pub seconds: f64,
}

static BUCKETS: [AtomicPtr<Region>; 256] = [const { AtomicPtr::new(ptr::null_mut()) }; 256];

fn chain(head: *mut Region) -> impl Iterator<Item = &'static Region> {
    // SAFETY: a bucket holds null or a leaked box, which is not changed once it is there.
    iter::successors(unsafe { head.as_ref() }, |region| region.next)
}

/// Every region that has been reached.
pub fn all() -> impl Iterator<Item = &'static Region> {
    BUCKETS
        .iter()
        .flat_map(|bucket| chain(bucket.load(Ordering::Acquire)))
        .filter(|region| region.is_listed.load(Ordering::Relaxed))
}

impl Region {
    pub fn of(encoded: EncodedImage) -> &'static Region {
        Region::find(encoded.hash, || Region::decode(encoded))
    }

    /// The scheduled form of a target region, whose runs are counted for its construct.
    pub fn unlisted(encoded: EncodedImage) -> &'static Region {
        Region::find(encoded.hash, || Region { is_listed: false.into(), ..Region::decode(encoded) })
    }

    /// An OpenMP construct, which has a place and statistics, but no code of its own.
    pub fn of_construct(file: &CStr, line: u32, function: &CStr) -> &'static Region {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((file, line, function));
        Region::find(hash, || {
            let [file, function] = [file, function].map(|text| text.to_string_lossy().into_owned());
            Region::new(RegionImage { file, line, function, ..RegionImage::default() }, 0)
        })
    }

    fn find(hash: u64, new: impl Fn() -> Region) -> &'static Region {
        let bucket = &BUCKETS[hash as usize % BUCKETS.len()];
        loop {
            let head = bucket.load(Ordering::Acquire);
            if let Some(region) = chain(head).find(|region| region.hash == hash) {
                return region;
            }
            let region = Box::into_raw(Box::new(Region { hash, next: chain(head).next(), ..new() }));
            if bucket.compare_exchange(head, region, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: no other thread has seen it.
                drop(unsafe { Box::from_raw(region) });
            }
        }
    }

    #[cold]
    pub fn decode(encoded: EncodedImage) -> Region {
        let image = encoded.description().unwrap_or_else(|| caller::stop("the description of a region is corrupt"));
        Region::new(image, encoded.code_bytes())
    }

    fn new(image: RegionImage, code_bytes: usize) -> Region {
        Region {
            debt: Debt::for_compiling(code_bytes),
            stats: RegionStats::default(),
            last_windows: LastWindows::default(),
            observed: Observed::default(),
            is_listed: true.into(),
            hash: 0,
            module: Mutex::default(),
            compiled: OnceLock::new(),
            next: None,
            image,
        }
    }

    /// Lets the plan for the device that has been opened stand for this one, which ran until then.
    pub fn hand_over_to(&self, plan: &Region) {
        if self.is_listed.swap(false, Ordering::Relaxed) {
            plan.debt.take_over(&self.debt);
            plan.stats.take_over(&self.stats);
        }
    }

    pub fn is_verified(&self) -> bool {
        !self.image.verified_stores.is_empty()
    }

    /// A run stays on the host. `grounds` is what observers are told beside the failure.
    pub fn decline(&self, settings: &Settings, failure: &Failure, grounds: impl FnOnce() -> String) {
        self.stats.count_decline(settings, failure);
        if self.is_verified() {
            verify::count_unverified(failure);
        }
        if let Some(observers) = &settings.observers {
            observers.declined(self, failure, grounds);
        }
    }

    /// ``FILE:LINE: in `FUNCTION` ``
    pub fn place(&self) -> String {
        let RegionImage { file, line, function, .. } = &self.image;
        format!("{file}:{line}: in `{function}`")
    }

    pub fn stop(&self, message: &str) -> ! {
        caller::stop(&format!("{}: {message}", self.place()))
    }

    /// It may be loaded even if compiling has failed.
    pub fn module(&self) -> Option<Shared> {
        *lock(&self.module)
    }

    pub fn compiled(&self) -> Option<&Compiled> {
        self.compiled.get()?.as_ref().ok()
    }

    /// Needs a current context. Only a lack of memory is worth a second attempt.
    pub fn compile(&self, device: &Device, encoded: EncodedImage) -> Result<&Compiled> {
        let mut module = lock(&self.module);
        let outcome = match self.compiled.get() {
            Some(outcome) => outcome,
            None => match self.load(device, encoded, &mut module) {
                Err(failure) if failure.reason() == Reason::OutOfMemory => {
                    device.pool.release(&device.driver);
                    return Err(failure);
                }
                outcome => self.compiled.get_or_init(|| outcome),
            },
        };
        outcome.as_ref().map_err(Failure::clone)
    }

    fn load(&self, device: &Device, encoded: EncodedImage, module: &mut Option<Shared>) -> Result<Compiled> {
        let start = Instant::now();
        let Shared(module) = *module.insert(module.map_or_else(|| device.load(encoded).map(Shared), Ok)?);
        let functions = self.image.kernels.iter().map(|kernel| device.entry(module, kernel));
        Ok(Compiled { functions: functions.collect::<Result<_>>()?, seconds: start.elapsed().as_secs_f64() })
    }
}
