//! From kernel modules to encoded images. Clang works on AMD's code in the background, while later regions are analysed.

use std::num::NonZero;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use polygpu_abi::openmp::ModuleImage;
use polygpu_abi::{DeviceCode, RegionImage, chain_plans};
use polygpu_arch::Arch;
use polygpu_codegen::{amdgcn, ptx};
use polygpu_ir::{Diagnostic, Module};

use crate::{Error, amd_tools};

/// A kernel module as PTX or as LLVM IR.
#[derive(Clone)]
pub struct Printed {
    pub arch: &'static Arch,
    pub text: String,
}

pub fn print(module: &Module, arch: &'static Arch) -> Result<Printed, Diagnostic> {
    Ok(Printed { arch, text: if arch.is_amd() { amdgcn::print(module, arch)? } else { ptx::print(module, arch)? } })
}

pub trait Image {
    fn encode_with(self: Box<Self>, code: Vec<DeviceCode>) -> Vec<u8>;
}

impl Image for RegionImage {
    fn encode_with(self: Box<Self>, code: Vec<DeviceCode>) -> Vec<u8> {
        RegionImage { code, ..*self }.encode()
    }
}

impl Image for ModuleImage {
    fn encode_with(self: Box<Self>, code: Vec<DeviceCode>) -> Vec<u8> {
        ModuleImage { code, ..*self }.encode()
    }
}

/// The images of a region's plans, or of a module's, whose code may not be finished yet.
#[derive(Default)]
pub struct Encoding(Vec<(Box<dyn Image>, Vec<Job>)>);

enum Job {
    Done(DeviceCode),
    Running(JoinHandle<Result<DeviceCode, Error>>),
}

impl Encoding {
    pub fn start(plans: impl IntoIterator<Item = (impl Image + 'static, Vec<Printed>)>) -> Encoding {
        let start = |(image, code): (_, Vec<_>)| (Box::new(image) as _, code.into_iter().map(Job::start).collect());
        Encoding(plans.into_iter().map(start).collect())
    }

    pub fn finish(mut self) -> Result<Vec<u8>, Error> {
        let mut images = Vec::new();
        while let Some((image, jobs)) = self.0.pop() {
            let outcomes: Vec<_> = jobs.into_iter().map(Job::finish).collect();
            images.push(image.encode_with(outcomes.into_iter().collect::<Result<_, _>>()?));
        }
        Ok(chain_plans(images.into_iter().rev()))
    }
}

/// No tool and no temporary file outlives a compilation that fails.
impl Drop for Encoding {
    fn drop(&mut self) {
        self.0.drain(..).flat_map(|(_, jobs)| jobs).for_each(|job| _ = job.finish());
    }
}

impl Job {
    fn start(Printed { arch, text }: Printed) -> Job {
        if !arch.is_amd() {
            return Job::Done(DeviceCode::Ptx { compute_capability: arch.compute_capability, text });
        }
        Job::Running(thread::spawn(move || {
            let _core = Core::take();
            Ok(DeviceCode::CodeObject { arch: arch.name.into(), bytes: amd_tools::code_object(&text, arch)? })
        }))
    }

    fn finish(self) -> Result<DeviceCode, Error> {
        match self {
            Job::Done(code) => Ok(code),
            Job::Running(thread) => thread.join().unwrap_or_else(|_| Err(Error::Bug("clang could not be run".into()))),
        }
    }
}

/// The right to run one tool.
struct Core;

static BUSY_CORES: Mutex<usize> = Mutex::new(0);
static CORE_IS_FREE: Condvar = Condvar::new();

impl Core {
    fn take() -> Core {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let busy = BUSY_CORES.lock().unwrap_or_else(PoisonError::into_inner);
        *CORE_IS_FREE.wait_while(busy, |busy| *busy >= cores).unwrap_or_else(PoisonError::into_inner) += 1;
        Core
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        *BUSY_CORES.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        CORE_IS_FREE.notify_one();
    }
}
