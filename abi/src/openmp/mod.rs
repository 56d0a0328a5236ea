//! The functions that the host side of OpenMP constructs calls, as [`C_INTERFACE`] declares them.
//!
//! ```text
//! a constructor       register(image, the file's `declare target` variables)
//! target enter data   wait(enter(site, device, maps))
//! target exit data    wait(exit(site, device, maps))
//! target update       wait(update(site, device, maps))
//! target data         wait(enter(site, device, maps)); body; wait(exit(site, device, the same maps))
//! target              if (!target(site, device, maps, &launch)) the region on the host
//! ```
//!
//! `device` is the `device` clause, or else `omp_get_default_device()`, or [`HOST_DEVICE`] where an `if` clause is
//! false. On the host, the functions only count the construct. So does `__polygpu_omp_device`, which may be asked first,
//! and gives whether the construct goes to a device.
//!
//! The maps are a count and five arrays, which are read during the call only. Item `i` is `sizes[i]` bytes at
//! `pointers[i]`, reached from `bases[i]` (`x` or `&x` for `x[a:n]`, `&s` for `s.m`). `types[i]` holds the flags of
//! [`map`], and `names[i]` is its source text. The order of items matters only among those that are kernel arguments.
//!
//! `enter`, `exit` and `update` change the mapping table at once, issue their copies, and give a ticket. Until `wait`
//! has had it, the host must not change or free what goes to the device, nor touch what comes from it. Other calls may
//! come in between: the device does all in the order of issue.

mod data_call;
mod image;

use std::ffi::{c_char, c_void};

pub use data_call::DataCall;
pub use image::{DeviceVariable, ModuleImage, TargetKernel};

use crate::Runtime;

/// The declarations, as C89 without directives or comments.
pub const C_INTERFACE: &str = include_str!("interface.h");

/// The functions of [`C_INTERFACE`].
pub const ENTRY_POINTS: &[&str] = &[
    "__polygpu_omp_register",
    "__polygpu_omp_device",
    "__polygpu_omp_enter",
    "__polygpu_omp_exit",
    "__polygpu_omp_update",
    "__polygpu_omp_wait",
    "__polygpu_omp_target",
];

/// The routines that must not reach the host's OpenMP library. The runtime defines each with `__wrap_` before its name,
/// for the linker's `--wrap`.
pub const WRAPPED_ROUTINES: &[&str] = &[
    "omp_get_num_devices",
    "omp_get_initial_device",
    "omp_get_device_num",
    "omp_get_mapped_ptr",
    "omp_target_alloc",
    "omp_target_free",
    "omp_target_is_present",
    "omp_target_is_accessible",
    "omp_target_memcpy",
    "omp_target_memcpy_rect",
    "omp_target_associate_ptr",
    "omp_target_disassociate_ptr",
];

/// Stands for the host, whatever the number of devices.
pub const HOST_DEVICE: i64 = -1;

/// The flags of a list item. `alloc` and `release` are no flags. An item of no bytes maps nothing: its base is
/// translated if `pointers[i]` lies in mapped memory, and otherwise keeps its value.
pub mod map {
    pub const TO: i64 = 1;
    pub const FROM: i64 = 1 << 1;
    pub const ALWAYS: i64 = 1 << 2;
    pub const DELETE: i64 = 1 << 3;
    /// The item is reached through the pointer whose address is `bases[i]`: `&s.p` for `s.p[a:n]`. If that pointer is
    /// itself mapped, by this construct or an earlier one, its device copy is attached. As an argument, the item gives
    /// the pointer's translated value.
    pub const ATTACH: i64 = 1 << 4;
    /// The device address of `bases[i]` is the kernel's next argument.
    pub const ARGUMENT: i64 = 1 << 5;
    /// `use_device_ptr` and `use_device_addr`, with no bytes: `enter` replaces `bases[i]` with its device address, and
    /// `exit` skips the item.
    pub const RETURN_ADDRESS: i64 = 1 << 6;
    /// A `firstprivate` aggregate: the kernel gets its own copy, outside the mapping table.
    pub const PRIVATE: i64 = 1 << 7;
    /// A `firstprivate` scalar or an `is_device_ptr`: the argument is the bits of `bases[i]`, a narrow one the lowest.
    pub const LITERAL: i64 = 1 << 8;
    /// No clause names it. If a part of it is mapped already, that part is used.
    pub const IMPLICIT: i64 = 1 << 9;
    /// A member of the struct at `bases[i]`. The members with one base share one block of device memory.
    pub const MEMBER: i64 = 1 << 10;
    /// It is an error if the item is not mapped already.
    pub const PRESENT: i64 = 1 << 11;
    /// The struct that a region's pointer may point to. It is left out if no section is mapped through a pointer in
    /// it, or if it is mapped in part.
    pub const IF_NEEDED: i64 = 1 << 12;
}

/// Where a construct is written. The two ends of a `target data` have the same.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Site {
    pub file: *const c_char,
    pub function: *const c_char,
    pub line: i64,
}

/// What a `target` construct runs. A count is 0 where its clause is missing, or cannot be evaluated on the host.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Launch {
    /// The encoded [`ModuleImage`] of the construct's file.
    pub image: *const u8,
    /// The name of one of [`ModuleImage::kernels`].
    pub kernel: *const c_char,
    /// `num_teams`, or 1 for a region without `teams`.
    pub teams: i64,
    pub thread_limit: i64,
    /// `num_threads` of a `parallel` that is the whole region.
    pub threads: i64,
    /// The iterations that `distribute` shares out, as a hint.
    pub iterations: i64,
    /// The region as the polyhedral scheduler compiled it, if it did. The kernel runs only if this declines.
    pub scheduled_code: Option<ScheduledCode>,
    /// The encoded [`RegionImage`](crate::RegionImage) that goes with it.
    pub scheduled_image: *const u8,
    /// 1 if the iterations are shared out among threads too, as by `distribute parallel for` or `teams loop`.
    pub threads_share_iterations: i64,
}

/// A region's host code that reads its inputs from the kernel's arguments, each in eight bytes, and gives 1 or 0.
pub type ScheduledCode =
    unsafe extern "C" fn(table: *const Runtime, image: *const u8, outputs: *mut c_void, arguments: *const u64) -> i64;
