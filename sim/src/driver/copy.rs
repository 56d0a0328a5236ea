//! Copies between host and device. Each is treated as a rectangle of rows.

use std::ffi::c_void;
use std::{ptr, slice};

use super::state::{Driver, non_null, with_context};
use super::stream::{PendingCopy, Point};
use super::{Handle, Record};
use crate::error::{Error, Result, Status};
use crate::hardware;

pub const MEMORY_TYPE_HOST: u32 = 1;
pub const MEMORY_TYPE_DEVICE: u32 = 2;

/// The source or destination fields of `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Memcpy2DSide {
    pub x_in_bytes: usize,
    pub y: usize,
    pub memory_type: u32,
    pub host: *mut c_void,
    pub device: u64,
    pub array: Handle,
    pub pitch: usize,
}

/// Has the layout of `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Memcpy2D {
    pub source: Memcpy2DSide,
    pub destination: Memcpy2DSide,
    pub width_in_bytes: usize,
    pub height: usize,
}

struct Rows {
    to_host: bool,
    host: *mut u8,
    host_pitch: usize,
    device: u64,
    device_pitch: usize,
    width: usize,
    height: usize,
}

impl Rows {
    fn single(to_host: bool, host: *const c_void, device: u64, width: usize) -> Result<Rows> {
        Ok(Rows {
            to_host,
            host: host.cast_mut().cast(),
            host_pitch: width,
            device,
            device_pitch: width,
            width,
            height: 1,
        })
    }

    /// # Safety
    ///
    /// `copy` must be null or valid.
    unsafe fn rectangle(copy: *const Memcpy2D) -> Result<Rows> {
        non_null(copy)?;
        // SAFETY: it is not null, and the caller promises the rest.
        let Memcpy2D { source, destination, width_in_bytes: width, height } = unsafe { copy.read() };
        let (to_host, host, device) = match (source.memory_type, destination.memory_type) {
            (MEMORY_TYPE_HOST, MEMORY_TYPE_DEVICE) => (false, source, destination),
            (MEMORY_TYPE_DEVICE, MEMORY_TYPE_HOST) => (true, destination, source),
            _ => return Err(Error::refused(Status::NotSupported, "a 2-D copy must be between host and device")),
        };
        for Memcpy2DSide { pitch, x_in_bytes, .. } in [host, device] {
            if pitch < x_in_bytes.saturating_add(width) || pitch > hardware::MAX_PITCH as usize {
                let reason = format!("a pitch of {pitch} is too large, or too small for {width} bytes at {x_in_bytes}");
                return Err(Error::invalid_value(reason));
            }
        }
        let offset = |side: Memcpy2DSide| side.y.wrapping_mul(side.pitch).wrapping_add(side.x_in_bytes);
        Ok(Rows {
            to_host,
            host: host.host.cast::<u8>().wrapping_add(offset(host)),
            host_pitch: host.pitch,
            device: device.device.wrapping_add(offset(device) as u64),
            device_pitch: device.pitch,
            width,
            height,
        })
    }

    /// The bytes from the start of the first row to the end of the last.
    fn extent(&self, pitch: usize) -> usize {
        (self.height - 1).saturating_mul(pitch).saturating_add(self.width)
    }
}

/// Copies in `stream`, or synchronously without one.
///
/// # Safety
///
/// The host's rows must be valid.
unsafe fn copy(rows: Result<Rows>, stream: Option<Handle>) -> i32 {
    with_context(|driver| {
        let rows = rows?;
        let issued = driver.streams.end_of(stream.unwrap_or(ptr::null_mut()))?;
        if rows.width == 0 || rows.height == 0 {
            return Ok(());
        }
        non_null(rows.host)?;
        driver.device.memory.range(rows.device, rows.extent(rows.device_pitch) as u64)?;
        if driver.device.dry {
            let bytes = rows.width * rows.height;
            driver.records.push(if rows.to_host {
                Record::CopyToHost { bytes }
            } else {
                Record::CopyToDevice { bytes }
            });
            return Ok(());
        }
        let host = rows.host.addr()..rows.host.addr() + rows.extent(rows.host_pitch);
        let late = stream.is_some() && driver.is_pinned(host.start, host.len());
        // A late copy still comes after the earlier ones of its stream that use the same host bytes.
        driver.streams.complete(|earlier| {
            let overlaps = earlier.host < host.end && host.start < earlier.host + earlier.bytes.len();
            issued.follows(&earlier.issued) && (stream.is_none() || overlaps && (earlier.to_host || rows.to_host))
        })?;
        // SAFETY: the caller promises the rows.
        (0..rows.height).try_for_each(|row| unsafe { copy_row(driver, &rows, row, late.then_some(issued)) })
    })
}

/// # Safety
///
/// The host's row must be valid.
unsafe fn copy_row(driver: &mut Driver, rows: &Rows, row: usize, late: Option<Point>) -> Result<()> {
    let host = rows.host.wrapping_add(row * rows.host_pitch);
    let device = rows.device + (row * rows.device_pitch) as u64;
    let mut bytes = Vec::new();
    if !rows.to_host {
        // SAFETY: the caller promises the row.
        let source = unsafe { slice::from_raw_parts(host, rows.width) };
        driver.device.write(device, source)?;
        if late.is_some() {
            bytes = source.to_vec();
        }
    } else if late.is_some() {
        bytes = driver.device.download(device, rows.width)?;
    } else {
        // SAFETY: the caller promises the row.
        driver.device.read(device, unsafe { slice::from_raw_parts_mut(host, rows.width) })?;
    }
    if let Some(issued) = late {
        driver.streams.pending.push(PendingCopy { issued, host: host.addr(), bytes, to_host: rows.to_host });
    }
    Ok(())
}

pub unsafe extern "C" fn memcpy_htod(destination: u64, source: *const c_void, bytes: usize) -> i32 {
    // SAFETY: the caller promises the host's bytes.
    unsafe { copy(Rows::single(false, source, destination, bytes), None) }
}

pub unsafe extern "C" fn memcpy_htod_async(
    destination: u64,
    source: *const c_void,
    bytes: usize,
    stream: Handle,
) -> i32 {
    // SAFETY: the caller promises the host's bytes.
    unsafe { copy(Rows::single(false, source, destination, bytes), Some(stream)) }
}

pub unsafe extern "C" fn memcpy_dtoh(destination: *mut c_void, source: u64, bytes: usize) -> i32 {
    // SAFETY: the caller promises the host's bytes.
    unsafe { copy(Rows::single(true, destination, source, bytes), None) }
}

pub unsafe extern "C" fn memcpy_dtoh_async(destination: *mut c_void, source: u64, bytes: usize, stream: Handle) -> i32 {
    // SAFETY: the caller promises the host's bytes.
    unsafe { copy(Rows::single(true, destination, source, bytes), Some(stream)) }
}

pub unsafe extern "C" fn memcpy_2d(description: *const Memcpy2D) -> i32 {
    // SAFETY: the caller promises the description and the host's rows.
    unsafe { copy(Rows::rectangle(description), None) }
}

pub unsafe extern "C" fn memcpy_2d_async(description: *const Memcpy2D, stream: Handle) -> i32 {
    // SAFETY: the caller promises the description and the host's rows.
    unsafe { copy(Rows::rectangle(description), Some(stream)) }
}

/// Uninitialised bytes count as initialised in the copy.
pub unsafe extern "C" fn memcpy_dtod(destination: u64, source: u64, bytes: usize) -> i32 {
    with_context(|driver| {
        if bytes == 0 {
            return Ok(());
        }
        driver.device.memory.range(source, bytes as u64)?;
        driver.device.memory.range(destination, bytes as u64)?;
        if driver.device.dry {
            return Ok(());
        }
        let contents = driver.device.download(source, bytes)?;
        driver.device.write(destination, &contents)
    })
}
