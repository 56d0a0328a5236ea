//! What the process remembers about each region, in a table that is read and grown without locks.

use std::ffi::CString;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;
use std::{iter, ptr};

use polygpu_abi::{EncodedImage, RegionImage};

use crate::caller;
use crate::cost::Debt;
use crate::device::{Device, Shared, lock};
use crate::driver::output;
use crate::failure::{Failure, Reason, Result};
use crate::stats::RegionStats;

/// It is never freed, and holds no pointer into the image, whose library may be unloaded.
pub struct Region {
    pub image: RegionImage,
    pub debt: Debt,
    pub stats: RegionStats,
    hash: u64,
    compiling: Mutex<()>,
    compiled: OnceLock<Result<Compiled>>,
    next: Option<&'static Region>,
}

pub struct Compiled {
    /// One for each kernel of the image.
    pub functions: Vec<Shared>,
    pub seconds: f64,
}

static BUCKETS: [AtomicPtr<Region>; 256] = [const { AtomicPtr::new(ptr::null_mut()) }; 256];

fn chain(head: *mut Region) -> impl Iterator<Item = &'static Region> {
    // SAFETY: a bucket holds null or a leaked box, which is not changed once it is there.
    iter::successors(unsafe { head.as_ref() }, |region| region.next)
}

/// Every region that has been reached.
pub fn all() -> impl Iterator<Item = &'static Region> {
    BUCKETS.iter().flat_map(|bucket| chain(bucket.load(Ordering::Acquire)))
}

impl Region {
    pub fn of(encoded: EncodedImage) -> &'static Region {
        let bucket = &BUCKETS[encoded.hash as usize % BUCKETS.len()];
        loop {
            let head = bucket.load(Ordering::Acquire);
            if let Some(region) = chain(head).find(|region| region.hash == encoded.hash) {
                return region;
            }
            let region = Box::into_raw(Box::new(Region::new(encoded, chain(head).next())));
            if bucket.compare_exchange(head, region, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: no other thread has seen it.
                drop(unsafe { Box::from_raw(region) });
            }
        }
    }

    #[cold]
    fn new(encoded: EncodedImage, next: Option<&'static Region>) -> Region {
        let image = encoded.description().unwrap_or_else(|| caller::stop("the description of a region is corrupt"));
        Region {
            debt: Debt::for_compiling(encoded.code_bytes()),
            stats: RegionStats::default(),
            hash: encoded.hash,
            compiling: Mutex::default(),
            compiled: OnceLock::new(),
            next,
            image,
        }
    }

    pub fn stop(&self, message: &str) -> ! {
        let RegionImage { file, line, function, .. } = &self.image;
        caller::stop(&format!("{file}:{line}: in `{function}`: {message}"))
    }

    pub fn compiled(&self) -> Option<&Compiled> {
        self.compiled.get()?.as_ref().ok()
    }

    /// Needs a current context. Only a lack of memory is worth a second attempt.
    pub fn compile(&self, device: &Device, encoded: EncodedImage) -> Result<&Compiled> {
        let _one_at_a_time = lock(&self.compiling);
        let outcome = match self.compiled.get() {
            Some(outcome) => outcome,
            None => match self.load(device, encoded) {
                Err(failure) if failure.reason() == Reason::OutOfMemory => return Err(failure),
                outcome => self.compiled.get_or_init(|| outcome),
            },
        };
        outcome.as_ref().map_err(Failure::clone)
    }

    fn load(&self, device: &Device, encoded: EncodedImage) -> Result<Compiled> {
        let (start, capability) = (Instant::now(), device.compute_capability);
        let ptx = encoded.code_for(capability).ok_or_else(|| {
            Failure::Unfit(format!("it was not compiled for the device, an sm_{capability}; see --offload-arch"))
        })?;
        let module = device.driver.compile(ptx)?;
        let functions = self.image.kernels.iter().map(|kernel| {
            let name = CString::new(kernel.name.as_str()).unwrap_or_default();
            // SAFETY: the module is loaded, and `function` is a place for the result.
            output(|function| unsafe { device.driver.module_get_function(function, module, name.as_ptr()) }).map(Shared)
        });
        Ok(Compiled { functions: functions.collect::<Result<_>>()?, seconds: start.elapsed().as_secs_f64() })
    }
}
