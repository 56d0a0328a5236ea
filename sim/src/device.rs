//! One simulated GPU, behind a safe interface.

use crate::counters::Counters;
use crate::error::{Error, Result, Status};
use crate::execute::{self, Workspace};
use crate::host_values::{Argument, Scalar};
use crate::memory::GlobalMemory;
use crate::memory::shadow::Stamp;
use crate::program::{Entry, Program};
use crate::{foreign, hardware, ptx};
use std::collections::BTreeMap;

/// A loaded module of one [`Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Module(pub(crate) u32);

/// A kernel of a loaded module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub(crate) module: Module,
    pub(crate) entry: u32,
}

/// The size of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
}

impl Shape {
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Shape {
        Shape { grid, block, dynamic_shared_bytes: 0 }
    }

    pub fn linear(blocks: u32, threads: u32) -> Shape {
        Shape::new([blocks, 1, 1], [threads, 1, 1])
    }

    pub fn with_shared_bytes(self, dynamic_shared_bytes: u32) -> Shape {
        Shape { dynamic_shared_bytes, ..self }
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.grid.iter().map(|&extent| u64::from(extent)).product()
    }

    pub(crate) fn block_threads(&self) -> u32 {
        self.block.iter().product()
    }
}

/// A GPU with its own memory and modules. Unlike the driver's device, it goes on working after a fault.
pub struct Device {
    pub(crate) memory: GlobalMemory,
    pub(crate) dry: bool,
    order_seed: u64,
    pub(crate) modules: BTreeMap<u32, Program>,
    modules_ever_loaded: u32,
    workspace: Workspace,
}

impl Default for Device {
    fn default() -> Device {
        Device::new()
    }
}

impl Device {
    pub fn new() -> Device {
        Device {
            memory: GlobalMemory::new(),
            dry: false,
            order_seed: 0,
            modules: BTreeMap::new(),
            modules_ever_loaded: 0,
            workspace: Workspace::default(),
        }
    }

    /// In dry mode, launches and copies are validated and then skipped.
    pub fn set_dry(&mut self, dry: bool) {
        self.dry = dry;
    }

    /// Blocks and warps run in ascending order under seed 0, and in another order under each other seed.
    pub fn set_order_seed(&mut self, seed: u64) {
        self.order_seed = seed;
    }

    pub fn set_memory_limit(&mut self, bytes: u64) {
        self.memory.limit = bytes;
    }

    /// Drops all memory and modules, and keeps the settings.
    pub(crate) fn reset(&mut self) {
        let limit = self.memory.limit;
        self.modules.clear();
        self.memory = GlobalMemory::new();
        self.memory.limit = limit;
    }

    pub fn load(&mut self, ptx: &str) -> Result<Module> {
        let program = ptx::load(ptx, &mut self.memory)?;
        self.modules_ever_loaded += 1;
        self.modules.insert(self.modules_ever_loaded, program);
        Ok(Module(self.modules_ever_loaded))
    }

    pub fn unload(&mut self, module: Module) -> Result<()> {
        let program = self.modules.remove(&module.0).ok_or_else(stale_handle)?;
        program.free_variables(&mut self.memory);
        Ok(())
    }

    fn program(&self, module: Module) -> Result<&Program> {
        self.modules.get(&module.0).ok_or_else(stale_handle)
    }

    pub(crate) fn entry(&self, kernel: Kernel) -> Result<&Entry> {
        self.program(kernel.module)?.entries.get(kernel.entry as usize).ok_or_else(stale_handle)
    }

    pub fn kernel(&self, module: Module, name: &str) -> Result<Kernel> {
        match self.program(module)?.entries.iter().position(|entry| entry.name == name) {
            Some(entry) => Ok(Kernel { module, entry: entry as u32 }),
            None => Err(Error::refused(Status::NotFound, format!("the module has no kernel `{name}`"))),
        }
    }

    /// The address and size of a `.global` or `.const` variable.
    pub fn variable(&self, module: Module, name: &str) -> Result<(u64, u64)> {
        match self.program(module)?.variables.iter().find(|variable| variable.name == name) {
            Some(variable) => Ok((variable.address, variable.size)),
            None => Err(Error::refused(Status::NotFound, format!("the module has no variable `{name}`"))),
        }
    }

    /// Sets the most dynamic shared memory that a launch may ask for: the opt-in for more than 48 kB.
    pub fn allow_dynamic_shared_bytes(&mut self, kernel: Kernel, bytes: u32) -> Result<()> {
        let available = hardware::OPT_IN_SHARED_BYTES - self.entry(kernel)?.static_shared_bytes;
        if bytes > available {
            return Err(Error::invalid_value(format!("{bytes} bytes of shared memory exceed the {available} left")));
        }
        let program = self.modules.get_mut(&kernel.module.0).ok_or_else(stale_handle)?;
        program.entries[kernel.entry as usize].max_dynamic_shared_bytes = bytes;
        Ok(())
    }

    /// Returns the address of uninitialised memory.
    pub fn allocate(&mut self, bytes: usize) -> Result<u64> {
        Ok(self.memory.allocate(bytes as u64, "")?.base)
    }

    pub fn free(&mut self, address: u64) -> Result<()> {
        if !self.memory.region(address).is_some_and(|region| region.base == address && region.name.is_empty()) {
            return Err(Error::invalid_value(format!("{address:#x} is not the start of a device allocation")));
        }
        self.memory.free(address);
        Ok(())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let region = self.memory.range(address, bytes.len() as u64)?;
        if !self.dry {
            region.host_write(address, bytes.len()).copy_from_slice(bytes);
        }
        Ok(())
    }

    pub fn fill(&mut self, address: u64, byte: u8, count: usize) -> Result<()> {
        let region = self.memory.range(address, count as u64)?;
        if !self.dry {
            region.host_write(address, count).fill(byte);
        }
        Ok(())
    }

    /// In dry mode `destination` stays as it is.
    pub fn read(&mut self, address: u64, destination: &mut [u8]) -> Result<()> {
        let region = self.memory.range(address, destination.len() as u64)?;
        if !self.dry {
            region.host_read(address, destination);
        }
        Ok(())
    }

    /// Returns the address of a new allocation that holds `values`.
    pub fn upload<T: Scalar>(&mut self, values: &[T]) -> Result<u64> {
        let mut bytes = Vec::with_capacity(size_of_val(values));
        values.iter().for_each(|value| value.append_to(&mut bytes));
        let address = self.allocate(bytes.len())?;
        self.write(address, &bytes)?;
        Ok(address)
    }

    pub fn download<T: Scalar>(&mut self, address: u64, count: usize) -> Result<Vec<T>> {
        let mut bytes = vec![0; count * size_of::<T>()];
        self.read(address, &mut bytes)?;
        Ok(bytes.chunks_exact(size_of::<T>()).map(T::from_bytes).collect())
    }

    /// Runs a kernel to its end. Each argument must have the size of its parameter.
    pub fn launch(&mut self, kernel: Kernel, shape: Shape, arguments: &[Argument]) -> Result<Counters> {
        let entry = self.entry(kernel)?;
        let expected: Vec<usize> = entry.parameters.iter().map(|parameter| parameter.len()).collect();
        let given: Vec<usize> = arguments.iter().map(|argument| argument.0.len()).collect();
        if expected != given {
            let reason = format!("`{}` takes arguments of {expected:?} bytes, not {given:?}", entry.name);
            return Err(Error::invalid_value(reason));
        }
        let packed = entry.pack_arguments(|index, _| &arguments[index].0);
        self.launch_packed(kernel, shape, &packed)
    }

    /// The time of the latest launch's last accesses.
    pub(crate) fn clock(&self) -> Stamp {
        self.workspace.clock
    }

    pub(crate) fn launch_foreign(&mut self, kernel: &foreign::Kernel) -> Result<Counters> {
        if !self.dry {
            foreign::run(kernel, &mut self.memory, &mut self.workspace.clock, self.order_seed).map_err(Error::Fault)?;
        }
        Ok(Counters { launches: 1, ..Counters::default() })
    }

    pub(crate) fn launch_packed(&mut self, kernel: Kernel, shape: Shape, parameters: &[u8]) -> Result<Counters> {
        let entry = self.entry(kernel)?;
        check_shape(entry, &shape)
            .map_err(|reason| Error::invalid_value(format!("cannot launch `{}`: {reason}", entry.name)))?;
        let shared_bytes = u64::from(entry.static_shared_bytes + shape.dynamic_shared_bytes);
        let counted = if self.dry {
            Counters { max_threads: shape.blocks().saturating_mul(shape.block_threads().into()), ..Counters::default() }
        } else {
            let program = self.modules.get_mut(&kernel.module.0).ok_or_else(stale_handle)?;
            let launch = execute::Launch { entry: kernel.entry as usize, shape, parameters, seed: self.order_seed };
            execute::run(program, launch, &mut self.memory, &mut self.workspace).map_err(Error::Fault)?
        };
        Ok(Counters { launches: 1, shared_bytes, ..counted })
    }
}

fn stale_handle() -> Error {
    Error::refused(Status::InvalidHandle, "the module is not loaded")
}

fn check_shape(entry: &Entry, shape: &Shape) -> std::result::Result<(), String> {
    let Shape { grid, block, dynamic_shared_bytes } = *shape;
    for (name, extents, limits) in [("grid", grid, hardware::MAX_GRID), ("block", block, hardware::MAX_BLOCK)] {
        if extents.iter().zip(limits).any(|(&extent, limit)| extent == 0 || extent > limit) {
            return Err(format!("a {name} of {extents:?} is empty or exceeds {limits:?}"));
        }
    }
    if shape.block_threads() > entry.max_threads {
        return Err(format!("a block of {block:?} has more than {} threads", entry.max_threads));
    }
    if let Some(required) = entry.required_block.filter(|&required| required != block) {
        return Err(format!("it requires a block of {required:?}, not {block:?}"));
    }
    if dynamic_shared_bytes > entry.max_dynamic_shared_bytes {
        let allowed = entry.max_dynamic_shared_bytes;
        return Err(format!("{dynamic_shared_bytes} bytes of dynamic shared memory exceed the {allowed} allowed"));
    }
    Ok(())
}
