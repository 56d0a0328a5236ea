//! What the stand-ins for the vendors' libraries share: functions, variables, failures on demand, and the end at exit.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};
use std::{env, process};

const UNKNOWN_ERROR: i32 = 999;
/// After one of these a GPU is lost to the process: an uncorrectable bit, a bad address, a watchdog, a failed launch.
const STICKY_ERRORS: [i32; 4] = [214, 700, 702, 719];

static HAS_SHUT_DOWN: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> i32;
}

/// Gives a macro the functions of [`driver`](crate::driver) that both libraries have as they are: for each its name,
/// CUDA's symbol, HIP's symbol, and the parameters.
#[macro_export]
macro_rules! with_common_functions {
    ($define:ident) => {
        $define! {
            init = cuInit | hipInit(flags: u32);
            mem_free = cuMemFree_v2 | hipFree(address: u64);
            mem_host_alloc = cuMemHostAlloc | hipHostMalloc(pointer: *mut *mut c_void, bytes: usize, flags: u32);
            mem_free_host = cuMemFreeHost | hipHostFree(pointer: *mut c_void);
            memset_d8_async = cuMemsetD8Async | hipMemsetD8Async(address: u64, byte: u8, count: usize, stream: Handle);
            memcpy_dtoh = cuMemcpyDtoH_v2 | hipMemcpyDtoH(to: *mut c_void, from: u64, bytes: usize);
            memcpy_dtod_async = cuMemcpyDtoDAsync_v2 | hipMemcpyDtoDAsync(
                to: u64, from: u64, bytes: usize, stream: Handle
            );
            memcpy_htod_async = cuMemcpyHtoDAsync_v2 | hipMemcpyHtoDAsync(
                to: u64, from: *const c_void, bytes: usize, stream: Handle
            );
            memcpy_dtoh_async = cuMemcpyDtoHAsync_v2 | hipMemcpyDtoHAsync(
                to: *mut c_void, from: u64, bytes: usize, stream: Handle
            );
            stream_create = cuStreamCreate | hipStreamCreateWithFlags(stream: *mut Handle, flags: u32);
            stream_destroy = cuStreamDestroy_v2 | hipStreamDestroy(stream: Handle);
            stream_synchronize = cuStreamSynchronize | hipStreamSynchronize(stream: Handle);
            stream_begin_capture = cuStreamBeginCapture_v2 | hipStreamBeginCapture(stream: Handle, mode: i32);
            stream_end_capture = cuStreamEndCapture | hipStreamEndCapture(stream: Handle, graph: *mut Handle);
            thread_exchange_stream_capture_mode = cuThreadExchangeStreamCaptureMode | hipThreadExchangeStreamCaptureMode(
                mode: *mut i32
            );
            ctx_synchronize = cuCtxSynchronize | hipDeviceSynchronize();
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
            event_elapsed_time = cuEventElapsedTime | hipEventElapsedTime(
                milliseconds: *mut f32, start: Handle, end: Handle
            );
        }
    };
}

pub struct StandIn {
    /// The number of the call that fails, counted from 1, and its code.
    failure: Option<(u64, i32)>,
    calls: AtomicU64,
    sticky_error: AtomicI32,
}

impl StandIn {
    /// Reads the simulator's variables, and the one that names a call to fail.
    pub fn start(failure_variable: &str) -> StandIn {
        extern "C" fn shut_down() {
            HAS_SHUT_DOWN.store(true, Ordering::Relaxed);
        }
        // SAFETY: the handler is a plain function of this library, which runs it before it is unloaded.
        unsafe { atexit(shut_down) };
        text("POLYGPU_SIM_SEED").inspect(|seed| crate::set_order_seed(number("POLYGPU_SIM_SEED", seed)));
        text("POLYGPU_SIM_MEMORY").inspect(|bytes| crate::set_memory_limit(number("POLYGPU_SIM_MEMORY", bytes)));
        let failure = text(failure_variable).map(|value| match value.split_once(':') {
            Some((call, code)) => (number(failure_variable, call), number(failure_variable, code)),
            None => (number(failure_variable, &value), UNKNOWN_ERROR),
        });
        StandIn { failure, calls: AtomicU64::new(0), sticky_error: AtomicI32::new(0) }
    }

    /// A real library ends in an exit handler too, before those that the program registered earlier.
    pub fn has_shut_down(&self) -> bool {
        HAS_SHUT_DOWN.load(Ordering::Relaxed)
    }

    /// Runs a call, unless it is to fail. Then it gives the code, and says so on stderr the first time.
    pub fn call<T>(&self, function: &str, body: impl FnOnce() -> T) -> Result<T, i32> {
        let number = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        match (self.failure, self.sticky_error.load(Ordering::Relaxed)) {
            (Some((failing, code)), _) if number == failing => {
                eprintln!("stand-in: {function}: call {number} fails as asked");
                if STICKY_ERRORS.contains(&code) {
                    self.sticky_error.store(code, Ordering::Relaxed);
                } else if function.ends_with("Synchronize") {
                    // A wait reports an error only when nothing is running any more.
                    body();
                }
                Err(code)
            }
            (_, 0) => Ok(body()),
            (_, code) => Err(code),
        }
    }
}

/// An empty variable counts as unset.
pub fn text(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}

fn number<T: std::str::FromStr>(variable: &str, text: &str) -> T {
    text.parse().unwrap_or_else(|_| {
        eprintln!("stand-in: {variable}: `{text}` is not a whole number");
        process::exit(1)
    })
}
