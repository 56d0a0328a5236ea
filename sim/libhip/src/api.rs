//! The functions of HIP that polygpu's runtime calls, and a few with which a program gets in its way.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::Ordering;
use std::{ptr, slice};

use polygpu_sim::driver::{self, Handle, MEMORY_TYPE_DEVICE, MEMORY_TYPE_HOST, Memcpy2D, Memcpy2DSide};

use crate::calls::{SETTINGS, call, output};
use crate::error::{self, Result, answer, refuse, simulated};
use crate::gpu::{self, Gpu};
use crate::module::{self, Shape};

/// Defines functions whose bodies give a `Result`.
macro_rules! export {
    ($($symbol:ident($($parameter:ident: $type:ty),*) => $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, reason = "some take no pointers")]
        pub unsafe extern "C" fn $symbol($($parameter: $type),*) -> i32 {
            // SAFETY: the body uses the caller's pointers as HIP does.
            call(stringify!($symbol), || unsafe { $body })
        }
    )*};
}

/// Defines those that the simulator has under another name.
macro_rules! forward {
    ($($function:ident = $cuda:ident | $symbol:ident($($parameter:ident: $type:ty),*);)*) => {
        export! { $($symbol($($parameter: $type),*) => simulated(driver::$function($($parameter),*));)* }
    };
}

polygpu_sim::with_common_functions!(forward);

export! {
    hipGetDeviceCount(count: *mut i32) => output(count, SETTINGS.gpus.len() as i32);
    hipDeviceGet(device: *mut i32, ordinal: i32) => Gpu::numbered(ordinal).and_then(|_| output(device, ordinal));
    hipGetDevice(device: *mut i32) => output(device, gpu::CURRENT.get());
    hipSetDevice(device: i32) => Gpu::numbered(device).map(|_| gpu::CURRENT.set(device));
    hipDeviceTotalMem(bytes: *mut usize, device: i32) =>
        Gpu::numbered(device).and_then(|_| simulated(driver::device_total_mem(bytes, 0)));
    hipDeviceGetName(name: *mut c_char, length: i32, device: i32) =>
        store_text(name.cast(), length as usize, &format!("HIP stand-in ({})", Gpu::numbered(device)?.processor));
    hipDeviceGetAttribute(value: *mut i32, attribute: i32, device: i32) => match Gpu::attribute(attribute) {
        Some(known) => Gpu::numbered(device).and_then(|_| output(value, known as i32)),
        None => refuse(error::INVALID_VALUE, format!("attribute {attribute} is not modelled")),
    };
    hipGetDevicePropertiesR0600(properties: *mut u8, device: i32) => store_properties(properties, 1472, 1160, device);
    hipGetDeviceProperties(properties: *mut u8, device: i32) => store_properties(properties, 792, 396, device);
    hipDeviceReset() => simulated(driver::device_primary_ctx_reset(0));
    hipDeviceGetLimit(value: *mut usize, limit: i32) => match limit {
        0 => output(value, gpu::STACK_LIMIT.load(Ordering::Relaxed)),
        _ => answer(error::UNSUPPORTED_LIMIT),
    };
    hipDeviceSetLimit(limit: i32, value: usize) => match (limit, value) {
        (0, ..=gpu::MAX_STACK_LIMIT) => {
            gpu::STACK_LIMIT.store(value, Ordering::Relaxed);
            Ok(())
        }
        (0, _) => refuse(error::INVALID_VALUE, format!("a stack of {value} bytes is too large")),
        _ => refuse(error::UNSUPPORTED_LIMIT, format!("limit {limit} is not modelled")),
    };

    hipMalloc(address: *mut u64, bytes: usize) =>
        if bytes == 0 { output(address, 0) } else { simulated(driver::mem_alloc(address, bytes)) };
    // The runtime asks these two about addresses that may be anything.
    hipMemGetAddressRange(base: *mut u64, bytes: *mut usize, address: u64) =>
        or_answer(driver::mem_get_address_range(base, bytes, address), error::NOT_FOUND);
    hipPointerGetAttribute(value: *mut u32, attribute: i32, address: u64) => {
        let mut id = 0u64;
        or_answer(driver::pointer_get_attribute((&raw mut id).cast(), attribute, address), error::INVALID_VALUE)?;
        output(value, id as u32)
    };
    hipMemcpy2DAsync(
        to: u64, to_pitch: usize, from: u64, from_pitch: usize, width: usize, height: usize, kind: i32, stream: Handle
    ) => simulated(driver::memcpy_2d_async(&rectangle([(from, from_pitch), (to, to_pitch)], width, height, kind)?, stream));

    hipModuleLoadData(module: *mut Handle, image: *const u8) => output(module, module::load(image)?);
    hipModuleUnload(module: Handle) => module::unload(module);
    hipModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char) =>
        output(function, module::function(module, text(name)?)?);
    hipModuleGetGlobal(address: *mut u64, bytes: *mut u64, module: Handle, name: *const c_char) => {
        // As HIP does, although that gives nothing.
        if address.is_null() || bytes.is_null() {
            return Ok(());
        }
        let variable = module::variable(module, text(name)?)?;
        output(address, variable.0).and(output(bytes, variable.1))
    };
    hipFuncGetAttribute(value: *mut i32, attribute: i32, function: Handle) => match attribute {
        0 => output(value, module::kernel(function)?.metadata.max_threads as i32),
        1 => output(value, module::kernel(function)?.metadata.lds_bytes as i32),
        _ => refuse(error::INVALID_VALUE, format!("function attribute {attribute} is not modelled")),
    };
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, function: Handle, threads: i32, bytes: usize) =>
        output(blocks, module::kernel(function)?.occupancy(threads, bytes)? as i32);
    hipModuleLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        dynamic_lds_bytes: u32, stream: Handle, arguments: *const *const u8, extra: *const usize
    ) => {
        let shape = Shape { grid: [grid_x, grid_y, grid_z], block: [block_x, block_y, block_z] };
        let launch = module::kernel(function)?.launch(shape, dynamic_lds_bytes, argument_buffer(arguments, extra)?)?;
        simulated(driver::launch_foreign(launch, stream))
    };
    hipGraphAddKernelNode(
        node: *mut Handle, graph: Handle, earlier: *const Handle, count: usize, launch: *const KernelNode
    ) => {
        let Some(&KernelNode { block, extra, function, grid, arguments, dynamic_lds_bytes }) = launch.as_ref() else {
            return refuse(error::INVALID_VALUE, "the node's parameters are null");
        };
        let arguments = argument_buffer(arguments, extra)?;
        let launch = module::kernel(function)?.launch(Shape { grid, block }, dynamic_lds_bytes, arguments)?;
        simulated(driver::graph_add_foreign_node(node, graph, earlier, count, launch))
    };
}

/// `hipKernelNodeParams`
#[repr(C)]
pub struct KernelNode {
    block: [u32; 3],
    extra: *const usize,
    function: Handle,
    grid: [u32; 3],
    arguments: *const *const u8,
    dynamic_lds_bytes: u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn polygpu_sim_live_objects() -> usize {
    driver::live_objects() + module::count()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorName(code: i32) -> *const c_char {
    error::name_of(code).as_ptr()
}

/// Where the simulator refuses an argument, gives `code` and prints nothing.
fn or_answer(simulators: i32, code: i32) -> Result<()> {
    if simulators == error::INVALID_VALUE { answer(code) } else { simulated(simulators) }
}

/// # Safety
///
/// `name` must be null or a C string that outlives the result.
unsafe fn text<'a>(name: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }).and_then(|name| name.to_str().ok());
    name.map_or_else(|| refuse(error::INVALID_VALUE, "the name is null, or no text"), Ok)
}

/// # Safety
///
/// `buffer` must be null or have `capacity` bytes.
unsafe fn store_text(buffer: *mut u8, capacity: usize, text: &str) -> Result<()> {
    if buffer.is_null() || !(text.len() + 1..=i32::MAX as usize).contains(&capacity) {
        return refuse(error::INVALID_VALUE, "the buffer is too small");
    }
    // SAFETY: the text fits with its terminator.
    unsafe { buffer.copy_from_nonoverlapping(format!("{text}\0").as_ptr(), text.len() + 1) };
    Ok(())
}

/// Fills a `hipDeviceProp_t` of so many bytes: `gcnArchName` at its offset, and all else with nonsense.
///
/// # Safety
///
/// `properties` must have so many bytes.
unsafe fn store_properties(properties: *mut u8, bytes: usize, name_offset: usize, device: i32) -> Result<()> {
    let name = Gpu::numbered(device)?.target_id();
    // SAFETY: the caller's promise.
    unsafe {
        properties.write_bytes(b'?', bytes);
        store_text(properties.add(name_offset), 256, &name)
    }
}

/// Takes the address and the pitch of the source, and then of the destination.
fn rectangle(sides: [(u64, usize); 2], width: usize, height: usize, kind: i32) -> Result<Memcpy2D> {
    let types = match kind {
        1 => [MEMORY_TYPE_HOST, MEMORY_TYPE_DEVICE],
        2 => [MEMORY_TYPE_DEVICE, MEMORY_TYPE_HOST],
        _ => return refuse(error::INVALID_DIRECTION, "a 2-D copy must be between host and device"),
    };
    if sides.iter().any(|&(_, pitch)| pitch == 0 || pitch < width) {
        return refuse(error::INVALID_PITCH, format!("a pitch is too small for rows of {width} bytes"));
    }
    let [source, destination] = [0, 1].map(|side| Memcpy2DSide {
        x_in_bytes: 0,
        y: 0,
        memory_type: types[side],
        host: ptr::with_exposed_provenance_mut(sides[side].0 as usize),
        device: sides[side].0,
        array: ptr::null_mut(),
        pitch: sides[side].1,
    });
    Ok(Memcpy2D { source, destination, width_in_bytes: width, height })
}

/// Only the form that comes with a size is taken, since that can be compared with the metadata.
///
/// # Safety
///
/// `extra` must be null, or a list whose buffer outlives the result.
unsafe fn argument_buffer<'a>(arguments: *const *const u8, extra: *const usize) -> Result<&'a [u8]> {
    // SAFETY: HIP too reads five words, of which the second and the fourth point to the buffer and its size.
    unsafe {
        match extra.cast::<[usize; 5]>().as_ref() {
            Some(&[1, buffer, 2, size, 3]) if arguments.is_null() => {
                Ok(slice::from_raw_parts(ptr::with_exposed_provenance(buffer), *ptr::with_exposed_provenance(size)))
            }
            _ => refuse(error::INVALID_VALUE, "the arguments must be one buffer with its size, in `extra` alone"),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn polygpu_sim_set_dry(dry: i32) {
    polygpu_sim::set_dry(dry != 0);
}
