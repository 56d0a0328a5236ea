//! One call of checked code: the memory that it may reach, and what has happened.

use std::cell::Cell;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr;

use super::storage::Fresh;
use super::{Decline, Device, DeviceError, Regions, Storage};
use crate::device::lock;
use crate::lane::Direction;

/// What a call may reach.
pub enum Memory<'a> {
    Slice(&'a [u8]),
    SliceMut(&'a mut [u8]),
    Storage(&'a Storage),
    StorageMut(&'a mut Storage),
    /// So many read-only bytes of the code's own, whose address it stores in the window before anything else.
    Data(usize),
}

/// What host code knows of one [`Memory`]. It may make an access whose offset from `start` is below the limit.
#[repr(C)]
pub struct Window {
    pub start: *mut u8,
    /// For reads and for writes, of 1, 2, 4 and 8 bytes. They are 0 while [`miss`] has something to do first.
    limits: [[u64; 4]; 2],
}

/// The last access that was refused.
#[derive(Clone, Copy, Default)]
pub struct Miss {
    pub window: usize,
    pub window_bytes: usize,
    pub offset: i64,
    /// If so, it was a write to read-only memory.
    pub is_inside: bool,
}

/// What a call has done with the device. A region is a group of neighbouring loops that is offloaded as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// How many times a region has run on the device.
    pub offloaded: u64,
    /// How many times one has run on the host instead.
    pub declined: u64,
    /// Why, the last time.
    pub last_decline: Option<Decline>,
    pub launches: u64,
    pub bytes_to_device: u64,
    pub bytes_to_host: u64,
}

pub struct Ending {
    /// What the code has returned.
    pub status: u32,
    pub miss: Miss,
    pub activity: Activity,
}

pub(super) struct Call<'a> {
    pub device: Device,
    pub regions: &'a Regions,
    pub memories: Vec<Memory<'a>>,
    /// One for each memory. Generated code reads them too.
    windows: *mut Window,
    pub activity: Activity,
    miss: Miss,
    pub error: Option<DeviceError>,
}

thread_local! {
    /// The functions that generated code calls have no parameter for it.
    static CURRENT: Cell<*mut Call<'static>> = const { Cell::new(ptr::null_mut()) };
}

impl Memory<'_> {
    pub fn is_writable(&self) -> bool {
        matches!(self, Memory::SliceMut(_) | Memory::StorageMut(_))
    }

    /// That of a storage.
    pub fn device(&self) -> Option<Device> {
        self.storage().map(Storage::device)
    }

    pub(super) fn storage(&self) -> Option<&Storage> {
        match self {
            Memory::Storage(storage) => Some(storage),
            Memory::StorageMut(storage) => Some(storage),
            _ => None,
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Memory::Slice(slice) => slice.len(),
            Memory::SliceMut(slice) => slice.len(),
            Memory::Storage(storage) => storage.bytes(),
            Memory::StorageMut(storage) => storage.bytes(),
            Memory::Data(bytes) => *bytes,
        }
    }

    fn start(&mut self) -> *mut u8 {
        match self {
            Memory::Slice(slice) => slice.as_ptr().cast_mut(),
            Memory::SliceMut(slice) => slice.as_mut_ptr(),
            other => other.storage().map_or(ptr::null_mut(), |storage| storage.twin.as_ptr()),
        }
    }

    fn limits(&self) -> [[u64; 4]; 2] {
        let fresh = self.storage().map_or(Fresh::Host, |storage| *lock(&storage.fresh));
        [fresh != Fresh::Device, fresh == Fresh::Host && self.is_writable()].map(|is_allowed| {
            [1, 2, 4, 8].map(|width| if is_allowed { (self.bytes() as u64).saturating_sub(width - 1) } else { 0 })
        })
    }
}

impl Window {
    pub fn limit_offset(bytes: u32, is_write: bool) -> i64 {
        (offset_of!(Window, limits) + (4 * usize::from(is_write) + bytes.ilog2() as usize) * size_of::<u64>()) as i64
    }
}

/// Runs `code` with a window for each memory. Storages must be those of the regions' device, or of the host.
///
/// # Safety
///
/// The code must reach memory only as its windows and [`miss`] allow, and through [`RUNTIME`](super::RUNTIME). It must
/// end each session that it begins.
pub unsafe fn call(
    regions: &Regions,
    mut memories: Vec<Memory>,
    code: impl FnOnce(*mut Window) -> u32,
) -> Result<Ending, DeviceError> {
    let window = |memory: &mut Memory| Window { start: memory.start(), limits: memory.limits() };
    let mut windows: Vec<Window> = memories.iter_mut().map(window).collect();
    let (windows, activity, miss) = (windows.as_mut_ptr(), Activity::default(), Miss::default());
    let mut call = Call { device: regions.device(), regions, memories, windows, activity, miss, error: None };
    CURRENT.set((&raw mut call).cast());
    let status = code(windows);
    CURRENT.set(ptr::null_mut());
    call.error.map_or(Ok(Ending { status, miss: call.miss, activity: call.activity }), Err)
}

/// # Safety
///
/// The thread must be in [`call`], and hold no earlier result of this function.
pub(super) unsafe fn current<'a>() -> &'a mut Call<'a> {
    // SAFETY: the caller's promise.
    unsafe { &mut *CURRENT.get().cast() }
}

/// Gives whether an access that is past its window's limit may be made after all.
///
/// # Safety
///
/// The thread must be in [`call`], and `window` one of its windows.
pub unsafe extern "C" fn miss(window: *const Window, offset: i64, bytes: i64, is_write: i64) -> bool {
    // SAFETY: the caller's promise.
    let (call, is_write) = (unsafe { current() }, is_write != 0);
    let window = (window.addr() - call.windows.addr()) / size_of::<Window>();
    let memory = &call.memories[window];
    let is_inside = offset >= 0 && offset <= memory.bytes() as i64 - bytes;
    call.miss = Miss { window, window_bytes: memory.bytes(), offset, is_inside };
    is_inside && (memory.is_writable() || !is_write) && call.bring(window, Direction::ToHost, is_write)
}

impl Call<'_> {
    /// The addresses that host code knows a memory by.
    pub fn range(&self, window: usize) -> Range<usize> {
        // SAFETY: there is a window for each memory.
        let start = unsafe { (*self.windows.add(window)).start.addr() };
        start..start + self.memories[window].bytes()
    }

    /// The memory that `base` points into, and that holds `bytes`.
    pub fn window_of(&self, base: usize, bytes: &Range<usize>) -> Option<usize> {
        (0..self.memories.len()).find(|&window| {
            let Range { start, end } = self.range(window);
            (start..end).contains(&base) && start <= bytes.start && bytes.end <= end
        })
    }

    /// Readies a memory for use on one side. Gives whether the call can go on.
    pub fn bring(&mut self, window: usize, direction: Direction, will_write: bool) -> bool {
        if self.error.is_some() {
            return false;
        }
        let memory = &self.memories[window];
        match memory.storage().map_or(Ok(0), |storage| storage.bring(direction, will_write)) {
            Ok(bytes) => {
                // SAFETY: there is a window for each memory, and the code that reads it is waiting for us.
                unsafe { (*self.windows.add(window)).limits = memory.limits() };
                self.count_traffic(direction, bytes);
            }
            Err(failure) => self.fail(failure.into()),
        }
        self.error.is_none()
    }

    pub fn count_traffic(&mut self, direction: Direction, bytes: u64) {
        match direction {
            Direction::ToDevice => self.activity.bytes_to_device += bytes,
            Direction::ToHost => self.activity.bytes_to_host += bytes,
        }
    }

    /// Closes every window, so that the code stops at its next access.
    pub fn fail(&mut self, error: DeviceError) {
        self.error.get_or_insert(error);
        for window in 0..self.memories.len() {
            // SAFETY: there is a window for each memory, and the code that reads it is waiting for us.
            unsafe { (*self.windows.add(window)).limits = [[0; 4]; 2] };
        }
    }
}
