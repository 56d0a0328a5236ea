//! Modules, kernels and launches.

use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use super::state::{COUNTERS, Driver, non_null, output, output_text, with_context};
use super::{Handle, Record};
use crate::error::{Error, Result, Status};
use crate::{Counters, Kernel, Module, Shape, foreign, hardware};

const JIT_INFO_LOG_BUFFER: i32 = 3;
const JIT_ERROR_LOG_BUFFER: i32 = 5;
const FUNCTION_MAX_THREADS: i32 = 0;
const FUNCTION_STATIC_SHARED_BYTES: i32 = 1;
const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
const FUNCTION_PREFERRED_SHARED_CARVEOUT: i32 = 9;

fn module_of(handle: Handle) -> Module {
    Module(u32::try_from(handle.addr()).unwrap_or(0))
}

fn kernel_of(handle: Handle) -> Kernel {
    Kernel { module: Module((handle.addr() >> 32) as u32), entry: handle.addr() as u32 }
}

/// # Safety
///
/// `text` must be null or a C string that outlives the result.
unsafe fn text_of<'a>(text: *const c_char) -> Result<std::borrow::Cow<'a, str>> {
    non_null(text)?;
    // SAFETY: it is not null, and the caller promises the rest.
    Ok(unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

/// Fills the log that `buffer_option` names. The option for its size has the next number, and receives the length.
///
/// # Safety
///
/// The buffer among `values` must have the size given among them.
unsafe fn write_log(options: &[i32], values: &mut [*mut c_void], buffer_option: i32, text: &str) {
    let find = |wanted| options.iter().position(|&option| option == wanted);
    let (Some(buffer), Some(size)) = (find(buffer_option), find(buffer_option + 1)) else { return };
    let capacity = values[size].addr() as u32 as usize;
    if capacity > 0 && !values[buffer].is_null() {
        // SAFETY: the caller promises the buffer's size.
        values[size] = ptr::without_provenance_mut(unsafe { output_text(values[buffer].cast(), capacity, text) });
    }
}

pub unsafe extern "C" fn module_load_data(module: *mut Handle, image: *const c_void) -> i32 {
    // SAFETY: the caller's promises are the same.
    unsafe { module_load_data_ex(module, image, 0, ptr::null_mut(), ptr::null_mut()) }
}

pub unsafe extern "C" fn module_load_data_ex(
    module: *mut Handle,
    image: *const c_void,
    option_count: u32,
    options: *mut i32,
    option_values: *mut *mut c_void,
) -> i32 {
    with_context(|driver| {
        non_null(module)?;
        if option_count > 0 {
            non_null(options).and(non_null(option_values))?;
        }
        // SAFETY: PTX is a C string, and the binary formats have a zero byte in their headers.
        let text = unsafe { text_of(image.cast()) }?;
        let loaded = if text.starts_with("\x7fELF") || text.starts_with("P\u{fffd}U\u{fffd}") {
            Err(Error::refused(Status::InvalidImage, "the simulator runs PTX text, not cubins or fat binaries"))
        } else {
            driver.device.load(&text)
        };
        if option_count > 0 {
            let errors = loaded.as_ref().err().map(Error::to_string).unwrap_or_default();
            // SAFETY: the caller passes `option_count` options and values, and logs of the sizes that they say.
            unsafe {
                let options = slice::from_raw_parts(options, option_count as usize);
                let values = slice::from_raw_parts_mut(option_values, option_count as usize);
                write_log(options, values, JIT_INFO_LOG_BUFFER, "");
                write_log(options, values, JIT_ERROR_LOG_BUFFER, &errors);
            }
        }
        // SAFETY: the caller passes a place for the result.
        unsafe { output(module, ptr::without_provenance_mut(loaded?.0 as usize)) }
    })
}

pub unsafe extern "C" fn module_unload(module: Handle) -> i32 {
    with_context(|driver| driver.device.unload(module_of(module)))
}

pub unsafe extern "C" fn module_get_function(function: *mut Handle, module: Handle, name: *const c_char) -> i32 {
    // SAFETY: the caller passes a C string and a place for the result.
    with_context(|driver| unsafe {
        let Kernel { module, entry } = driver.device.kernel(module_of(module), &text_of(name)?)?;
        output(function, ptr::without_provenance_mut((module.0 as usize) << 32 | entry as usize))
    })
}

pub unsafe extern "C" fn module_get_global(
    address: *mut u64,
    bytes: *mut usize,
    module: Handle,
    name: *const c_char,
) -> i32 {
    // SAFETY: the caller passes a C string, and places for the results that it wants.
    with_context(|driver| unsafe {
        let variable = driver.device.variable(module_of(module), &text_of(name)?)?;
        // Either result is optional.
        output(address, variable.0).or(output(bytes, variable.1 as usize))
    })
}

pub unsafe extern "C" fn func_get_attribute(value: *mut i32, attribute: i32, function: Handle) -> i32 {
    with_context(|driver| match attribute {
        // SAFETY: the caller passes a place for the result.
        FUNCTION_MAX_THREADS => unsafe { output(value, driver.device.entry(kernel_of(function))?.max_threads as i32) },
        // SAFETY: as above.
        FUNCTION_STATIC_SHARED_BYTES => unsafe {
            output(value, driver.device.entry(kernel_of(function))?.static_shared_bytes as i32)
        },
        _ => Err(Error::invalid_value(format!("function attribute {attribute} is not simulated"))),
    })
}

/// Threads and shared memory limit the blocks. Registers do not, since PTX does not say how many a kernel takes.
pub unsafe extern "C" fn occupancy_max_active_blocks(
    blocks: *mut i32,
    function: Handle,
    threads: i32,
    dynamic_shared_bytes: usize,
) -> i32 {
    with_context(|driver| {
        let bytes = driver.device.entry(kernel_of(function))?.static_shared_bytes as usize + dynamic_shared_bytes;
        if threads <= 0 {
            return Err(Error::invalid_value("a block has no threads"));
        }
        let by_threads =
            hardware::MULTIPROCESSOR_THREADS / (threads as u32).next_multiple_of(hardware::WARP_SIZE as u32);
        let by_memory = (hardware::MULTIPROCESSOR_SHARED_BYTES as usize / bytes.max(1)) as u32;
        // SAFETY: the caller passes a place for the result.
        unsafe { output(blocks, by_threads.min(by_memory).min(hardware::MULTIPROCESSOR_BLOCKS) as i32) }
    })
}

pub unsafe extern "C" fn func_set_attribute(function: Handle, attribute: i32, value: i32) -> i32 {
    with_context(|driver| match (attribute, value) {
        (FUNCTION_MAX_DYNAMIC_SHARED_BYTES, 0..) => {
            driver.device.allow_dynamic_shared_bytes(kernel_of(function), value as u32)
        }
        (FUNCTION_PREFERRED_SHARED_CARVEOUT, -1..=100) => driver.device.entry(kernel_of(function)).map(drop),
        _ => Err(Error::invalid_value(format!("function attribute {attribute} cannot be set to {value}"))),
    })
}

pub unsafe extern "C" fn launch_kernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Handle,
    arguments: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> i32 {
    let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z], dynamic_shared_bytes };
    // SAFETY: the caller passes the kernel's arguments.
    with_context(|driver| driver.queue(unsafe { driver.pack(function, shape, arguments, extra) }?, stream))
}

/// Queues a kernel that is not PTX.
pub fn launch_foreign(kernel: foreign::Kernel, stream: Handle) -> i32 {
    with_context(|driver| driver.queue(PackedLaunch::Foreign(kernel), stream))
}

/// Allocates an uninitialised variable for a module that is not PTX. Kernels cannot store to a constant one.
pub fn allocate_variable(address: &mut u64, name: &str, bytes: u64, is_constant: bool) -> i32 {
    with_context(|driver| {
        let region = driver.device.memory.allocate(bytes, name)?;
        (*address, region.read_only) = (region.base, is_constant);
        Ok(())
    })
}

/// Frees what [`allocate_variable`] gave.
pub fn free_variable(address: u64) -> i32 {
    with_context(|driver| {
        driver.device.memory.free(address);
        Ok(())
    })
}

#[derive(Clone)]
pub(super) enum PackedLaunch {
    Ptx { kernel: Kernel, shape: Shape, arguments: Vec<u8> },
    Foreign(foreign::Kernel),
}

impl Driver {
    /// # Safety
    ///
    /// `arguments` must be null, or have for each parameter null or a pointer to a value of its size.
    pub(super) unsafe fn pack(
        &self,
        function: Handle,
        shape: Shape,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> Result<PackedLaunch> {
        if !extra.is_null() {
            return Err(Error::refused(Status::NotSupported, "arguments must be passed as `kernelParams`"));
        }
        let kernel = kernel_of(function);
        let entry = self.device.entry(kernel)?;
        for index in 0..entry.parameters.len() {
            non_null(arguments)?;
            // SAFETY: the caller's promise.
            non_null(unsafe { *arguments.add(index) })?;
        }
        // SAFETY: the caller's promise.
        let packed =
            entry.pack_arguments(|index, size| unsafe { slice::from_raw_parts((*arguments.add(index)).cast(), size) });
        Ok(PackedLaunch::Ptx { kernel, shape, arguments: packed })
    }

    fn queue(&mut self, launch: PackedLaunch, stream: Handle) -> Result<()> {
        if let Some(captured) = self.streams.captures.launches_of(stream) {
            captured.push(launch);
            return Ok(());
        }
        let issued = self.catch_up(stream)?;
        self.start(issued, |driver| driver.run(&launch).map(drop))
    }

    /// Gives what the launch counted, which is nothing after a fault.
    pub(super) fn run(&mut self, launch: &PackedLaunch) -> Result<Counters> {
        if self.fault.is_some() {
            return Ok(Counters::default());
        }
        let (record, outcome) = match *launch {
            PackedLaunch::Ptx { kernel, shape, ref arguments } => {
                let name = &self.device.entry(kernel)?.name;
                let record = self.device.dry.then(|| Record::Launch { kernel: name.clone(), shape });
                (record, self.device.launch_packed(kernel, shape, arguments))
            }
            PackedLaunch::Foreign(ref kernel) => (None, self.device.launch_foreign(kernel)),
        };
        match outcome {
            Ok(counted) => {
                let mut counters = COUNTERS.get();
                counters.merge(&counted);
                COUNTERS.set(counters);
                self.records.extend(record);
                Ok(counted)
            }
            // A GPU would still be running the kernel, so only later calls return its fault.
            Err(Error::Fault(fault)) => {
                self.fault = Some(fault);
                Ok(Counters::default())
            }
            Err(refusal) => Err(refusal),
        }
    }
}
