//! Device allocations and pinned host buffers.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr;

use super::Handle;
use super::state::{Driver, non_null, output, with_context};
use crate::error::{Error, Result, Status};

const PAGE_BYTES: usize = 4096;
const POINTER_BUFFER_ID: i32 = 7;

fn check_size(bytes: usize) -> Result<()> {
    if bytes == 0 { Err(Error::invalid_value("an allocation of 0 bytes")) } else { Ok(()) }
}

pub unsafe extern "C" fn mem_alloc(address: *mut u64, bytes: usize) -> i32 {
    with_context(|driver| {
        non_null(address)?;
        check_size(bytes)?;
        driver.streams.captures.refuse_unsafe_call()?;
        let start = driver.device.allocate(bytes)?;
        driver.last_buffer_id += 1;
        driver.buffer_ids.insert(start, driver.last_buffer_id);
        // SAFETY: the caller passes a place for the result.
        unsafe { output(address, start) }
    })
}

pub unsafe extern "C" fn mem_free(address: u64) -> i32 {
    with_context(|driver| {
        driver.streams.captures.refuse_unsafe_call()?;
        driver.buffer_ids.remove(&address);
        if address == 0 { Ok(()) } else { driver.device.free(address) }
    })
}

pub unsafe extern "C" fn pointer_get_attribute(value: *mut c_void, attribute: i32, address: u64) -> i32 {
    with_context(|driver| {
        let start = driver.device.memory.range(address, 1)?.base;
        let id = driver.buffer_ids.get(&start).filter(|_| attribute == POINTER_BUFFER_ID);
        let id = id.ok_or_else(|| Error::invalid_value("only the buffer ID of an allocation is simulated"))?;
        // SAFETY: the caller passes a place for the result.
        unsafe { output(value.cast(), *id) }
    })
}

pub unsafe extern "C" fn mem_get_address_range(base: *mut u64, bytes: *mut usize, address: u64) -> i32 {
    // SAFETY: the caller passes places for the results that it wants.
    with_context(|driver| unsafe {
        let region = driver.device.memory.range(address, 1)?;
        // Either result is optional.
        output(base, region.base).or(output(bytes, region.size as usize))
    })
}

pub unsafe extern "C" fn mem_get_info(free: *mut usize, total: *mut usize) -> i32 {
    // SAFETY: the caller passes places for the results.
    with_context(|driver| unsafe {
        output(free, driver.device.memory.available() as usize)?;
        output(total, driver.device.memory.limit as usize)
    })
}

pub unsafe extern "C" fn mem_host_alloc(pointer: *mut *mut c_void, bytes: usize, flags: u32) -> i32 {
    with_context(|driver| {
        non_null(pointer)?;
        check_size(bytes)?;
        driver.streams.captures.refuse_unsafe_call()?;
        if flags > 7 {
            return Err(Error::invalid_value("unknown flags for pinned memory"));
        }
        // SAFETY: the size is not 0.
        let buffer = Layout::from_size_align(bytes, PAGE_BYTES).ok().map(|layout| unsafe { alloc::alloc(layout) });
        let Some(buffer) = buffer.filter(|buffer| !buffer.is_null()) else {
            return Err(Error::refused(Status::OutOfMemory, format!("the host has no {bytes} bytes to pin")));
        };
        driver.pinned.insert(buffer.expose_provenance(), bytes);
        // SAFETY: the caller passes a place for the result.
        unsafe { output(pointer, buffer.cast()) }
    })
}

pub unsafe extern "C" fn mem_alloc_host(pointer: *mut *mut c_void, bytes: usize) -> i32 {
    // SAFETY: the caller's promises are the same.
    unsafe { mem_host_alloc(pointer, bytes, 0) }
}

pub unsafe extern "C" fn mem_free_host(pointer: *mut c_void) -> i32 {
    with_context(|driver| {
        driver.streams.captures.refuse_unsafe_call()?;
        driver.wait_for_all()?;
        if pointer.is_null() || driver.free_pinned(pointer.addr()) {
            return Ok(());
        }
        Err(Error::invalid_value(format!("{pointer:p} is not the start of a pinned buffer")))
    })
}

pub unsafe extern "C" fn memset_d8(address: u64, byte: u8, count: usize) -> i32 {
    // SAFETY: no host pointer is involved.
    unsafe { memset_d8_async(address, byte, count, ptr::null_mut()) }
}

pub unsafe extern "C" fn memset_d8_async(address: u64, byte: u8, count: usize, stream: Handle) -> i32 {
    with_context(|driver| {
        driver.catch_up(stream)?;
        if count == 0 { Ok(()) } else { driver.device.fill(address, byte, count) }
    })
}

impl Driver {
    pub fn is_pinned(&self, address: usize, bytes: usize) -> bool {
        self.pinned.range(..=address).next_back().is_some_and(|(start, size)| address + bytes <= start + size)
    }

    fn free_pinned(&mut self, address: usize) -> bool {
        let Some(bytes) = self.pinned.remove(&address) else { return false };
        // SAFETY: `mem_host_alloc` allocated it with this layout.
        unsafe {
            let layout = Layout::from_size_align_unchecked(bytes, PAGE_BYTES);
            alloc::dealloc(ptr::with_exposed_provenance_mut(address), layout);
        }
        true
    }

    pub fn free_all_pinned(&mut self) {
        while let Some((&address, _)) = self.pinned.first_key_value() {
            self.free_pinned(address);
        }
    }
}
