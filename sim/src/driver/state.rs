//! The state behind the driver's functions, and the checks that each of them starts with.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use super::Record;
use super::stream::Streams;
use crate::error::{Error, Fault, Result, Status};
use crate::{Counters, Device};

#[derive(Default)]
pub struct Driver {
    pub device: Device,
    /// How often the primary context, which is the only one, is retained.
    pub retained: u32,
    pub fault: Option<Fault>,
    pub refusal: Option<String>,
    pub records: Vec<Record>,
    /// The sizes of pinned host buffers, by their addresses.
    pub pinned: BTreeMap<usize, usize>,
    /// The number of each device allocation, by its address. No number is used twice.
    pub buffer_ids: BTreeMap<u64, u64>,
    pub last_buffer_id: u64,
    /// Those that have been set.
    pub limits: BTreeMap<i32, usize>,
    pub streams: Streams,
}

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(Mutex::default);
/// The process that called `cuInit`. A forked child cannot use its parent's driver.
pub static OWNER: AtomicU32 = AtomicU32::new(0);

// Neither has a destructor, so both work in exit handlers.
thread_local! {
    /// With a single context, a thread's stack of contexts is just its depth.
    pub static CONTEXT_DEPTH: Cell<u32> = const { Cell::new(0) };
    pub static COUNTERS: Cell<Counters> = Cell::default();
}

pub fn lock() -> MutexGuard<'static, Driver> {
    DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn status_of(result: Result<()>) -> i32 {
    result.map_or_else(|error| error.status(), |()| Status::Success) as i32
}

/// Runs a call that needs `cuInit` but no context.
pub fn with_driver(call: impl FnOnce(&mut Driver) -> Result<()>) -> i32 {
    // Checked before locking, since a forked child may have inherited a held lock.
    if OWNER.load(Ordering::Acquire) != std::process::id() {
        return Status::NotInitialized as i32;
    }
    let mut driver = lock();
    let result = call(&mut driver);
    driver.remember(&result);
    status_of(result)
}

/// Runs a call that needs a current context which has not faulted.
pub fn with_context(call: impl FnOnce(&mut Driver) -> Result<()>) -> i32 {
    with_driver(|driver| {
        driver.check_context()?;
        call(driver)
    })
}

impl Driver {
    fn check_context(&self) -> Result<()> {
        if CONTEXT_DEPTH.get() == 0 {
            return Err(Error::refused(Status::InvalidContext, "this thread has no current context"));
        }
        if self.retained == 0 {
            return Err(Error::refused(Status::ContextIsDestroyed, "the primary context is not retained"));
        }
        self.fault.clone().map_or(Ok(()), |fault| Err(Error::Fault(fault)))
    }

    fn remember(&mut self, result: &Result<()>) {
        match result {
            Ok(()) => {}
            Err(Error::Refused { reason, .. }) => self.refusal = Some(reason.clone()),
            Err(Error::Fault(fault)) => self.fault = Some(fault.clone()),
        }
    }
}

pub fn non_null<T>(pointer: *const T) -> Result<()> {
    if pointer.is_null() { Err(Error::invalid_value("a pointer argument is null")) } else { Ok(()) }
}

/// Stores a result for the caller.
///
/// # Safety
///
/// `destination` must be null or valid for a write.
pub unsafe fn output<T>(destination: *mut T, value: T) -> Result<()> {
    non_null(destination)?;
    // SAFETY: it is not null, and the caller promises the rest.
    unsafe { destination.write(value) };
    Ok(())
}

/// Stores as much of `text` as fits with a terminator, and returns the length stored without it.
///
/// # Safety
///
/// `buffer` must be valid for writes of `capacity` bytes, and `capacity` must not be 0.
pub unsafe fn output_text(buffer: *mut u8, capacity: usize, text: &str) -> usize {
    let length = text.len().min(capacity - 1);
    // SAFETY: `length + 1` is at most `capacity`.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_ptr(), length);
        buffer.add(length).write(0);
    }
    length
}
