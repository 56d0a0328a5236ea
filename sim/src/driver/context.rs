//! Initialisation, the device's properties, and the primary context.

use std::ffi::c_char;
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};

use super::Handle;
use super::state::{CONTEXT_DEPTH, Driver, OWNER, non_null, output, output_text, status_of, with_context, with_driver};
use super::stream::Streams;
use crate::error::{Error, Result, Status};
use crate::hardware;

const LIMIT_STACK_SIZE: i32 = 0;
const LIMIT_PRINTF_BYTES: i32 = 1;
const PRIMARY_CONTEXT: Handle = ptr::without_provenance_mut(0xc0_0000);

static DEVICES: AtomicI32 = AtomicI32::new(1);

/// The device whose context is retained, or was last.
static IN_USE: AtomicI32 = AtomicI32::new(0);

/// How many devices the driver shows. They are all alike, and a process can use one at a time.
pub fn set_device_count(count: u16) {
    DEVICES.store(count.into(), Ordering::Relaxed);
}

fn check_device(device: i32) -> Result<()> {
    let exists = (0..DEVICES.load(Ordering::Relaxed)).contains(&device);
    if exists { Ok(()) } else { Err(Error::refused(Status::InvalidDevice, "there is no such device")) }
}

fn check_handle(context: Handle) -> Result<()> {
    if context == PRIMARY_CONTEXT { Ok(()) } else { Err(Error::refused(Status::InvalidContext, "not a context")) }
}

pub unsafe extern "C" fn init(flags: u32) -> i32 {
    if flags != 0 {
        return Status::InvalidValue as i32;
    }
    // Only the first process becomes the owner; `with_driver` refuses any other.
    let _ = OWNER.compare_exchange(0, std::process::id(), Ordering::AcqRel, Ordering::Acquire);
    with_driver(|_| Ok(()))
}

pub unsafe extern "C" fn driver_get_version(version: *mut i32) -> i32 {
    // SAFETY: the caller passes a place for the result.
    status_of(unsafe { output(version, hardware::DRIVER_VERSION) })
}

pub unsafe extern "C" fn get_error_name(error: i32, name: *mut *const c_char) -> i32 {
    let known = Status::name_of(error);
    // SAFETY: the caller passes a place for the result.
    let stored = unsafe { output(name, known.map_or(ptr::null(), |name| name.as_ptr())) };
    if known.is_some() { status_of(stored) } else { Status::InvalidValue as i32 }
}

pub unsafe extern "C" fn device_get_count(count: *mut i32) -> i32 {
    // SAFETY: the caller passes a place for the result.
    with_driver(|_| unsafe { output(count, DEVICES.load(Ordering::Relaxed)) })
}

pub unsafe extern "C" fn device_get(device: *mut i32, ordinal: i32) -> i32 {
    // SAFETY: the caller passes a place for the result.
    with_driver(|_| check_device(ordinal).and_then(|()| unsafe { output(device, ordinal) }))
}

pub unsafe extern "C" fn device_get_name(name: *mut c_char, length: i32, device: i32) -> i32 {
    with_driver(|_| {
        check_device(device)?;
        non_null(name)?;
        if length <= 0 {
            return Err(Error::invalid_value("the buffer for the name is empty"));
        }
        // SAFETY: the caller's buffer has `length` bytes.
        unsafe { output_text(name.cast(), length as usize, hardware::NAME) };
        Ok(())
    })
}

pub unsafe extern "C" fn device_get_attribute(value: *mut i32, attribute: i32, device: i32) -> i32 {
    with_driver(|_| {
        check_device(device)?;
        let known = hardware::attribute(attribute).ok_or_else(|| Error::invalid_value("unknown device attribute"))?;
        // SAFETY: the caller passes a place for the result.
        unsafe { output(value, known as i32) }
    })
}

pub unsafe extern "C" fn device_total_mem(bytes: *mut usize, device: i32) -> i32 {
    // SAFETY: the caller passes a place for the result.
    with_driver(|driver| check_device(device).and_then(|()| unsafe { output(bytes, driver.device.memory.limit as _) }))
}

pub unsafe extern "C" fn device_primary_ctx_retain(context: *mut Handle, device: i32) -> i32 {
    with_driver(|driver| {
        check_device(device)?;
        if driver.retained > 0 && IN_USE.load(Ordering::Relaxed) != device {
            return Err(Error::refused(Status::InvalidDevice, "a process can use one simulated device at a time"));
        }
        // SAFETY: the caller passes a place for the result.
        unsafe { output(context, PRIMARY_CONTEXT) }?;
        IN_USE.store(device, Ordering::Relaxed);
        driver.retained += 1;
        Ok(())
    })
}

/// The last release destroys all that the context owns, its fault included.
pub unsafe extern "C" fn device_primary_ctx_release(device: i32) -> i32 {
    with_driver(|driver| {
        check_device(device)?;
        let not_retained = || Error::refused(Status::InvalidContext, "the primary context is not retained");
        driver.retained = driver.retained.checked_sub(1).ok_or_else(not_retained)?;
        if driver.retained == 0 {
            driver.reset();
        }
        Ok(())
    })
}

/// The same, whoever has retained the context. Later allocations get the old addresses and handles again.
pub unsafe extern "C" fn device_primary_ctx_reset(device: i32) -> i32 {
    with_driver(|driver| check_device(device).map(|()| driver.reset()))
}

impl Driver {
    fn reset(&mut self) {
        self.device.reset();
        (self.streams, self.fault) = (Streams::default(), None);
        self.buffer_ids.clear();
        self.limits.clear();
        self.free_all_pinned();
    }
}

pub unsafe extern "C" fn ctx_push_current(context: Handle) -> i32 {
    with_driver(|_| check_handle(context).map(|()| CONTEXT_DEPTH.set(CONTEXT_DEPTH.get() + 1)))
}

pub unsafe extern "C" fn ctx_pop_current(context: *mut Handle) -> i32 {
    with_driver(|_| {
        let empty = || Error::refused(Status::InvalidContext, "this thread has no context to pop");
        CONTEXT_DEPTH.set(CONTEXT_DEPTH.get().checked_sub(1).ok_or_else(empty)?);
        // SAFETY: the caller passes a place for the result, or null for none.
        if context.is_null() { Ok(()) } else { unsafe { output(context, PRIMARY_CONTEXT) } }
    })
}

pub unsafe extern "C" fn ctx_get_current(context: *mut Handle) -> i32 {
    let current = if CONTEXT_DEPTH.get() == 0 { ptr::null_mut() } else { PRIMARY_CONTEXT };
    // SAFETY: the caller passes a place for the result.
    with_driver(|_| unsafe { output(context, current) })
}

pub unsafe extern "C" fn ctx_set_current(context: Handle) -> i32 {
    with_driver(|_| {
        let depth = CONTEXT_DEPTH.get();
        if context.is_null() {
            CONTEXT_DEPTH.set(depth.saturating_sub(1));
            return Ok(());
        }
        check_handle(context).map(|()| CONTEXT_DEPTH.set(depth.max(1)))
    })
}

pub unsafe extern "C" fn ctx_synchronize() -> i32 {
    with_context(|driver| driver.streams.captures.refuse_wait_for_device().and_then(|()| driver.wait_for_all()))
}

/// The value that a limit starts with, and the most that it can be. The simulator's own limits do not depend on them.
fn known_limit(limit: i32) -> Result<(usize, usize)> {
    match limit {
        LIMIT_STACK_SIZE => Ok((1 << 10, hardware::LOCAL_BYTES as usize)),
        LIMIT_PRINTF_BYTES => Ok((1 << 20, usize::MAX)),
        _ => Err(Error::invalid_value(format!("limit {limit} is not simulated"))),
    }
}

pub unsafe extern "C" fn ctx_get_limit(value: *mut usize, limit: i32) -> i32 {
    // SAFETY: the caller passes a place for the result.
    with_context(|driver| unsafe { output(value, *driver.limits.get(&limit).unwrap_or(&known_limit(limit)?.0)) })
}

pub unsafe extern "C" fn ctx_set_limit(limit: i32, value: usize) -> i32 {
    with_context(|driver| {
        if value > known_limit(limit)?.1 {
            return Err(Error::invalid_value(format!("limit {limit} cannot be set to {value}")));
        }
        driver.limits.insert(limit, value);
        Ok(())
    })
}
