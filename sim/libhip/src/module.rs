//! Loaded modules, and the comparison of each launch with its kernel's metadata.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::ptr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use polygpu_sim::driver::{self, Handle};
use polygpu_sim::foreign;

use crate::calls::{SETTINGS, lock};
use crate::code_object::{self, Argument, CodeObject, KernelMetadata};
use crate::error::{self, Result, refuse, simulated};
use crate::gpu::{self, Gpu};
use crate::host_code::{self, HostKernel};
use crate::retarget::{self, Parameter};
use crate::scheduler::Launch;
use crate::variables::Variables;

/// HIP fills so many bytes after a kernel's own arguments.
const HIDDEN_BYTES: usize = 256;
/// No call takes less of a stack.
const LEAST_FRAME_BYTES: usize = 16;
/// For a kernel whose recursion LLVM has made a loop.
const MOST_FRAMES: usize = 4096;

#[derive(Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

pub struct Kernel {
    pub metadata: KernelMetadata,
    pub code: HostKernel,
    /// The name and size of each of the module's variables in the LDS.
    pub shared: Arc<[(String, u64)]>,
    device: i32,
}

struct Module {
    kernels: BTreeMap<String, Handle>,
    /// The address and size of those that it exports.
    variables: BTreeMap<String, (u64, u64)>,
    /// The addresses of all its variables in global memory.
    allocations: Vec<u64>,
}

// SAFETY: the handles are only numbers.
unsafe impl Send for Module {}

/// A handle is a position in one, plus 1. What is unloaded leaves a gap, so that its handle stays invalid.
type Table<T> = Mutex<Vec<Option<T>>>;

static MODULES: Table<Module> = Mutex::new(Vec::new());
static KERNELS: Table<&'static Kernel> = Mutex::new(Vec::new());

fn add<T>(table: &Table<T>, entry: T) -> Handle {
    let mut table = lock(table);
    table.push(Some(entry));
    ptr::without_provenance_mut(table.len())
}

fn remove<T>(table: &Table<T>, handle: Handle) -> Result<T> {
    let entry = lock(table).get_mut(handle.addr().wrapping_sub(1)).and_then(Option::take);
    entry.map_or_else(unknown, Ok)
}

fn unknown<T>() -> Result<T> {
    refuse(error::INVALID_HANDLE, "no such module or function")
}

fn look_up<T, R>(table: &Table<T>, handle: Handle, read: impl FnOnce(&T) -> Option<R>) -> Result<Option<R>> {
    let entry = lock(table).get(handle.addr().wrapping_sub(1)).and_then(Option::as_ref).map(read);
    entry.map_or_else(unknown, Ok)
}

pub fn function(module: Handle, name: &str) -> Result<Handle> {
    let found = look_up(&MODULES, module, |module| module.kernels.get(name).copied())?;
    found.map_or_else(|| refuse(error::NOT_FOUND, format!("the module has no kernel `{name}`")), Ok)
}

pub fn variable(module: Handle, name: &str) -> Result<(u64, u64)> {
    let found = look_up(&MODULES, module, |module| module.variables.get(name).copied())?;
    found.map_or_else(|| refuse(error::NOT_FOUND, format!("the module exports no variable `{name}`")), Ok)
}

pub fn kernel(function: Handle) -> Result<&'static Kernel> {
    Ok(look_up(&KERNELS, function, |&kernel| Some(kernel))?.expect("the entry was read"))
}

fn invalid<T>(reason: impl std::fmt::Display) -> Result<T> {
    refuse(error::INVALID_IMAGE, format!("cannot load the code object: {reason}"))
}

/// # Safety
///
/// `image` must point to a whole code object.
pub unsafe fn load(image: *const u8) -> Result<Handle> {
    // SAFETY: the caller's promise.
    let object = unsafe { code_object::bytes_at(image) }.and_then(code_object::read).or_else(invalid)?;
    let CodeObject { target_id, kernels, variables: exported, ir } = object;
    let (device, gpu) = (gpu::CURRENT.get(), Gpu::numbered(gpu::CURRENT.get())?);
    if target_id != gpu.processor && target_id != gpu.target_id() {
        return refuse(error::NO_BINARY_FOR_GPU, format!("the code is for {target_id}, not {}", gpu.target_id()));
    }
    let Some(ir) = ir else { return invalid("it lacks its LLVM IR; compile with POLYGPU_AMDGCN_KEEP_IR=1") };
    let variables = Variables::define(&ir)?;
    let retargeted = retarget::retarget(&ir, &variables.addresses).or_else(invalid)?;
    let library = host_code::compile(&retargeted.text).or_else(invalid)?;

    let allocations = variables.globals.values().map(|&(address, _)| address).collect();
    let mut module = Module { kernels: BTreeMap::new(), variables: BTreeMap::new(), allocations };
    for (name, size) in exported {
        let Some(&(address, declared)) = variables.globals.get(&name) else { continue };
        if size != declared {
            return invalid(format!("`{name}` has {size} bytes, and {declared} in the IR"));
        }
        module.variables.insert(name, (address, size));
    }
    let shared: Arc<[_]> = variables.shared.into();
    for metadata in kernels {
        let name = metadata.name.clone();
        let Some(parameters) = retargeted.kernels.get(&name) else { return invalid(format!("the IR lacks `{name}`")) };
        check_metadata(&metadata, parameters, gpu).or_else(|reason| invalid(format!("`{name}` {reason}")))?;
        let code = library.kernel(&name).or_else(invalid)?;
        let kernel = Box::leak(Box::new(Kernel { metadata, code, shared: shared.clone(), device }));
        module.kernels.insert(name, add(&KERNELS, kernel));
    }
    Ok(add(&MODULES, module))
}

/// Frees what the module has on the device. The host's code stays, since another module may share its library.
pub fn unload(module: Handle) -> Result<()> {
    let Module { kernels, allocations, .. } = remove(&MODULES, module)?;
    kernels.into_values().try_for_each(|function| remove(&KERNELS, function).map(drop))?;
    allocations.into_iter().try_for_each(|address| simulated(driver::free_variable(address)))
}

/// How many are loaded.
pub fn count() -> usize {
    lock(&MODULES).iter().flatten().count()
}

/// The host's code takes its arguments where the IR has them, so the real kernel must do the same.
fn check_metadata(metadata: &KernelMetadata, parameters: &[Parameter], gpu: &Gpu) -> std::result::Result<(), String> {
    let slot = |(position, parameter): (usize, &Parameter)| {
        let kind = if *parameter == Parameter::Pointer { "global_buffer" } else { "by_value" };
        Argument { offset: 8 * position as u32, size: 8, kind: kind.into() }
    };
    if !metadata.arguments.iter().eq(&parameters.iter().enumerate().map(slot).collect::<Vec<_>>()) {
        return Err(format!("does not take each argument in a slot of eight bytes: {:?}", metadata.arguments));
    }
    for Argument { offset, size, kind } in &metadata.hidden_arguments {
        let Some((field, axis @ ("x" | "y" | "z"))) = kind.rsplit_once('_') else { continue };
        let axis = u32::from(axis.as_bytes()[0] - b'x');
        let expected = match field {
            "hidden_block_count" => (4 * axis, 4),
            "hidden_group_size" => (12 + 2 * axis, 2),
            _ => continue,
        };
        if (offset - 8 * parameters.len() as u32, *size) != expected {
            return Err(format!("has `{kind}` at the offset {offset}"));
        }
    }
    if metadata.wavefront_size != gpu.wavefront_size {
        return Err(format!("is for wavefronts of {} lanes", metadata.wavefront_size));
    }
    if metadata.lds_bytes > gpu::LDS_BYTES || metadata.scratch_bytes as usize > gpu::MAX_STACK_LIMIT {
        return Err(format!("needs {} bytes of LDS and {} of scratch", metadata.lds_bytes, metadata.scratch_bytes));
    }
    Ok(())
}

impl Kernel {
    /// Threads and the LDS limit the workgroups of a compute unit. Registers are not modelled.
    pub fn occupancy(&self, threads: i32, dynamic_lds_bytes: usize) -> Result<u32> {
        let Ok(threads @ 1..) = u32::try_from(threads) else {
            return refuse(error::INVALID_VALUE, "a workgroup has no threads");
        };
        let by_memory = gpu::LDS_BYTES as usize / (self.metadata.lds_bytes as usize + dynamic_lds_bytes).max(1);
        Ok((gpu::UNIT_THREADS / threads.next_multiple_of(self.metadata.wavefront_size)).min(by_memory as u32))
    }

    pub fn launch(&'static self, shape: Shape, dynamic_lds_bytes: u32, arguments: &[u8]) -> Result<foreign::Kernel> {
        self.check_launch(shape, dynamic_lds_bytes, arguments.len())?;
        self.log(shape.block, dynamic_lds_bytes);
        let mut segment = arguments.to_vec();
        segment.extend(shape.grid.iter().flat_map(|count| count.to_le_bytes()));
        segment.extend(shape.block.iter().flat_map(|&size| (size as u16).to_le_bytes()));
        segment.resize(arguments.len() + HIDDEN_BYTES, 0);
        let stack_bytes = gpu::STACK_LIMIT.load(Ordering::Relaxed).max(self.metadata.scratch_bytes as usize);
        let max_frames = match self.metadata.has_dynamic_stack {
            true => stack_bytes.min(gpu::MAX_DYNAMIC_STACK_BYTES) / LEAST_FRAME_BYTES,
            false => MOST_FRAMES,
        };
        let launch = Launch { kernel: self, shape, segment, hidden_offset: arguments.len(), max_frames };
        Ok(Arc::new(move |memory| launch.run(memory)))
    }

    /// Where the versions of HIP differ, or one takes what it cannot run, this is the strictest.
    fn check_launch(&self, Shape { grid, block }: Shape, dynamic_lds_bytes: u32, argument_bytes: usize) -> Result<()> {
        let (metadata, threads) = (&self.metadata, block.iter().map(|&size| u128::from(size)).product::<u128>());
        let fits = |axis: usize| {
            grid[axis] <= gpu::MAX_GRID[axis] && grid[axis].checked_mul(block[axis]).is_some_and(|items| items > 0)
        };
        let (code, reason) = if gpu::CURRENT.get() != self.device {
            (error::INVALID_DEVICE, format!("it was loaded on device {}", self.device))
        } else if !(0..3).all(fits) {
            (error::INVALID_CONFIGURATION, format!("{grid:?} workgroups of {block:?} are none, or too many"))
        } else if threads > gpu::MAX_GROUP_THREADS.into() {
            (error::INVALID_VALUE, format!("a workgroup of {block:?} is too large"))
        } else if threads > metadata.max_threads.into() {
            (error::LAUNCH_FAILURE, format!("a workgroup of {block:?} has more than {} threads", metadata.max_threads))
        } else if let Some(required) = metadata.required_block.as_ref().filter(|&required| *required != block) {
            (error::INVALID_VALUE, format!("it requires a workgroup of {required:?}, not {block:?}"))
        } else if dynamic_lds_bytes > gpu::LDS_BYTES - metadata.lds_bytes {
            (error::INVALID_VALUE, format!("{dynamic_lds_bytes} more bytes of LDS are too many"))
        } else if argument_bytes != 8 * metadata.arguments.len() {
            let expected = 8 * metadata.arguments.len();
            (error::INVALID_VALUE, format!("it takes {expected} bytes of arguments, not {argument_bytes}"))
        } else {
            return Ok(());
        };
        refuse(code, format!("cannot launch `{}`: {reason}", metadata.name))
    }

    /// Tests compare this with what the runtime believes.
    fn log(&self, [x, y, z]: [u32; 3], dynamic_lds_bytes: u32) {
        let Some(path) = &SETTINGS.log else { return };
        let KernelMetadata { name, lds_bytes, scratch_bytes, .. } = &self.metadata;
        let line = format!("{name} {x} {y} {z} {} {scratch_bytes}\n", lds_bytes + dynamic_lds_bytes);
        let file = OpenOptions::new().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
            eprintln!("HIP stand-in: {}: {error}", path.display());
        }
    }
}
