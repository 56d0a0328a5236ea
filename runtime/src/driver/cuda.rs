//! What the CUDA driver does in a way of its own. The simulator has the same functions.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use libloading::Library;
use polygpu_arch::Arch;
use polygpu_sim::driver::{
    self as simulator, KernelNode, MEMORY_TYPE_DEVICE, MEMORY_TYPE_HOST, Memcpy2D, Memcpy2DSide,
};

use super::table::table;
use super::{Driver, Handle, KernelCall, Rectangle, output, text_in};
use crate::failure::{Failure, Result};
use crate::lane::Direction;

/// For each [`Attribute`](super::Attribute).
pub const ATTRIBUTES: [i32; 5] = [5, 6, 7, 11, 16];
const ATTRIBUTE_MAJOR_VERSION: i32 = 75;
const ATTRIBUTE_MINOR_VERSION: i32 = 76;
const FUNCTION_STATIC_SHARED_BYTES: i32 = 1;
const FUNCTION_MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
const JIT_ERROR_LOG_BUFFER: i32 = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: i32 = 6;

table!(Cuda {
    get_error_name = cuGetErrorName(code: i32, name: *mut *const c_char);
    device_primary_ctx_retain = cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32);
    ctx_push_current = cuCtxPushCurrent_v2(context: Handle);
    ctx_pop_current = cuCtxPopCurrent_v2(context: *mut Handle);
    module_load_data_ex = cuModuleLoadDataEx(
        module: *mut Handle, image: *const c_void, option_count: u32, options: *mut i32, values: *mut *mut c_void
    );
    func_set_attribute = cuFuncSetAttribute(function: Handle, attribute: i32, value: i32);
    memcpy_2d_async = cuMemcpy2DAsync_v2(copy: *const Memcpy2D, stream: Handle);
    graph_add_kernel_node = cuGraphAddKernelNode(
        node: *mut Handle, graph: Handle, earlier: *const Handle, count: usize, launch: *const KernelNode
    );
});

pub fn library() -> std::result::Result<Library, libloading::Error> {
    // SAFETY: this name is the CUDA driver's.
    unsafe { Library::new("libcuda.so.1") }
}

pub fn compute_capability(driver: &Driver, device: i32) -> Result<u32> {
    let part = |number| driver.numbered_attribute(device, number);
    Ok(part(ATTRIBUTE_MAJOR_VERSION)? * 10 + part(ATTRIBUTE_MINOR_VERSION)?)
}

pub fn kernel_node(call: KernelCall, arguments: *mut *mut c_void) -> KernelNode {
    let KernelCall { function, grid, block, dynamic_shared_bytes, .. } = call;
    KernelNode { function, grid, block, dynamic_shared_bytes, arguments, extra: ptr::null_mut() }
}

impl Cuda {
    pub const SIMULATOR: Cuda = Cuda {
        get_error_name: simulator::get_error_name,
        device_primary_ctx_retain: simulator::device_primary_ctx_retain,
        ctx_push_current: simulator::ctx_push_current,
        ctx_pop_current: simulator::ctx_pop_current,
        graph_add_kernel_node: simulator::graph_add_kernel_node,
        module_load_data_ex: simulator::module_load_data_ex,
        func_set_attribute: simulator::func_set_attribute,
        memcpy_2d_async: simulator::memcpy_2d_async,
    };

    pub fn error_name(&self, code: i32) -> Option<&'static CStr> {
        let mut name = ptr::null();
        // SAFETY: on success the driver stores a static C string.
        unsafe { ((self.get_error_name)(code, &mut name) == 0).then(|| CStr::from_ptr(name)) }
    }

    pub fn primary_context(&self, driver: &Driver, device: i32) -> Result<Handle> {
        // SAFETY: `context` is a place for the result.
        let retain = |context| unsafe { (self.device_primary_ctx_retain)(context, device) };
        output(|context| driver.check("cuDevicePrimaryCtxRetain", retain(context)))
    }

    pub fn push(&self, driver: &Driver, context: Handle) -> Result<()> {
        // SAFETY: contexts are retained for ever.
        driver.check("cuCtxPushCurrent_v2", unsafe { (self.ctx_push_current)(context) })
    }

    pub fn pop(&self) {
        // SAFETY: the pointer is a place for the result.
        unsafe { (self.ctx_pop_current)(&mut ptr::null_mut()) };
    }

    /// A failure carries the compiler's log.
    pub fn compile(&self, driver: &Driver, ptx: &[u8]) -> Result<Handle> {
        let ptx = CStr::from_bytes_with_nul(ptx).map_err(|_| Failure::Unfit("its PTX is corrupt".into()))?;
        if ptx.to_string_lossy().contains(" vprintf(") {
            driver.make_room_for_output();
        }
        let mut log = vec![0u8; 4096];
        let mut options = [JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let mut module = output(|module| {
            // SAFETY: there are two options with their values, and the log has the size that they say.
            driver.check("cuModuleLoadDataEx", unsafe {
                (self.module_load_data_ex)(module, ptx.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
            })
        });
        if let Err(Failure::Driver { message, .. }) = &mut module
            && !driver.simulated
        {
            *message = format!("{message}: {}", text_in(&log));
        }
        module
    }

    /// A kernel that declares none of its shared memory takes it at launch.
    pub fn dynamic_shared_bytes(&self, driver: &Driver, function: Handle, bytes: u32) -> Result<u32> {
        // SAFETY: the driver checks the handle, and `value` is a place for the result.
        let declared =
            || output(|value| unsafe { driver.func_get_attribute(value, FUNCTION_STATIC_SHARED_BYTES, function) });
        if bytes <= Arch::DEFAULT.static_shared_bytes || declared()? > 0 {
            return Ok(0);
        }
        // SAFETY: the driver checks the handle.
        let code = unsafe { (self.func_set_attribute)(function, FUNCTION_MAX_DYNAMIC_SHARED_BYTES, bytes as i32) };
        driver.check("cuFuncSetAttribute", code).map(|()| bytes)
    }

    /// # Safety
    ///
    /// As for [`Driver::copy_rectangle`].
    pub unsafe fn copy_rectangle(&self, driver: &Driver, rectangle: Rectangle, stream: Handle) -> Result<()> {
        let side = |memory_type, host, device, pitch| Memcpy2DSide {
            x_in_bytes: 0,
            y: 0,
            memory_type,
            host,
            device,
            array: ptr::null_mut(),
            pitch,
        };
        let on_host = side(MEMORY_TYPE_HOST, rectangle.host, 0, rectangle.host_pitch);
        let on_device = side(MEMORY_TYPE_DEVICE, ptr::null_mut(), rectangle.device, rectangle.device_pitch);
        let (source, destination) = match rectangle.direction {
            Direction::ToDevice => (on_host, on_device),
            Direction::ToHost => (on_device, on_host),
        };
        let copy = Memcpy2D { source, destination, width_in_bytes: rectangle.width, height: rectangle.height };
        // SAFETY: the caller's promise.
        driver.check("cuMemcpy2DAsync_v2", unsafe { (self.memcpy_2d_async)(&copy, stream) })
    }
}
