//! What generated code and the runtime agree on.
//!
//! A region's host code has no relocations. It gets the [`Runtime`] table and its encoded [`RegionImage`], and does:
//!
//! ```text
//! preload invariant loads; check assumptions      (else `decline`, and return 0)
//! if work < runtime.min_work: return 0            (after `decline`)
//! session = begin(image, arrays, estimates)       (null: return 0)
//! launch(session, ...) in host loops              (with windows: repeated while `again(session)`)
//!     with leaves(...) and call(...) between them, where the host must stop
//! written(session, ...) for each box of elements that the region certainly wrote
//! return end(session)
//! ```
//!
//! When it returns 0, host memory is unchanged and the original code runs.

pub mod console;
pub mod copies;
mod encoding;
mod image;
pub mod irregular;
pub mod openmp;
pub mod verify;

use std::ffi::c_void;
use std::sync::atomic::AtomicU64;

pub use image::{ArrayInfo, ArrayKind, DeviceCode, EncodedImage, Gpu, KernelInfo, RegionImage, chain_plans};

/// The symbol of the one [`Runtime`]. Its number goes up when a release changes what older objects rely on.
pub const RUNTIME_SYMBOL: &str = "polygpu_runtime_v2";

/// The section of an AMD code object that holds the LLVM IR from which it was made. It is not loaded.
pub const IR_SECTION: &str = ".polygpu.ir";

/// The global symbols of the runtime's Rust code.
pub fn runtime_symbols() -> impl Iterator<Item = String> {
    let wrappers = openmp::WRAPPED_ROUTINES.iter().map(|routine| format!("__wrap_{routine}"));
    openmp::ENTRY_POINTS
        .iter()
        .chain([&RUNTIME_SYMBOL, &copies::ENTRIES_SYMBOL])
        .map(|&symbol| symbol.into())
        .chain(wrappers)
}

/// The most dimensions of an array.
pub const MAX_RANK: usize = 8;

/// A candidate calls the host through imports named `PREFIXcallee_number`. Each takes a [`HostFunction`] and its
/// context, and then the values for the slots.
pub const HOST_CALL_PREFIX: &str = "__polygpu_host_";

pub const MAX_HOST_CALL_SLOTS: usize = 24;

/// A function of the program that takes its arguments from slots, and leaves its results in the first of them.
pub type HostFunction = unsafe extern "C" fn(slots: *mut u64, context: *mut c_void);

/// In an [`Estimate`], a wait for the device and a small copy count as so many launches. Assumed.
pub const LAUNCHES_PER_PAUSE: f64 = 10.0;

/// Why generated code gave up before `begin`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i64)]
pub enum Decline {
    TooSmall = 0,
    /// Arithmetic could wrap, or a size does not fit the kernels' index type.
    Assumption = 1,
    /// A speculative preload met unreadable memory.
    Unreadable = 2,
}

impl Decline {
    /// [`Decline::Assumption`] may have the source line that needs it from this bit on.
    pub const LINE_SHIFT: u32 = 8;
}

/// The subscripts from `first` to `last`, both included. Empty when `last < first`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Span {
    pub first: i64,
    pub last: i64,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Dimension {
    /// Host bytes from one subscript to the next. It may be zero or negative.
    pub stride: i64,
    /// Holds every subscript that the region may access. The device buffer covers this box.
    pub accessed: Span,
    /// Holds every subscript whose host value the region may read. Inside `accessed`.
    pub live_in: Span,
    /// Holds every subscript that the region may write. Inside `accessed`.
    pub written: Span,
    /// Set by `begin`: device bytes from one subscript to the next.
    pub pitch: i64,
}

/// One array in one run of a region. Only the first [`ArrayInfo::rank`] dimensions are initialised.
///
/// The element with subscripts `s` is [`ArrayInfo::unit`] bytes at `base + sum(s[d] * stride[d])` on the host, and at
/// `origin + sum(s[d] * pitch[d])` on the device. The last dimension's stride and pitch are both the unit. The origin
/// and the other pitches are multiples of [`ArrayInfo::align`]. A box is empty when any of its spans is.
///
/// The kernels assume that different subscripts of a written array are different bytes, and that no written byte is
/// accessed through another array. `begin` checks both.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Array {
    pub base: *mut u8,
    /// Set by `begin`. It may lie outside the buffer.
    pub origin: u64,
    /// Set by `begin` for a masked array: the element at `origin + offset` has its flag at `mask + offset / unit`.
    pub mask: u64,
    pub dimensions: [Dimension; MAX_RANK],
    /// Not initialised for a regular array.
    pub irregular: irregular::Irregular,
}

/// The subscripts `first`, `first + step`, ... up to `last`. The step is positive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Progression {
    pub first: i64,
    pub last: i64,
    pub step: i64,
}

/// What one kernel is expected to do in one run of a region.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Estimate {
    pub launches: f64,
    /// Threads with work, in a typical launch.
    pub threads: f64,
    /// Simple operations (arithmetic, loads, stores) of the source, over all launches.
    pub work: f64,
}

/// One run of a region, from `begin` to `end`.
pub type Session = *mut c_void;

/// The runtime's entry points. Every integer is 64 bits wide, and truth is 0 or 1.
#[repr(C)]
pub struct Runtime {
    /// The bits of an `f64`: regions with less total [`Estimate::work`] stay on the host. It is first so that the C
    /// text can test it without a call. It is 0 until the runtime has read its settings, stays 0 where every run must
    /// be counted or offloaded, and is infinite once it is known that no device will be used.
    pub min_work: AtomicU64,
    /// Counts a run on the host, for a [`Decline`].
    pub decline: unsafe extern "C" fn(image: *const u8, reason: i64),
    /// Copies `bytes` (at most 8) from memory that may be unreadable. Gives whether it could.
    pub try_read: unsafe extern "C" fn(to: *mut u8, from: *const u8, bytes: i64) -> i64,
    /// Decides, checks, allocates and copies in. Takes one [`Array`] for each array of the image, which must live
    /// until `end`, and one [`Estimate`] for each kernel. Null means that the region must run on the host.
    pub begin: unsafe extern "C" fn(image: *const u8, arrays: *mut Array, estimates: *const Estimate) -> Session,
    /// Launches a kernel with three block counts; nothing runs if one is below 1. The counts must be within
    /// the device's limits. A failure is remembered until `end`.
    ///
    /// A kernel reaches an array only through an argument that is its origin or points into its accessed box: large
    /// arrays are copied in when such an argument is first seen.
    ///
    /// Each of the [`KernelInfo::arguments`] fills eight bytes, narrow ones the low part. Before them the kernel gets a
    /// pointer to a zeroed 32-bit status word. It stores a value other than 0 there to have the original code run.
    pub launch: unsafe extern "C" fn(session: Session, kernel: i64, blocks: *const i64, arguments: *const u64),
    /// Names elements of an array that the region certainly wrote, with one [`Progression`] for each dimension.
    /// Boxes may overlap or be empty. Only these, and the elements flagged in a mask, are copied back.
    pub written: unsafe extern "C" fn(session: Session, array: i64, subscripts: *const Progression),
    /// Waits for the kernels. If all succeeded, copies back and gives 1, unless the region is to be
    /// [verified](verify). Frees the session.
    pub end: unsafe extern "C" fn(session: Session) -> i64,
    /// For a region with several plans. Gives the number of the plan for the open device, or else 0, and replaces the
    /// first plan's image by that plan's. `begin` gives null when it opens a device that a later plan is for.
    pub choose_plan: unsafe extern "C" fn(image: *mut *const u8) -> i64,
    /// The table to give to a region's host code: that of [the first copy of the runtime](copies) in the process.
    pub shared: extern "C" fn() -> *const Runtime,
    /// For a region with [windows](irregular), after its launches. Gives 1 if they must be repeated. The arrays then
    /// have new places and accessed spans, and hold what they held at the start.
    pub again: unsafe extern "C" fn(session: Session) -> i64,
    /// Waits for the kernels, and gives whether to leave a loop: one has set the flag at the device address `record`, or
    /// the run has failed. A flag is 8 bytes, and is cleared when it is read.
    pub leaves: unsafe extern "C" fn(session: Session, record: u64) -> i64,
    /// Waits for the kernels. If all succeeded and one has set the flag at `record`, calls `function` on the slots that
    /// follow the flag, and copies its results there.
    pub call: unsafe extern "C" fn(
        session: Session,
        record: u64,
        arguments: i64,
        results: i64,
        function: HostFunction,
        context: *mut c_void,
    ),
    /// Makes the run fail.
    pub abandon: unsafe extern "C" fn(session: Session),
}
