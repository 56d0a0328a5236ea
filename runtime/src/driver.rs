//! The part of the CUDA driver API that the runtime uses, as one table for the real driver and the simulator.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use libloading::Library;
use polygpu_sim::driver as simulator;
pub use polygpu_sim::driver::{MEMORY_TYPE_DEVICE, MEMORY_TYPE_HOST, Memcpy2D, Memcpy2DSide};

use crate::failure::{Failure, Result};

/// A `CUcontext`, `CUmodule`, `CUfunction`, `CUstream` or `CUevent`.
pub type Handle = *mut c_void;

pub const STREAM_NON_BLOCKING: u32 = 1;
pub const CAPTURE_THREAD_LOCAL: i32 = 1;
pub const ATTRIBUTE_MAX_GRID: [i32; 3] = [5, 6, 7];
pub const ATTRIBUTE_MAX_PITCH: i32 = 11;
pub const ATTRIBUTE_MULTIPROCESSORS: i32 = 16;
pub const FUNCTION_MAX_THREADS: i32 = 0;
pub const FUNCTION_STATIC_SHARED_BYTES: i32 = 1;
pub const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
pub const LIMIT_STACK_SIZE: i32 = 0;
const ATTRIBUTE_MAJOR_VERSION: i32 = 75;
const ATTRIBUTE_MINOR_VERSION: i32 = 76;
const JIT_ERROR_LOG_BUFFER: i32 = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: i32 = 6;

/// For each function: the simulator's name, the driver's symbol, and the parameters.
macro_rules! driver_functions {
    ($($name:ident = $symbol:ident($($parameter:ident: $type:ty),*);)*) => {
        pub struct Driver {
            pub simulated: bool,
            get_error_name: unsafe extern "C" fn(i32, *mut *const c_char) -> i32,
            $($name: unsafe extern "C" fn($($type),*) -> i32,)*
        }

        impl Driver {
            pub const SIMULATOR: Driver =
                Driver { simulated: true, get_error_name: simulator::get_error_name, $($name: simulator::$name,)* };

            /// # Safety
            ///
            /// The library must be a CUDA driver, and stay loaded.
            unsafe fn from_library(library: &Library) -> std::result::Result<Driver, libloading::Error> {
                // SAFETY: the types are those of cuda.h.
                unsafe {
                    Ok(Driver {
                        simulated: false,
                        get_error_name: *library.get(b"cuGetErrorName")?,
                        $($name: *library.get(stringify!($symbol).as_bytes())?,)*
                    })
                }
            }

            $(
                /// # Safety
                ///
                /// Handles and host pointers must be valid as the CUDA driver API requires.
                #[allow(clippy::too_many_arguments, reason = "the driver's signature")]
                pub unsafe fn $name(&self, $($parameter: $type),*) -> Result<()> {
                    // SAFETY: the caller's promise.
                    let code = unsafe { (self.$name)($($parameter),*) };
                    if code == 0 { Ok(()) } else { Err(self.failure(stringify!($symbol), code)) }
                }
            )*
        }
    };
}

driver_functions! {
    init = cuInit(flags: u32);
    device_get_count = cuDeviceGetCount(count: *mut i32);
    device_get = cuDeviceGet(device: *mut i32, ordinal: i32);
    device_get_name = cuDeviceGetName(name: *mut c_char, length: i32, device: i32);
    device_get_attribute = cuDeviceGetAttribute(value: *mut i32, attribute: i32, device: i32);
    device_total_mem = cuDeviceTotalMem_v2(bytes: *mut usize, device: i32);
    device_primary_ctx_retain = cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32);
    ctx_push_current = cuCtxPushCurrent_v2(context: Handle);
    ctx_pop_current = cuCtxPopCurrent_v2(context: *mut Handle);
    ctx_set_limit = cuCtxSetLimit(limit: i32, value: usize);
    module_load_data_ex = cuModuleLoadDataEx(
        module: *mut Handle, image: *const c_void, option_count: u32, options: *mut i32, values: *mut *mut c_void
    );
    module_get_function = cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    module_get_global = cuModuleGetGlobal_v2(address: *mut u64, bytes: *mut usize, module: Handle, name: *const c_char);
    func_set_attribute = cuFuncSetAttribute(function: Handle, attribute: i32, value: i32);
    func_get_attribute = cuFuncGetAttribute(value: *mut i32, attribute: i32, function: Handle);
    occupancy_max_active_blocks = cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut i32, function: Handle, threads: i32, dynamic_shared_bytes: usize
    );
    mem_alloc = cuMemAlloc_v2(address: *mut u64, bytes: usize);
    mem_free = cuMemFree_v2(address: u64);
    mem_get_address_range = cuMemGetAddressRange_v2(base: *mut u64, bytes: *mut usize, address: u64);
    mem_host_alloc = cuMemHostAlloc(pointer: *mut *mut c_void, bytes: usize, flags: u32);
    mem_free_host = cuMemFreeHost(pointer: *mut c_void);
    memset_d8_async = cuMemsetD8Async(address: u64, byte: u8, count: usize, stream: Handle);
    memcpy_dtoh = cuMemcpyDtoH_v2(to: *mut c_void, from: u64, bytes: usize);
    memcpy_dtod = cuMemcpyDtoD_v2(to: u64, from: u64, bytes: usize);
    memcpy_htod_async = cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Handle);
    memcpy_dtoh_async = cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: Handle);
    memcpy_2d_async = cuMemcpy2DAsync_v2(copy: *const Memcpy2D, stream: Handle);
    stream_create = cuStreamCreate(stream: *mut Handle, flags: u32);
    stream_destroy = cuStreamDestroy_v2(stream: Handle);
    stream_synchronize = cuStreamSynchronize(stream: Handle);
    stream_begin_capture = cuStreamBeginCapture_v2(stream: Handle, mode: i32);
    stream_end_capture = cuStreamEndCapture(stream: Handle, graph: *mut Handle);
    graph_instantiate_with_flags = cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64);
    graph_launch = cuGraphLaunch(executable: Handle, stream: Handle);
    graph_destroy = cuGraphDestroy(graph: Handle);
    graph_exec_destroy = cuGraphExecDestroy(executable: Handle);
    event_create = cuEventCreate(event: *mut Handle, flags: u32);
    event_destroy = cuEventDestroy_v2(event: Handle);
    event_record = cuEventRecord(event: Handle, stream: Handle);
    event_elapsed_time = cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    launch_kernel = cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        dynamic_shared_bytes: u32, stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
}

/// The value that a driver call stores through its first parameter.
pub fn output<T: Default>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

impl Driver {
    /// Loads NVIDIA's library without initialising it.
    pub fn load() -> std::result::Result<Driver, String> {
        // SAFETY: it has no preconditions.
        if unsafe { libc::getauxval(libc::AT_BASE) } == 0 {
            // `dlopen` would bring in a second C library, whose threads do not work beside the first.
            return Err("a statically linked program cannot load the CUDA driver".into());
        }
        // SAFETY: this name is the CUDA driver's, and the library is leaked.
        unsafe { Library::new("libcuda.so.1").and_then(|library| Driver::from_library(Box::leak(Box::new(library)))) }
            .map_err(|error| format!("cannot load the CUDA driver: {error}"))
    }

    #[cold]
    fn failure(&self, function: &str, code: i32) -> Failure {
        let mut name = ptr::null();
        // SAFETY: on success the driver stores a static C string.
        let name = unsafe { ((self.get_error_name)(code, &mut name) == 0).then(|| CStr::from_ptr(name)) };
        let mut message = format!("{function} gave {} ({code})", name.unwrap_or(c"an unknown error").to_string_lossy());
        let failure = |message| Failure::Driver { code, message };
        // A forked child, whose errors are never our fault, must not take the simulator's lock.
        if self.simulated && failure(String::new()).is_our_fault() {
            message = match simulator::last_fault() {
                Some(fault) => fault,
                None => format!("{message}: {}", simulator::last_refusal().unwrap_or_default()),
            };
        }
        failure(message)
    }

    pub fn attribute(&self, device: i32, attribute: i32) -> Result<u32> {
        // SAFETY: `value` is a place for the result.
        output(|value| unsafe { self.device_get_attribute(value, attribute, device) }).map(|value| value as u32)
    }

    pub fn compute_capability(&self, device: i32) -> Result<u32> {
        Ok(self.attribute(device, ATTRIBUTE_MAJOR_VERSION)? * 10 + self.attribute(device, ATTRIBUTE_MINOR_VERSION)?)
    }

    /// Initialises the driver, and gives its devices.
    pub fn devices(&self) -> Result<Vec<i32>> {
        // SAFETY: each pointer is a place for a result.
        unsafe {
            self.init(0)?;
            let count = output(|count| self.device_get_count(count))?;
            (0..count).map(|ordinal| output(|device| self.device_get(device, ordinal))).collect()
        }
    }

    pub fn name(&self, device: i32) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the buffer has this length.
        unsafe { self.device_get_name(name.as_mut_ptr().cast(), name.len() as i32, device) }?;
        Ok(text_in(&name))
    }

    /// Compiles PTX into a module of the current context. A failure carries the compiler's log.
    pub fn compile(&self, ptx: &CStr) -> Result<Handle> {
        let mut log = vec![0u8; 4096];
        let mut options = [JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        // SAFETY: there are two options with their values, and the log has the size that they say.
        let mut module = output(|module| unsafe {
            self.module_load_data_ex(module, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        });
        if let Err(Failure::Driver { message, .. }) = &mut module
            && !self.simulated
        {
            *message = format!("{message}: {}", text_in(&log));
        }
        module
    }
}

fn text_in(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().into_owned()
}
