//! Copies between host and device. Each is treated as a rectangle of rows.

use std::ffi::c_void;
use std::ops::Range;
use std::{ptr, slice};

use super::state::{non_null, with_context};
use super::stream::Point;
use super::{Handle, Record};
use crate::error::{Error, Fault, FaultKind, Result, Status};
use crate::{Device, hardware};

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

#[derive(Clone, Copy)]
struct Rows {
    to_host: bool,
    host: usize,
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
            host: host.expose_provenance(),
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
            host: host.host.expose_provenance().wrapping_add(offset(host)),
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

    fn host_hull(&self) -> Range<usize> {
        self.host..self.host + self.extent(self.host_pitch)
    }

    /// The address of each row on the host and on the device.
    fn each(self) -> impl Iterator<Item = (*mut u8, u64)> {
        (0..self.height).map(move |row| {
            let host = ptr::with_exposed_provenance_mut(self.host + row * self.host_pitch);
            (host, self.device + (row * self.device_pitch) as u64)
        })
    }
}

/// A copy whose host side has not happened yet.
pub(super) struct PendingCopy {
    pub issued: Point,
    rows: Rows,
    /// What will arrive at the host, or what must stay in pinned memory until the copy ends. With `None`, the host's
    /// rows have not been read.
    bytes: Option<Vec<u8>>,
}

impl PendingCopy {
    /// Whether later work of its stream has to wait for it.
    pub fn is_unread(&self) -> bool {
        self.bytes.is_none()
    }

    /// # Safety
    ///
    /// The host's rows must be valid.
    pub unsafe fn complete(self, device: &mut Device) -> Result<()> {
        let width = self.rows.width;
        for (row, (host, address)) in self.rows.each().enumerate() {
            // SAFETY: the caller's promise.
            let on_host = || unsafe { slice::from_raw_parts(host, width) };
            match self.bytes.as_ref().map(|bytes| &bytes[row * width..][..width]) {
                None => device.write(address, on_host())?,
                // SAFETY: the caller's promise.
                Some(bytes) if self.rows.to_host => unsafe { host.copy_from_nonoverlapping(bytes.as_ptr(), width) },
                Some(bytes) if bytes == on_host() => {}
                Some(_) => {
                    let kind = FaultKind::Race;
                    let message = format!("{kind}: the host changed {host:p} during an asynchronous copy from it");
                    return Err(Error::Fault(Fault { kind, message }));
                }
            }
        }
        Ok(())
    }
}

/// Copies in `stream`, or synchronously without one.
///
/// # Safety
///
/// The host's rows must be valid until the copy has been waited for.
unsafe fn copy(rows: Result<Rows>, stream: Option<Handle>) -> i32 {
    with_context(|driver| {
        let rows = rows?;
        let issued = driver.streams.end_of(stream.unwrap_or(ptr::null_mut()))?;
        if rows.width == 0 || rows.height == 0 {
            return Ok(());
        }
        non_null(ptr::without_provenance::<u8>(rows.host))?;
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
        driver.check_against_running(&issued, rows.each().map(|(_, address)| address), rows.width, !rows.to_host)?;
        let host = rows.host_hull();
        // Pageable memory is read as late as possible. A change to it is no fault, since real drivers stage it.
        let stays_unread = !rows.to_host && !driver.is_pinned(host.start, host.len());
        // A late copy still comes after the earlier ones of its stream that use the same bytes.
        driver.complete(|earlier| {
            let other = earlier.rows.host_hull();
            let conflicts = other.start < host.end && host.start < other.end && (earlier.rows.to_host || rows.to_host);
            issued.follows(&earlier.issued) && (stream.is_none() || conflicts || earlier.is_unread() && !stays_unread)
        })?;
        let mut bytes = (!stays_unread).then(|| vec![0; rows.width * rows.height]);
        for ((host, address), kept) in rows.each().zip(bytes.iter_mut().flat_map(|all| all.chunks_mut(rows.width))) {
            if rows.to_host {
                driver.device.read(address, kept)?;
            } else {
                // SAFETY: the caller promises the rows.
                kept.copy_from_slice(unsafe { slice::from_raw_parts(host, rows.width) });
                driver.device.write(address, kept)?;
            }
        }
        let copy = PendingCopy { issued, rows, bytes };
        if stream.is_none() {
            driver.streams.running.end(|earlier| issued.follows(earlier));
            // SAFETY: the caller promises the rows.
            return unsafe { copy.complete(&mut driver.device) };
        }
        driver.streams.pending.push(copy);
        Ok(())
    })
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

pub unsafe extern "C" fn memcpy_dtod(destination: u64, source: u64, bytes: usize) -> i32 {
    // SAFETY: no host pointer is involved.
    unsafe { memcpy_dtod_async(destination, source, bytes, ptr::null_mut()) }
}

/// Uninitialised bytes count as initialised in the copy.
pub unsafe extern "C" fn memcpy_dtod_async(destination: u64, source: u64, bytes: usize, stream: Handle) -> i32 {
    with_context(|driver| {
        if bytes == 0 {
            return Ok(());
        }
        driver.device.memory.range(source, bytes as u64)?;
        driver.device.memory.range(destination, bytes as u64)?;
        if driver.device.dry {
            return Ok(());
        }
        driver.catch_up(stream)?;
        let contents = driver.device.download(source, bytes)?;
        driver.device.write(destination, &contents)
    })
}
