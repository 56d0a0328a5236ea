//! What HIP does in a way of its own, in every version from ROCm 5.7 to 7.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
use std::sync::Mutex;
use std::{env, ptr};

use libloading::Library;
use libloading::os::unix::{self, RTLD_LAZY};

use super::table::table;
use super::{Driver, Handle, KernelCall, Rectangle, output, text_in};
use crate::caller;
use crate::device::lock;
use crate::failure::Result;
use crate::lane::Direction;

/// The first follows the user's `LD_LIBRARY_PATH`, whatever its version. It is missing where only the runtime is installed.
const LIBRARY_NAMES: [&str; 4] = ["libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"];

/// For each [`Attribute`](super::Attribute).
pub const ATTRIBUTES: [i32; 5] = [29, 30, 31, 58, 63];
pub const COPY_TO_DEVICE: i32 = 1;
pub const COPY_TO_HOST: i32 = 2;
pub const LAUNCH_BUFFER_POINTER: usize = 1;
pub const LAUNCH_BUFFER_SIZE: usize = 2;
pub const LAUNCH_END: usize = 3;

/// What each loaded module was made from, by its handle.
static CODE_OBJECTS: Mutex<BTreeMap<usize, Vec<u64>>> = Mutex::new(BTreeMap::new());

/// A function that fills a `hipDeviceProp_t`, and where in that `gcnArchName` is.
pub struct Properties {
    pub symbol: &'static str,
    pub name_offset: usize,
}

/// ROCm 6 rearranged the struct, and gave the new function another name.
pub const PROPERTIES_SINCE_6: Properties = Properties { symbol: "hipGetDevicePropertiesR0600", name_offset: 1160 };
pub const PROPERTIES_BEFORE_6: Properties = Properties { symbol: "hipGetDeviceProperties", name_offset: 396 };
/// More than either struct has.
pub const PROPERTIES_BYTES: usize = 4096;

/// `hipKernelNodeParams`
#[repr(C)]
pub struct KernelNode {
    pub block: [u32; 3],
    pub extra: *mut *mut c_void,
    pub function: Handle,
    pub grid: [u32; 3],
    pub arguments: *mut *mut c_void,
    pub dynamic_shared_bytes: u32,
}

table!(Functions {
    graph_add_kernel_node = hipGraphAddKernelNode(
        node: *mut Handle, graph: Handle, earlier: *const Handle, count: usize, launch: *const KernelNode
    );
    get_device = hipGetDevice(device: *mut i32);
    set_device = hipSetDevice(device: i32);
    module_load_data = hipModuleLoadData(module: *mut Handle, image: *const c_void);
    memcpy_2d_async = hipMemcpy2DAsync(
        to: u64, to_pitch: usize, from: u64, from_pitch: usize, width: usize, height: usize, kind: i32, stream: Handle
    );
});

pub struct Hip {
    pub functions: Functions,
    get_error_name: unsafe extern "C" fn(i32) -> *const c_char,
    get_properties: unsafe extern "C" fn(*mut c_void, i32) -> i32,
    properties: Properties,
}

/// The one that the program has loaded already, else one that the dynamic linker finds, else that of ROCm's folder.
pub fn library() -> std::result::Result<Library, String> {
    let named = env::var_os("ROCM_PATH").filter(|folder| !folder.is_empty() && !caller::is_privileged());
    let folder = named.map_or("/opt/rocm".into(), PathBuf::from).join("lib");
    let loaded = LIBRARY_NAMES.map(|name| (PathBuf::from(name), libc::RTLD_NOLOAD));
    let searched = LIBRARY_NAMES.map(|name| (PathBuf::from(name), 0));
    let installed = LIBRARY_NAMES.map(|name| (folder.join(name), 0));
    let mut cause = None;
    for (path, flags) in [loaded, searched, installed].concat() {
        // SAFETY: these names are HIP's.
        match unsafe { unix::Library::open(Some(&path), RTLD_LAZY | flags) } {
            Ok(library) => return Ok(library.into()),
            // The linker names the file that it could not open, which is another one if a dependency is missing.
            Err(error) if flags == 0 && !error.to_string().starts_with(&format!("{}: cannot open", path.display())) => {
                cause.get_or_insert(error.to_string());
            }
            Err(_) => {}
        }
    }
    Err(cause.unwrap_or_else(|| {
        let folder = folder.display();
        format!("no libamdhip64.so in the library path or in {folder}; install ROCm 5.7 or later, or set ROCM_PATH")
    }))
}

/// Calls `launch` with the list that passes all arguments as one buffer, in which kernels have eight bytes for each.
pub fn with_argument_buffer<T>(slots: &[u64], launch: impl FnOnce(*mut *mut c_void) -> T) -> T {
    let (mut bytes, key) = (size_of_val(slots), ptr::without_provenance_mut);
    let (buffer, size) = (slots.as_ptr().cast_mut().cast(), (&raw mut bytes).cast());
    launch([key(LAUNCH_BUFFER_POINTER), buffer, key(LAUNCH_BUFFER_SIZE), size, key(LAUNCH_END)].as_mut_ptr())
}

pub fn kernel_node(call: KernelCall, extra: *mut *mut c_void) -> KernelNode {
    let KernelCall { function, grid, block, dynamic_shared_bytes, .. } = call;
    KernelNode { function, grid, block, dynamic_shared_bytes, arguments: ptr::null_mut(), extra }
}

/// If `unload` fails, HIP may still point to the code object, which then stays.
pub fn free_code_object_after(module: Handle, unload: impl FnOnce() -> Result<()>) -> Result<()> {
    // It is taken out first, since afterwards another thread's module may get the same handle.
    let code_object = lock(&CODE_OBJECTS).remove(&module.addr());
    unload().inspect_err(|_| std::mem::forget(code_object))
}

impl Hip {
    /// # Safety
    ///
    /// The library must be HIP's.
    pub unsafe fn bind(library: &'static Library) -> std::result::Result<Hip, libloading::Error> {
        // SAFETY: the types are those of hip_runtime_api.h, and the library stays loaded.
        unsafe {
            let find = |properties: Properties| Ok((*library.get(properties.symbol.as_bytes())?, properties));
            let (get_properties, properties) =
                find(PROPERTIES_SINCE_6).or_else(|_: libloading::Error| find(PROPERTIES_BEFORE_6))?;
            Ok(Hip {
                functions: Functions::bind(library, 0)?,
                get_error_name: *library.get(b"hipGetErrorName")?,
                get_properties,
                properties,
            })
        }
    }

    pub fn error_name(&self, code: i32) -> Option<&'static CStr> {
        // SAFETY: it gives a static C string for any code.
        unsafe { (self.get_error_name)(code).as_ref().map(|name| CStr::from_ptr(name)) }
    }

    /// `gfx942`, of `gfx942:sramecc+:xnack-`. Our code objects run with any setting of those features.
    pub fn processor(&self, driver: &Driver, device: i32) -> Result<String> {
        #[repr(align(16))]
        struct Buffer([u8; PROPERTIES_BYTES]);
        let mut buffer = Buffer([0; PROPERTIES_BYTES]);
        // SAFETY: the buffer is large enough for the struct, and aligned for it.
        driver.check(self.properties.symbol, unsafe { (self.get_properties)(buffer.0.as_mut_ptr().cast(), device) })?;
        Ok(text_in(&buffer.0[self.properties.name_offset..]).split(':').take(1).collect())
    }

    /// Makes it this thread's current device, and gives the one that was, if that is another.
    pub fn switch_device(&self, driver: &Driver, device: i32) -> Result<Option<i32>> {
        // SAFETY: `current` is a place for the result.
        let current = output(|current| driver.check("hipGetDevice", unsafe { (self.functions.get_device)(current) }))?;
        if current == device {
            return Ok(None);
        }
        // SAFETY: it takes no pointers.
        driver.check("hipSetDevice", unsafe { (self.functions.set_device)(device) }).map(|()| Some(current))
    }

    pub fn load(&self, driver: &Driver, code_object: &[u8]) -> Result<Handle> {
        // HIP reads the ELF structures in place, and goes on pointing to them, while an image is not aligned and
        // may be unloaded with its library.
        let mut copy = vec![0u64; code_object.len().div_ceil(size_of::<u64>())];
        // SAFETY: the copy has at least as many bytes.
        unsafe { copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(code_object.as_ptr(), code_object.len()) };
        // SAFETY: the copy is a whole code object, and `module` is a place for the result.
        let load = |module| unsafe { (self.functions.module_load_data)(module, copy.as_ptr().cast()) };
        let module: Handle = output(|module| driver.check("hipModuleLoadData", load(module)))?;
        lock(&CODE_OBJECTS).insert(module.addr(), copy);
        Ok(module)
    }

    /// # Safety
    ///
    /// As for [`Driver::copy_rectangle`].
    pub unsafe fn copy_rectangle(&self, driver: &Driver, rectangle: Rectangle, stream: Handle) -> Result<()> {
        let Rectangle { direction, host, host_pitch, device, device_pitch, width, height } = rectangle;
        let (host, copy) = (host.expose_provenance() as u64, self.functions.memcpy_2d_async);
        // SAFETY: the caller's promise.
        let code = unsafe {
            match direction {
                Direction::ToDevice => {
                    copy(device, device_pitch, host, host_pitch, width, height, COPY_TO_DEVICE, stream)
                }
                Direction::ToHost => copy(host, host_pitch, device, device_pitch, width, height, COPY_TO_HOST, stream),
            }
        };
        driver.check("hipMemcpy2DAsync", code)
    }
}
