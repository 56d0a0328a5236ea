//! The simulator under the CUDA driver's symbol names. Installed as `libcuda.so.1` in a folder on `LD_LIBRARY_PATH`,
//! it runs unchanged programs that load PTX through the driver API.
//!
//! # Safety
//!
//! The contract is that of [`polygpu_sim::driver`].

#![allow(clippy::missing_safety_doc, reason = "all functions share the contract above")]

use std::ffi::{c_char, c_void};
use std::sync::{LazyLock, Mutex, PoisonError};

use polygpu_sim::driver::{self, Handle, KernelNode, Memcpy2D};
use polygpu_sim::stand_in::StandIn;
use polygpu_sim::{Counters, Status};

/// A program written for the real driver can only print a code, so the simulator's explanation goes to stderr.
fn explain(status: i32) -> i32 {
    static PRINTED: Mutex<Option<String>> = Mutex::new(None);
    let is_among = |statuses: [Status; 3]| statuses.iter().any(|&candidate| candidate as i32 == status);
    let message = if is_among([Status::IllegalAddress, Status::MisalignedAddress, Status::LaunchFailed]) {
        polygpu_sim::last_fault()
    } else if is_among([Status::InvalidPtx, Status::UnsupportedPtxVersion, Status::InvalidImage]) {
        polygpu_sim::last_refusal()
    } else {
        None
    };
    if let Some(message) = message {
        // Every call after a fault returns it again.
        let previous = PRINTED.lock().unwrap_or_else(PoisonError::into_inner).replace(message.clone());
        if previous.as_ref() != Some(&message) {
            eprintln!("polygpu simulator: {message}");
        }
    }
    status
}

fn call(function: &str, body: impl FnOnce() -> i32) -> i32 {
    static STAND_IN: LazyLock<StandIn> = LazyLock::new(|| StandIn::start("POLYGPU_CUDA_FAIL"));
    if function.starts_with("cuGetError") {
        body()
    } else if STAND_IN.has_shut_down() {
        Status::Deinitialized as i32
    } else {
        STAND_IN.call(function, || explain(body())).unwrap_or_else(|code| code)
    }
}

macro_rules! export {
    ($($symbol:ident = $function:ident($($parameter:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $symbol($($parameter: $type),*) -> i32 {
            // SAFETY: the function has the same contract as this one.
            call(stringify!($symbol), || unsafe { driver::$function($($parameter),*) })
        }
    )*};
}

macro_rules! export_common {
    ($($function:ident = $cuda:ident | $hip:ident $parameters:tt;)*) => {
        export! { $($cuda = $function $parameters;)* }
    };
}

polygpu_sim::with_common_functions!(export_common);

export! {
    cuDriverGetVersion = driver_get_version(version: *mut i32);
    cuGetErrorName = get_error_name(error: i32, name: *mut *const c_char);
    cuGetErrorString = get_error_name(error: i32, name: *mut *const c_char);
    cuDeviceGetCount = device_get_count(count: *mut i32);
    cuDeviceGet = device_get(device: *mut i32, ordinal: i32);
    cuDeviceGetName = device_get_name(name: *mut c_char, length: i32, device: i32);
    cuDeviceGetAttribute = device_get_attribute(value: *mut i32, attribute: i32, device: i32);
    cuDeviceTotalMem_v2 = device_total_mem(bytes: *mut usize, device: i32);
    cuDevicePrimaryCtxRetain = device_primary_ctx_retain(context: *mut Handle, device: i32);
    cuDevicePrimaryCtxRelease_v2 = device_primary_ctx_release(device: i32);
    cuDevicePrimaryCtxReset_v2 = device_primary_ctx_reset(device: i32);
    cuCtxPushCurrent_v2 = ctx_push_current(context: Handle);
    cuCtxPopCurrent_v2 = ctx_pop_current(context: *mut Handle);
    cuCtxGetCurrent = ctx_get_current(context: *mut Handle);
    cuCtxSetCurrent = ctx_set_current(context: Handle);
    cuCtxGetLimit = ctx_get_limit(value: *mut usize, limit: i32);
    cuCtxSetLimit = ctx_set_limit(limit: i32, value: usize);

    cuModuleLoadData = module_load_data(module: *mut Handle, image: *const c_void);
    cuModuleLoadDataEx = module_load_data_ex(
        module: *mut Handle, image: *const c_void, count: u32, options: *mut i32, values: *mut *mut c_void
    );
    cuModuleUnload = module_unload(module: Handle);
    cuModuleGetFunction = module_get_function(function: *mut Handle, module: Handle, name: *const c_char);
    cuModuleGetGlobal_v2 = module_get_global(address: *mut u64, bytes: *mut usize, module: Handle, name: *const c_char);
    cuFuncGetAttribute = func_get_attribute(value: *mut i32, attribute: i32, function: Handle);
    cuOccupancyMaxActiveBlocksPerMultiprocessor = occupancy_max_active_blocks(
        blocks: *mut i32, function: Handle, threads: i32, dynamic_shared_bytes: usize
    );
    cuFuncSetAttribute = func_set_attribute(function: Handle, attribute: i32, value: i32);
    cuLaunchKernel = launch_kernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );

    cuMemAlloc_v2 = mem_alloc(address: *mut u64, bytes: usize);
    cuMemGetAddressRange_v2 = mem_get_address_range(base: *mut u64, bytes: *mut usize, address: u64);
    cuPointerGetAttribute = pointer_get_attribute(value: *mut c_void, attribute: i32, address: u64);
    cuMemGetInfo_v2 = mem_get_info(free: *mut usize, total: *mut usize);
    cuMemAllocHost_v2 = mem_alloc_host(pointer: *mut *mut c_void, bytes: usize);
    cuMemsetD8_v2 = memset_d8(address: u64, byte: u8, count: usize);
    cuMemcpyHtoD_v2 = memcpy_htod(destination: u64, source: *const c_void, bytes: usize);
    cuMemcpyDtoD_v2 = memcpy_dtod(destination: u64, source: u64, bytes: usize);
    cuMemcpy2D_v2 = memcpy_2d(description: *const Memcpy2D);
    cuMemcpy2DAsync_v2 = memcpy_2d_async(description: *const Memcpy2D, stream: Handle);

    cuGraphAddKernelNode = graph_add_kernel_node(
        node: *mut Handle, graph: Handle, earlier: *const Handle, count: usize, launch: *const KernelNode
    );
    cuEventSynchronize = event_synchronize(event: Handle);
    cuEventElapsedTime_v2 = event_elapsed_time(milliseconds: *mut f32, start: Handle, end: Handle);
}

/// Stores what the calling thread's launches counted since it last asked. `polygpu_sim.h` declares these four.
#[unsafe(no_mangle)]
pub extern "C" fn polygpu_sim_take_counters(counters: Option<&mut std::mem::MaybeUninit<Counters>>) {
    let taken = polygpu_sim::take_counters();
    if let Some(counters) = counters {
        counters.write(taken);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn polygpu_sim_set_dry(dry: i32) {
    polygpu_sim::set_dry(dry != 0);
}

#[unsafe(no_mangle)]
pub extern "C" fn polygpu_sim_set_order_seed(seed: u64) {
    polygpu_sim::set_order_seed(seed);
}

#[unsafe(no_mangle)]
pub extern "C" fn polygpu_sim_live_objects() -> usize {
    driver::live_objects()
}
