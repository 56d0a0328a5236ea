//! The symbols that programs call. Each leads to the function of [the first copy of the runtime](crate::copies).

use std::ffi::{c_char, c_int, c_void};

use polygpu_abi::openmp::{Launch, Site};

use super::transfers::Ticket;
use super::{entry, routines};
use crate::copies;

macro_rules! exports {
    ($($symbol:ident = $module:ident::$function:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?
        $(, after $preparation:expr)?;)*) => {
        #[repr(C)]
        pub struct Functions {
            $($function: unsafe extern "C" fn($($type),*) $(-> $result)?),*
        }

        pub static FUNCTIONS: Functions = Functions { $($function: $module::$function),* };

        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol($($parameter: $type),*) $(-> $result)? {
            $($preparation;)?
            // SAFETY: the caller keeps the function's contract.
            unsafe { (copies::first().openmp.$function)($($parameter),*) }
        })*
    };
}

type Texts = *const *const c_char;

exports! {
    // The mapping table keeps the addresses of a library's variables for good.
    __polygpu_omp_register = entry::register(image: *const u8, count: i64, symbols: Texts, addresses: *const usize),
        after if count > 0 { copies::keep_this_library_loaded() };
    __polygpu_omp_device = entry::device(site: &Site, device: i64) -> i64;
    __polygpu_omp_enter = entry::enter(site: &Site, device: i64, count: i64, bases: *mut usize, pointers: *const usize,
        sizes: *const i64, types: *const i64, names: Texts) -> i64;
    __polygpu_omp_exit = entry::exit(site: &Site, device: i64, count: i64, bases: *mut usize, pointers: *const usize,
        sizes: *const i64, types: *const i64, names: Texts) -> i64;
    __polygpu_omp_update = entry::update(site: &Site, device: i64, count: i64, bases: *mut usize,
        pointers: *const usize, sizes: *const i64, types: *const i64, names: Texts) -> i64;
    __polygpu_omp_target = entry::target(site: &Site, device: i64, count: i64, bases: *mut usize,
        pointers: *const usize, sizes: *const i64, types: *const i64, names: Texts, launch: &Launch) -> i64;
    __polygpu_omp_wait = entry::wait(ticket: Ticket);

    __wrap_omp_get_num_devices = routines::get_num_devices() -> c_int;
    __wrap_omp_get_initial_device = routines::get_initial_device() -> c_int;
    __wrap_omp_get_device_num = routines::get_device_num() -> c_int;
    __wrap_omp_get_mapped_ptr = routines::get_mapped_ptr(pointer: *const c_void, device: c_int) -> *const c_void;
    __wrap_omp_target_alloc = routines::target_alloc(bytes: usize, device: c_int) -> *mut c_void;
    __wrap_omp_target_free = routines::target_free(pointer: *mut c_void, device: c_int);
    __wrap_omp_target_is_present = routines::target_is_present(pointer: *const c_void, device: c_int) -> c_int;
    __wrap_omp_target_is_accessible = routines::target_is_accessible(pointer: *const c_void, bytes: usize,
        device: c_int) -> c_int;
    __wrap_omp_target_memcpy = routines::target_memcpy(to: *mut c_void, from: *const c_void, bytes: usize,
        to_offset: usize, from_offset: usize, to_device: c_int, from_device: c_int) -> c_int;
    __wrap_omp_target_memcpy_rect = routines::target_memcpy_rect(to: *mut c_void, from: *const c_void,
        element_bytes: usize, rank: c_int, volume: *const usize, to_offsets: *const usize, from_offsets: *const usize,
        to_extents: *const usize, from_extents: *const usize, to_device: c_int, from_device: c_int) -> c_int;
    __wrap_omp_target_associate_ptr = routines::target_associate_ptr(host: *const c_void, address: *const c_void,
        bytes: usize, offset: usize, device: c_int) -> c_int;
    __wrap_omp_target_disassociate_ptr = routines::target_disassociate_ptr(host: *const c_void, device: c_int) -> c_int;
}
