//! Compiled functions in this process, and safe calls of them.

mod argument;
mod buffer;
mod kernel;

use std::fmt;
use std::sync::Mutex;

use polygpu_abi::RUNTIME_SYMBOL;
use polygpu_codegen::native::Jit;
use polygpu_ir::Type;
use polygpu_runtime::embedded::{self, Activity, Memory, Regions, Storage, Window};

use crate::confine::{Confined, Entry, Fixed, Site};
use crate::model::Location;
use crate::{Device, DeviceKind, Error, Messages};
use argument::Passed;
pub use argument::{Argument, Element, Parameter, ParameterKind, Scalar};
pub use buffer::Buffer;
pub use kernel::{Grid, Kernel};

type EntryPoint = unsafe extern "C" fn(windows: *mut Window, slots: *mut u64) -> u32;

/// The exported functions of a [`Program`](crate::Program), compiled for one device. Threads may share it.
///
/// Dropping it frees its code, on the host and on the device.
pub struct Executable {
    regions: Regions,
    entries: Vec<(Entry, EntryPoint)>,
    fixed: Vec<Fixed>,
    sites: Vec<Site>,
    messages: Messages,
    /// Owns the code. It is never locked: the mutex only says that threads may share it.
    _jit: Mutex<Jit>,
}

/// What a call has given and done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    pub results: Vec<Scalar>,
    pub activity: Activity,
}

/// Why a call is refused, or has stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    #[error("the module exports no function `{0}`")]
    NoSuchFunction(String),
    #[error("the function takes {expected} arguments, not {found}")]
    ArgumentCount { expected: usize, found: usize },
    #[error("the parameter `{parameter}` takes `{expected}`, not `{found}`")]
    ArgumentType { parameter: String, expected: ParameterKind, found: ParameterKind },
    #[error("the argument at position {position}, a `{found}`, is not a buffer of this device")]
    NotOnDevice { position: usize, found: ParameterKind },
    /// `index` and `length` count elements of the access's size.
    #[error("{location}: index {index} is outside `{array}`, whose length is {length}")]
    OutOfBounds { location: Location, array: String, index: i64, length: usize },
    #[error("{location}: `{array}` is read-only")]
    ReadOnly { location: Location, array: String },
    #[error("{location}: an integer division by zero, or one that overflows")]
    Division { location: Location },
    #[error("{count} elements from {start} on are outside a buffer whose length is {length}")]
    BufferRange { start: usize, count: usize, length: usize },
}

impl Run {
    /// Whether any loop has run on the device.
    pub fn ran_on_device(&self) -> bool {
        self.activity.offloaded > 0
    }
}

impl Executable {
    pub(crate) fn new(confined: Confined, device: Device, messages: Messages) -> Result<Executable, Error> {
        let Confined { host, miss, entries, fixed, sites } = confined;
        let symbols = [(RUNTIME_SYMBOL, std::ptr::from_ref(&embedded::RUNTIME).cast()), (&*miss, embedded::miss as _)];
        let jit = Jit::new(&host, &symbols).map_err(Error::input(&host.files))?;
        let with_code = |entry: Entry| {
            let code = jit.function(&entry.symbol).expect("`confine` exports each entry point");
            // SAFETY: `confine` gives entry points this signature.
            (entry, unsafe { std::mem::transmute::<*const u8, EntryPoint>(code) })
        };
        let entries = entries.into_iter().map(with_code).collect();
        Ok(Executable { regions: Regions::new(device), entries, fixed, sites, messages, _jit: Mutex::new(jit) })
    }

    /// The remarks that say which loops are offloaded, and why the others are not.
    pub fn messages(&self) -> &Messages {
        &self.messages
    }

    /// What an exported function takes.
    pub fn parameters(&self, function: &str) -> Result<&[Parameter], Error> {
        Ok(&self.entry(function)?.0.parameters)
    }

    /// Calls an exported function, and waits for it.
    ///
    /// The function reaches no memory but its arguments', and writes only those that are passed as `&mut`. As an index
    /// of a slice would, it stops at the first access outside an array; what it has written until then remains.
    pub fn call<'a>(&self, function: &str, arguments: impl IntoIterator<Item = Argument<'a>>) -> Result<Run, Error> {
        let (entry, code) = self.entry(function)?;
        let arguments: Vec<Argument> = arguments.into_iter().collect();
        self.check(entry, &arguments)?;

        let local = |fixed: &Fixed| match *fixed {
            Fixed::Local { bytes, .. } => Storage::zeroed(Device::open(DeviceKind::Host)?, bytes).map(Some),
            _ => Ok(None),
        };
        let mut locals = self.fixed.iter().map(local).collect::<Result<Vec<_>, _>>()?;
        let mut memories = Vec::with_capacity(self.fixed.len() + arguments.len());
        memories.extend(self.fixed.iter().zip(&mut locals).map(|own| match own {
            (_, Some(storage)) => Memory::StorageMut(storage),
            (&Fixed::Data { bytes, .. }, _) => Memory::Data(bytes),
            _ => Memory::Data(0),
        }));
        let mut slots = vec![0; arguments.len().max(entry.results.len())];
        for (argument, slot) in arguments.into_iter().zip(&mut slots) {
            memories.push(match argument.passed {
                Passed::Array(_, memory) => memory,
                Passed::Scalar(scalar) => {
                    *slot = scalar.parts().1;
                    Memory::Slice(&[])
                }
            });
        }
        // SAFETY: the code is confined to these windows, and has a slot for each parameter and result.
        let ending = unsafe { embedded::call(&self.regions, memories, |windows| code(windows, slots.as_mut_ptr())) }?;
        if let Some(site) = ending.status.checked_sub(1) {
            return Err(self.failure(entry, self.sites[site as usize], ending.miss).into());
        }
        let result = |(&ty, bits): (&Type, u64)| Scalar::from_slot(ty, bits);
        Ok(Run { results: entry.results.iter().zip(slots).map(result).collect(), activity: ending.activity })
    }

    fn entry(&self, function: &str) -> Result<&(Entry, EntryPoint), CallError> {
        let found = self.entries.iter().find(|(entry, _)| &*entry.name == function);
        found.ok_or_else(|| CallError::NoSuchFunction(function.to_owned()))
    }

    fn check(&self, entry: &Entry, arguments: &[Argument]) -> Result<(), CallError> {
        if arguments.len() != entry.parameters.len() {
            return Err(CallError::ArgumentCount { expected: entry.parameters.len(), found: arguments.len() });
        }
        for (position, (Parameter { name, kind }, argument)) in entry.parameters.iter().zip(arguments).enumerate() {
            let found = argument.kind();
            if !kind.accepts(found) {
                return Err(CallError::ArgumentType { parameter: name.clone(), expected: *kind, found });
            } else if let Passed::Array(_, memory) = &argument.passed
                && memory.device().is_some_and(|own| own != self.regions.device())
            {
                return Err(CallError::NotOnDevice { position, found });
            }
        }
        Ok(())
    }

    fn failure(&self, entry: &Entry, site: Site, miss: embedded::Miss) -> CallError {
        let location = |loc| Location::of(loc, &self.messages.files);
        let (location, bytes) = match site {
            Site::Access { loc, bytes } => (location(loc), bytes),
            Site::Division(loc) => return CallError::Division { location: location(loc) },
        };
        let array = match self.fixed.get(miss.window) {
            Some(Fixed::Nothing) => "null".to_owned(),
            Some(Fixed::Data { name, .. } | Fixed::Local { name, .. }) => name.to_string(),
            None => entry.parameters[miss.window - self.fixed.len()].name.clone(),
        };
        if miss.is_inside {
            return CallError::ReadOnly { location, array };
        }
        let (index, length) = (miss.offset.div_euclid(bytes.into()), miss.window_bytes / bytes as usize);
        CallError::OutOfBounds { location, array, index, length }
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let functions: Vec<_> = self.entries.iter().map(|(entry, _)| &entry.name).collect();
        f.debug_struct("Executable")
            .field("device", &self.regions.device())
            .field("functions", &functions)
            .finish_non_exhaustive()
    }
}
