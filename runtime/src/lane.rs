//! What one session needs for itself, so that threads do not wait for each other: a stream and a staging buffer.

use std::ffi::c_void;
use std::{ptr, slice};

use polygpu_abi::KernelInfo;
use polygpu_sim::Counters;

use crate::block::Strip;
use crate::device::{Device, Entry};
use crate::driver::{self, Handle, KernelCall, Rectangle, output};
use crate::failure::Result;

pub const STAGING_BYTES: usize = 2 << 20;
/// A region with windows uses two words.
const STATUS_BYTES: usize = 2 * size_of::<u32>();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// The points of a run that are timed.
#[derive(Clone, Copy)]
pub enum Mark {
    Start,
    Uploaded,
    Computed,
    Downloaded,
}

/// All methods, and dropping, need a current context.
pub struct Lane {
    pub device: &'static Device,
    pub stream: Handle,
    /// The device address of the status word.
    pub status: u64,
    /// Bytes that crossed the bus in this session, for each [`Direction`].
    pub traffic: [u64; 2],
    /// Pinned. No copy that uses it is in flight between calls of a transfer.
    staging: *mut c_void,
    /// One for each [`Mark`], or none when nothing is timed.
    events: Vec<Handle>,
}

// SAFETY: the driver's handles and pinned memory may be used by any thread.
unsafe impl Send for Lane {}

impl Lane {
    pub fn new(device: &'static Device, timed: bool) -> Result<Lane> {
        let (driver, null) = (&device.driver, ptr::null_mut());
        let mut lane = Lane { device, stream: null, status: 0, traffic: [0; 2], staging: null, events: Vec::new() };
        // SAFETY: each pointer is a place for a result, and the staging buffer has the size that is zeroed.
        unsafe {
            lane.stream = output(|stream| driver.stream_create(stream, driver::STREAM_NON_BLOCKING))?;
            lane.status = output(|address| driver.mem_alloc(address, STATUS_BYTES))?;
            lane.staging = output(|pointer| driver.mem_host_alloc(pointer, STAGING_BYTES, 0))?;
            lane.staging.write_bytes(0, STAGING_BYTES);
            while timed && lane.events.len() <= Mark::Downloaded as usize {
                lane.events.push(output(|event| driver.event_create(event, 0))?);
            }
        }
        Ok(lane)
    }

    pub fn restart(&mut self) -> Result<()> {
        self.mark(Mark::Start)?;
        self.zero(self.status, STATUS_BYTES)
    }

    pub fn staging(&mut self) -> &mut [u8] {
        // SAFETY: the lane owns this many initialised bytes.
        unsafe { slice::from_raw_parts_mut(self.staging.cast(), STAGING_BYTES) }
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream is the lane's.
        unsafe { self.device.driver.stream_synchronize(self.stream) }
    }

    pub fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: the stream is the lane's.
        unsafe { self.device.driver.memset_d8_async(address, 0, bytes, self.stream) }
    }

    pub fn copy_within_device(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the stream is the lane's.
        unsafe { self.device.driver.memcpy_dtod_async(to, from, bytes, self.stream) }
    }

    /// Queues one copy. With several rows, both pitches must be positive, at least a row, and within the limit.
    ///
    /// # Safety
    ///
    /// The strip's host rows must be valid for the copy until the next `wait`.
    pub unsafe fn copy(&mut self, direction: Direction, strip: Strip) -> Result<()> {
        let Strip { host, device, run, rows } = strip;
        let (driver, host, bytes) = (&self.device.driver, host.cast(), run * rows.count);
        self.traffic[direction as usize] += bytes as u64;
        if rows.count == 1 || (rows.stride == run as isize && rows.pitch == run as u64) {
            // SAFETY: the caller's promise.
            return unsafe {
                match direction {
                    Direction::ToDevice => driver.memcpy_htod_async(device, host, bytes, self.stream),
                    Direction::ToHost => driver.memcpy_dtoh_async(host, device, bytes, self.stream),
                }
            };
        }
        let (host_pitch, device_pitch) = (rows.stride as usize, rows.pitch as usize);
        let rectangle = Rectangle { direction, host, host_pitch, device, device_pitch, width: run, height: rows.count };
        // SAFETY: the caller's promise.
        unsafe { driver.copy_rectangle(rectangle, self.stream) }
    }

    /// Queues a kernel, and gives what is known of its work.
    ///
    /// # Safety
    ///
    /// There must be a slot for each parameter.
    pub unsafe fn launch(
        &self,
        entry: Entry,
        grid: [u32; 3],
        info: &KernelInfo,
        parameters: &[u64],
    ) -> Result<Counters> {
        // SAFETY: the caller's promise.
        unsafe { self.device.driver.launch(kernel_call(entry, grid, info, parameters), self.stream) }?;
        Ok(self.simulated_counters().unwrap_or_else(|| known_counters(grid, info)))
    }

    /// What the simulator has counted for this thread since it was last asked.
    pub fn simulated_counters(&self) -> Option<Counters> {
        self.device.driver.simulated.then(|| {
            // The counts say all that is reported, and the records of a dry run would only pile up.
            polygpu_sim::take_records();
            polygpu_sim::take_counters()
        })
    }

    pub fn is_timed(&self) -> bool {
        !self.events.is_empty()
    }

    /// Queues a copy of device bytes to an offset in the staging buffer.
    pub fn fetch(&mut self, offset: usize, address: u64, bytes: usize) -> Result<()> {
        let strip = Strip::single(self.staging()[offset..offset + bytes].as_mut_ptr(), address, bytes);
        // SAFETY: the host's bytes are the lane's own.
        unsafe { self.copy(Direction::ToHost, strip) }
    }

    /// Waits for the kernels.
    pub fn status_is_set(&mut self) -> Result<bool> {
        self.fetch(0, self.status, STATUS_BYTES)?;
        self.wait()?;
        Ok(!self.device.dry && self.staging()[..STATUS_BYTES] != [0; STATUS_BYTES])
    }

    pub fn mark(&self, mark: Mark) -> Result<()> {
        let Some(&event) = self.events.get(mark as usize) else { return Ok(()) };
        // SAFETY: the event and the stream are the lane's.
        unsafe { self.device.driver.event_record(event, self.stream) }
    }

    /// The time between two marks that have been waited for, if the lane is timed.
    pub fn seconds(&self, from: Mark, to: Mark) -> Option<f64> {
        let (from, to) = (*self.events.get(from as usize)?, *self.events.get(to as usize)?);
        // SAFETY: the events are the lane's, and `milliseconds` is a place for the result.
        let elapsed = output(|milliseconds| unsafe { self.device.driver.event_elapsed_time(milliseconds, from, to) });
        Some(f64::from(elapsed.ok()?) / 1e3)
    }
}

pub fn kernel_call<'a>(entry: Entry, grid: [u32; 3], info: &KernelInfo, slots: &'a [u64]) -> KernelCall<'a> {
    let Entry { function, dynamic_shared_bytes } = entry;
    KernelCall { function: function.0, grid, block: info.block, dynamic_shared_bytes, slots }
}

/// What is known of a launch on a real device.
pub fn known_counters(grid: [u32; 3], info: &KernelInfo) -> Counters {
    let max_threads = grid.iter().chain(&info.block).fold(1u64, |all, &count| all.saturating_mul(count.into()));
    Counters { launches: 1, max_threads, shared_bytes: info.shared_bytes.into(), ..Counters::default() }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let driver = &self.device.driver;
        // SAFETY: what is not null is the lane's own. A failure means that the context and all it held are gone.
        unsafe {
            self.events.iter().for_each(|&event| _ = driver.event_destroy(event));
            _ = (!self.staging.is_null()).then(|| driver.mem_free_host(self.staging));
            _ = (self.status != 0).then(|| driver.mem_free(self.status));
            _ = (!self.stream.is_null()).then(|| driver.stream_destroy(self.stream));
        }
    }
}
