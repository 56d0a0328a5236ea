//! The part of a GPU's driver that the runtime uses, as one interface to CUDA, HIP and the simulator.
//!
//! Most functions differ only in their names, and are in one table here. `cuda` and `hip` have the others.

mod cuda;
mod hip;
#[cfg(test)]
mod hip_headers;
mod table;

use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::ptr;

use polygpu_abi::{Gpu, console};
use polygpu_arch::Arch;
use polygpu_sim::driver as simulator;
use smallvec::SmallVec;

use crate::failure::{Failure, Result};
use crate::lane::Direction;

/// A context, module, function, stream, event or graph.
pub type Handle = *mut c_void;

// These have the same values in both interfaces.
pub const STREAM_NON_BLOCKING: u32 = 1;
const CAPTURE_RELAXED: i32 = 2;
const POINTER_BUFFER_ID: i32 = 7;
pub const FUNCTION_MAX_THREADS: i32 = 0;
const LIMIT_STACK_SIZE: i32 = 0;
/// CUDA's alone.
const LIMIT_PRINTF_BYTES: i32 = 1;

/// The number of each is its column in the table of common functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Cuda,
    Hip,
}

/// What decides the code that a GPU can run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Model {
    /// The compute capability: 90 for `sm_90`.
    Nvidia(u32),
    /// The processor without its features: `gfx942`.
    Amd(String),
}

impl Model {
    pub fn gpu(&self) -> Gpu<'_> {
        match self {
            Model::Nvidia(capability) => Gpu::Nvidia(*capability),
            Model::Amd(name) => Gpu::Amd(name),
        }
    }

    /// The newest architecture whose code it runs.
    pub fn arch(&self) -> Option<&'static Arch> {
        match self {
            Model::Nvidia(capability) => Arch::for_device(*capability),
            Model::Amd(name) => Arch::named(name),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Attribute {
    MaxGridX,
    MaxGridY,
    MaxGridZ,
    MaxPitch,
    Multiprocessors,
}

/// What a thread makes current to work with a device.
#[derive(Clone, Copy)]
pub struct Context {
    device: i32,
    /// Null for HIP, where a thread has just a current device.
    primary: Handle,
}

// SAFETY: a context may be used by any thread.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

/// What a thread had before it entered a context.
#[derive(Clone, Copy)]
pub struct Displaced {
    device: Option<i32>,
    capture_mode: i32,
}

/// A launch, for a stream or for a graph.
#[derive(Clone, Copy)]
pub struct KernelCall<'a> {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// One for each parameter.
    pub slots: &'a [u64],
}

/// A copy of several rows between the host and the device.
#[derive(Clone, Copy)]
pub struct Rectangle {
    pub direction: Direction,
    pub host: *mut c_void,
    pub host_pitch: usize,
    pub device: u64,
    pub device_pitch: usize,
    pub width: usize,
    pub height: usize,
}

enum Vendor {
    Cuda(cuda::Cuda),
    Hip(hip::Hip),
}

pub struct Driver {
    pub simulated: bool,
    common: Common,
    /// Debian 12's HIP is too old to have them, and serves for all but recursive kernels.
    limits: Option<Limits>,
    vendor: Vendor,
}

table::table!(Limits {
    get = cuCtxGetLimit | hipDeviceGetLimit(value: *mut usize, limit: i32);
    set = cuCtxSetLimit | hipDeviceSetLimit(limit: i32, value: usize);
});

/// For each function: its name here and in the simulator, CUDA's symbol, HIP's symbol, and the parameters.
macro_rules! common_functions {
    ($($name:ident = $cuda:ident | $hip:ident($($parameter:ident: $type:ty),*);)*) => {
        table::table!(Common { $($name = $cuda | $hip($($parameter: $type),*);)* });

        impl Driver {
            pub const SIMULATOR: Driver = Driver {
                simulated: true,
                common: Common { $($name: simulator::$name,)* },
                limits: Some(Limits { get: simulator::ctx_get_limit, set: simulator::ctx_set_limit }),
                vendor: Vendor::Cuda(cuda::Cuda::SIMULATOR),
            };

            $(
                /// # Safety
                ///
                /// Handles and host pointers must be valid as the driver requires.
                #[allow(clippy::too_many_arguments, reason = "the driver's signature")]
                pub unsafe fn $name(&self, $($parameter: $type),*) -> Result<()> {
                    let symbol = [stringify!($cuda), stringify!($hip)][self.api() as usize];
                    // SAFETY: the caller's promise.
                    self.check(symbol, unsafe { (self.common.$name)($($parameter),*) })
                }
            )*
        }
    };
}

common_functions! {
    init = cuInit | hipInit(flags: u32);
    device_get_count = cuDeviceGetCount | hipGetDeviceCount(count: *mut i32);
    device_get = cuDeviceGet | hipDeviceGet(device: *mut i32, ordinal: i32);
    device_get_name = cuDeviceGetName | hipDeviceGetName(name: *mut c_char, length: i32, device: i32);
    device_get_attribute = cuDeviceGetAttribute | hipDeviceGetAttribute(value: *mut i32, attribute: i32, device: i32);
    device_total_mem = cuDeviceTotalMem_v2 | hipDeviceTotalMem(bytes: *mut usize, device: i32);
    module_unload = cuModuleUnload | hipModuleUnload(module: Handle);
    module_get_function = cuModuleGetFunction | hipModuleGetFunction(
        function: *mut Handle, module: Handle, name: *const c_char
    );
    module_get_global = cuModuleGetGlobal_v2 | hipModuleGetGlobal(
        address: *mut u64, bytes: *mut usize, module: Handle, name: *const c_char
    );
    func_get_attribute = cuFuncGetAttribute | hipFuncGetAttribute(value: *mut i32, attribute: i32, function: Handle);
    occupancy_max_active_blocks =
        cuOccupancyMaxActiveBlocksPerMultiprocessor | hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
            blocks: *mut i32, function: Handle, threads: i32, dynamic_shared_bytes: usize
        );
    mem_alloc = cuMemAlloc_v2 | hipMalloc(address: *mut u64, bytes: usize);
    mem_free = cuMemFree_v2 | hipFree(address: u64);
    mem_get_address_range = cuMemGetAddressRange_v2 | hipMemGetAddressRange(
        base: *mut u64, bytes: *mut usize, address: u64
    );
    mem_host_alloc = cuMemHostAlloc | hipHostMalloc(pointer: *mut *mut c_void, bytes: usize, flags: u32);
    mem_free_host = cuMemFreeHost | hipHostFree(pointer: *mut c_void);
    memset_d8_async = cuMemsetD8Async | hipMemsetD8Async(address: u64, byte: u8, count: usize, stream: Handle);
    pointer_get_attribute = cuPointerGetAttribute | hipPointerGetAttribute(
        value: *mut c_void, attribute: i32, address: u64
    );
    memcpy_dtod_async = cuMemcpyDtoDAsync_v2 | hipMemcpyDtoDAsync(to: u64, from: u64, bytes: usize, stream: Handle);
    memcpy_htod_async = cuMemcpyHtoDAsync_v2 | hipMemcpyHtoDAsync(
        to: u64, from: *const c_void, bytes: usize, stream: Handle
    );
    memcpy_dtoh_async = cuMemcpyDtoHAsync_v2 | hipMemcpyDtoHAsync(
        to: *mut c_void, from: u64, bytes: usize, stream: Handle
    );
    stream_create = cuStreamCreate | hipStreamCreateWithFlags(stream: *mut Handle, flags: u32);
    stream_destroy = cuStreamDestroy_v2 | hipStreamDestroy(stream: Handle);
    stream_synchronize = cuStreamSynchronize | hipStreamSynchronize(stream: Handle);
    thread_exchange_stream_capture_mode = cuThreadExchangeStreamCaptureMode | hipThreadExchangeStreamCaptureMode(
        mode: *mut i32
    );
    graph_create = cuGraphCreate | hipGraphCreate(graph: *mut Handle, flags: u32);
    graph_instantiate_with_flags = cuGraphInstantiateWithFlags | hipGraphInstantiateWithFlags(
        executable: *mut Handle, graph: Handle, flags: u64
    );
    graph_launch = cuGraphLaunch | hipGraphLaunch(executable: Handle, stream: Handle);
    graph_destroy = cuGraphDestroy | hipGraphDestroy(graph: Handle);
    graph_exec_destroy = cuGraphExecDestroy | hipGraphExecDestroy(executable: Handle);
    event_create = cuEventCreate | hipEventCreateWithFlags(event: *mut Handle, flags: u32);
    event_destroy = cuEventDestroy_v2 | hipEventDestroy(event: Handle);
    event_record = cuEventRecord | hipEventRecord(event: Handle, stream: Handle);
    event_elapsed_time = cuEventElapsedTime | hipEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    launch_kernel = cuLaunchKernel | hipModuleLaunchKernel(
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
    /// Loads the vendor's library without initialising it.
    pub fn load(api: Api) -> std::result::Result<Driver, String> {
        let what = ["the CUDA driver", "the HIP runtime"][api as usize];
        // SAFETY: it has no preconditions.
        if unsafe { libc::getauxval(libc::AT_BASE) } == 0 {
            // `dlopen` would bring in a second C library, whose threads do not work beside the first.
            return Err(format!("a statically linked program cannot load {what}"));
        }
        let load = || -> std::result::Result<Driver, Box<dyn std::error::Error>> {
            let library = Box::leak(Box::new(if api == Api::Cuda { cuda::library()? } else { hip::library()? }));
            // SAFETY: it is this vendor's library.
            unsafe {
                let vendor = match api {
                    Api::Cuda => Vendor::Cuda(cuda::Cuda::bind(library, 0)?),
                    Api::Hip => Vendor::Hip(hip::Hip::bind(library)?),
                };
                let (common, limits) = (Common::bind(library, api as usize)?, Limits::bind(library, api as usize).ok());
                Ok(Driver { simulated: false, common, limits, vendor })
            }
        };
        load().map_err(|error| format!("cannot load {what}: {error}"))
    }

    pub fn api(&self) -> Api {
        match self.vendor {
            Vendor::Cuda(_) => Api::Cuda,
            Vendor::Hip(_) => Api::Hip,
        }
    }

    /// Every error code of the driver passes through here.
    fn check(&self, function: &str, code: i32) -> Result<()> {
        if code == 0 { Ok(()) } else { Err(self.failure(function, code)) }
    }

    #[cold]
    fn failure(&self, function: &str, code: i32) -> Failure {
        let name = match &self.vendor {
            Vendor::Cuda(cuda) => cuda.error_name(code),
            Vendor::Hip(hip) => hip.error_name(code),
        };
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

    pub fn model(&self, device: i32) -> Result<Model> {
        match &self.vendor {
            Vendor::Cuda(_) => cuda::compute_capability(self, device).map(Model::Nvidia),
            Vendor::Hip(hip) => hip.processor(self, device).map(Model::Amd),
        }
    }

    pub fn attribute(&self, device: i32, attribute: Attribute) -> Result<u32> {
        let numbers = [cuda::ATTRIBUTES, hip::ATTRIBUTES][self.api() as usize];
        self.numbered_attribute(device, numbers[attribute as usize])
    }

    fn numbered_attribute(&self, device: i32, number: i32) -> Result<u32> {
        // SAFETY: `value` is a place for the result.
        output(|value| unsafe { self.device_get_attribute(value, number, device) }).map(|value| value as u32)
    }

    /// The one that the program's own use of the device shares. It is never released.
    pub fn context(&self, device: i32) -> Result<Context> {
        let primary = match &self.vendor {
            Vendor::Cuda(cuda) => cuda.primary_context(self, device)?,
            Vendor::Hip(_) => ptr::null_mut(),
        };
        Ok(Context { device, primary })
    }

    /// Makes the context current on this thread. Gives what [`Driver::leave`] needs to undo that.
    pub fn enter(&self, context: Context) -> Result<Displaced> {
        let device = match &self.vendor {
            Vendor::Cuda(cuda) => cuda.push(self, context.primary).map(|()| None),
            Vendor::Hip(hip) => hip.switch_device(self, context.device),
        }?;
        // In another mode, our allocations and waits would spoil a graph that the program is capturing.
        let mut capture_mode = CAPTURE_RELAXED;
        // SAFETY: the pointer is to a mode.
        unsafe { self.thread_exchange_stream_capture_mode(&mut capture_mode) }.inspect_err(|_| self.restore(device))?;
        Ok(Displaced { device, capture_mode })
    }

    pub fn leave(&self, Displaced { device, mut capture_mode }: Displaced) {
        // SAFETY: the pointer is to a mode.
        let _ = unsafe { self.thread_exchange_stream_capture_mode(&mut capture_mode) };
        self.restore(device);
    }

    fn restore(&self, displaced_device: Option<i32>) {
        match &self.vendor {
            Vendor::Cuda(cuda) => cuda.pop(),
            Vendor::Hip(hip) => _ = displaced_device.map(|device| hip.switch_device(self, device)),
        }
    }

    /// The number of the allocation at `address`, which no later one gets.
    pub fn buffer_id(&self, address: u64) -> Result<u64> {
        // SAFETY: CUDA stores eight bytes, and HIP four.
        output(|id: *mut u64| unsafe { self.pointer_get_attribute(id.cast(), POINTER_BUFFER_ID, address) })
    }

    /// Whether these bytes lie in one allocation. HIP copies from any other address as if it were the host's.
    pub fn is_allocated(&self, range: Range<usize>) -> bool {
        let (mut start, mut bytes) = (0, 0);
        // SAFETY: both pointers are places for results.
        let found = unsafe { self.mem_get_address_range(&mut start, &mut bytes, range.start as u64) };
        found.is_ok() && range.end <= start as usize + bytes
    }

    /// Loads PTX with its terminator, or a code object, into the current context.
    pub fn load_module(&self, code: &[u8]) -> Result<Handle> {
        match &self.vendor {
            Vendor::Cuda(cuda) => cuda.compile(self, code),
            Vendor::Hip(hip) => hip.load(self, code),
        }
    }

    /// # Safety
    ///
    /// No queued work or graph may name the module's functions, and none may be used again.
    pub unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        // SAFETY: the caller's promise.
        let unload = || unsafe { self.module_unload(module) };
        match self.vendor {
            Vendor::Cuda(_) => unload(),
            Vendor::Hip(_) => hip::free_code_object_after(module, unload),
        }
    }

    /// Prepares a kernel that uses so much shared memory, and gives how much of that a launch must ask for.
    pub fn dynamic_shared_bytes(&self, function: Handle, bytes: u32) -> Result<u32> {
        match &self.vendor {
            Vendor::Cuda(cuda) => cuda.dynamic_shared_bytes(self, function, bytes),
            Vendor::Hip(_) => Ok(0),
        }
    }

    /// For each thread of a recursive kernel. The program may have asked for more.
    pub fn raise_stack_bytes(&self, bytes: usize) -> Result<()> {
        self.raise_limit(LIMIT_STACK_SIZE, bytes)
    }

    /// CUDA's buffer is a ring, which silently loses the oldest lines. Once a kernel has printed, its size is fixed.
    fn make_room_for_output(&self) {
        let _ = self.raise_limit(LIMIT_PRINTF_BYTES, console::CAPACITY as usize);
    }

    fn raise_limit(&self, limit: i32, value: usize) -> Result<()> {
        let too_old = || Failure::Unfit("recursion on the device needs ROCm 5.7 or later".into());
        let (limits, symbols) = (self.limits.as_ref().ok_or_else(too_old)?, self.api() as usize);
        let [get, set] = [["cuCtxGetLimit", "cuCtxSetLimit"], ["hipDeviceGetLimit", "hipDeviceSetLimit"]][symbols];
        // SAFETY: `present` is a place for the result.
        if output(|present| self.check(get, unsafe { (limits.get)(present, limit) }))? >= value {
            return Ok(());
        }
        // SAFETY: it takes no pointers.
        self.check(set, unsafe { (limits.set)(limit, value) })
    }

    /// # Safety
    ///
    /// The host's rows must be valid for the copy until the stream has been waited for.
    pub unsafe fn copy_rectangle(&self, rectangle: Rectangle, stream: Handle) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.vendor {
                Vendor::Cuda(cuda) => cuda.copy_rectangle(self, rectangle, stream),
                Vendor::Hip(hip) => hip.copy_rectangle(self, rectangle, stream),
            }
        }
    }

    /// # Safety
    ///
    /// There must be a slot for each parameter of the kernel.
    pub unsafe fn launch(&self, call: KernelCall, stream: Handle) -> Result<()> {
        let KernelCall { function, grid: [x, y, z], block: [width, height, depth], dynamic_shared_bytes: bytes, slots } =
            call;
        // SAFETY: the caller's promise. The driver only reads the lists and the slots.
        self.with_arguments(slots, |arguments, extra| unsafe {
            self.launch_kernel(function, x, y, z, width, height, depth, bytes, stream, arguments, extra)
        })
    }

    /// Makes an executable graph that runs the calls one after another. It is not captured from a stream: meanwhile
    /// the program's other threads could not wait for the device.
    ///
    /// # Safety
    ///
    /// As for `launch`.
    pub unsafe fn make_graph<'a>(&self, mut calls: impl Iterator<Item = KernelCall<'a>>) -> Result<Handle> {
        // SAFETY: the caller's promise. Each pointer is a place for a result, and the graph is not used again.
        unsafe {
            let graph = output(|graph| self.graph_create(graph, 0))?;
            let added = calls.try_fold(None, |last: Option<Handle>, call| {
                // The list of nodes that it follows is null if it is empty.
                let (earlier, count) = last.as_ref().map_or((ptr::null(), 0), |last| (ptr::from_ref(last), 1));
                let add = |node, arguments, extra| match &self.vendor {
                    Vendor::Cuda(cuda) => {
                        let launch = cuda::kernel_node(call, arguments);
                        self.check(
                            "cuGraphAddKernelNode",
                            (cuda.graph_add_kernel_node)(node, graph, earlier, count, &launch),
                        )
                    }
                    Vendor::Hip(hip::Hip { functions, .. }) => {
                        let launch = hip::kernel_node(call, extra);
                        self.check(
                            "hipGraphAddKernelNode",
                            (functions.graph_add_kernel_node)(node, graph, earlier, count, &launch),
                        )
                    }
                };
                output(|node| self.with_arguments(call.slots, |arguments, extra| add(node, arguments, extra))).map(Some)
            });
            let executable = added.and_then(|_| output(|made| self.graph_instantiate_with_flags(made, graph, 0)));
            let _ = self.graph_destroy(graph);
            executable
        }
    }

    /// Calls `pass` with a launch's `kernelParams` and `extra`, of which one is null.
    fn with_arguments<T>(&self, slots: &[u64], pass: impl FnOnce(*mut *mut c_void, *mut *mut c_void) -> T) -> T {
        match self.vendor {
            Vendor::Cuda(_) => {
                // Both hosts are little-endian, so a narrow argument starts where its slot does.
                let mut pointers: SmallVec<[*const u64; 32]> = slots.iter().map(ptr::from_ref).collect();
                pass(pointers.as_mut_ptr().cast(), ptr::null_mut())
            }
            Vendor::Hip(_) => hip::with_argument_buffer(slots, |extra| pass(ptr::null_mut(), extra)),
        }
    }
}

fn text_in(buffer: &[u8]) -> String {
    CStr::from_bytes_until_nul(buffer).unwrap_or_default().to_string_lossy().into_owned()
}
