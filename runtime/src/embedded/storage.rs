//! The bytes of a buffer: on the device, and in a twin on the host that is filled only when host code needs it.
//!
//! Generated code sees the twin's addresses, so the same code works on slices and on buffers.

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};
use std::sync::Mutex;

use super::device::on_lane;
use super::{Device, DeviceError};
use crate::block::Strip;
use crate::device::lock;
use crate::failure::Result;
use crate::lane::Direction;
use crate::pool::Buffer;
use crate::{device, transfer};

/// Enough for every element, and little enough for `calloc`, whose pages cost nothing until they are touched.
const ALIGNMENT: usize = 16;

/// Where the contents are up to date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fresh {
    Host,
    Device,
    Both,
}

pub struct Storage {
    device: Device,
    bytes: usize,
    pub(super) twin: NonNull<u8>,
    twin_layout: Layout,
    /// None on the host.
    on_gpu: Option<(&'static device::Device, Buffer)>,
    /// Only the holder of a `&mut` makes it anything but `Both`, so no thread sees a side change under it.
    pub(super) fresh: Mutex<Fresh>,
}

/// What a storage held on the device, elsewhere on the device.
pub(super) struct Backup {
    gpu: &'static device::Device,
    copy: Buffer,
    bytes: usize,
    /// The storage's address.
    original: u64,
}

// SAFETY: it owns the twin.
unsafe impl Send for Storage {}
// SAFETY: through a shared reference, only a stale side is written, and under the lock.
unsafe impl Sync for Storage {}

impl Storage {
    pub fn zeroed(device: Device, bytes: usize) -> std::result::Result<Storage, DeviceError> {
        let twin_layout = Layout::from_size_align(bytes.max(1), ALIGNMENT).or(Err(DeviceError::OutOfMemory))?;
        // SAFETY: the size is not zero.
        let twin = NonNull::new(unsafe { alloc::alloc_zeroed(twin_layout) }).ok_or(DeviceError::OutOfMemory)?;
        let mut storage = Storage { device, bytes, twin, twin_layout, on_gpu: None, fresh: Mutex::new(Fresh::Host) };
        if let Some(gpu) = device.gpu {
            on_lane(gpu, |lane| {
                let buffer = gpu.pool.take(&gpu.driver, twin_layout.size())?;
                (storage.on_gpu, storage.fresh) = (Some((gpu, buffer)), Mutex::new(Fresh::Both));
                lane.zero(buffer.address, twin_layout.size())
            })?;
        }
        Ok(storage)
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// On the device.
    pub(super) fn address(&self) -> Option<u64> {
        self.on_gpu.map(|(_, buffer)| buffer.address)
    }

    /// Panics if the range is outside.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> std::result::Result<(), DeviceError> {
        assert!(offset <= self.bytes && bytes.len() <= self.bytes - offset);
        let mut fresh = lock(&self.fresh);
        if *fresh == Fresh::Host && (self.on_gpu.is_none() || bytes.len() < self.bytes) {
            // SAFETY: the range is inside the twin, which nothing else borrows.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.twin.add(offset).as_ptr(), bytes.len()) };
            return Ok(());
        }
        *fresh = Fresh::Device;
        // SAFETY: the slice is only read.
        Ok(unsafe { self.copy(Direction::ToDevice, bytes.as_ptr().cast_mut(), offset, bytes.len()) }?)
    }

    /// Panics if the range is outside.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> std::result::Result<(), DeviceError> {
        assert!(offset <= self.bytes && bytes.len() <= self.bytes - offset);
        if *lock(&self.fresh) == Fresh::Device {
            // SAFETY: the slice is ours to write.
            return Ok(unsafe { self.copy(Direction::ToHost, bytes.as_mut_ptr(), offset, bytes.len()) }?);
        }
        // SAFETY: the range is inside the twin, which is up to date and so is not written.
        unsafe { ptr::copy_nonoverlapping(self.twin.add(offset).as_ptr(), bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Brings the side that `direction` leads to up to date, and gives the bytes that this has taken. With `will_write`,
    /// which needs the authority of a `&mut`, the other side is stale from now on.
    pub(super) fn bring(&self, direction: Direction, will_write: bool) -> Result<u64> {
        let side = if direction == Direction::ToHost { Fresh::Host } else { Fresh::Device };
        let (mut fresh, mut moved) = (lock(&self.fresh), 0);
        if ![side, Fresh::Both].contains(&fresh) {
            // SAFETY: the twin has this many bytes, and nothing uses the stale side.
            unsafe { self.copy(direction, self.twin.as_ptr(), 0, self.bytes) }?;
            (*fresh, moved) = (Fresh::Both, self.bytes as u64);
        }
        if will_write {
            *fresh = side;
        }
        Ok(moved)
    }

    /// None on the host.
    pub(super) fn back_up(&self) -> Result<Option<Backup>> {
        let Some((gpu, original)) = self.on_gpu else { return Ok(None) };
        let _entered = gpu.enter()?;
        let backup = Backup {
            gpu,
            original: original.address,
            copy: gpu.pool.take(&gpu.driver, self.bytes)?,
            bytes: self.bytes,
        };
        backup.move_bytes(backup.copy.address, backup.original).map(|()| Some(backup))
    }

    /// # Safety
    ///
    /// The host's bytes must be valid for the copy.
    unsafe fn copy(&self, direction: Direction, host: *mut u8, offset: usize, bytes: usize) -> Result<()> {
        let Some((gpu, buffer)) = self.on_gpu.filter(|_| bytes > 0) else { return Ok(()) };
        let strip = Strip::single(host, buffer.address + offset as u64, bytes);
        // SAFETY: the caller's promise.
        on_lane(gpu, |lane| unsafe { transfer::copy_strip(lane, direction, strip) })
    }
}

impl Backup {
    /// The storage must still exist, and no queued work may use it.
    pub fn restore(&self) -> Result<()> {
        self.move_bytes(self.original, self.copy.address)
    }

    fn move_bytes(&self, to: u64, from: u64) -> Result<()> {
        on_lane(self.gpu, |lane| lane.copy_within_device(to, from, self.bytes))
    }
}

fn give_back(gpu: &'static device::Device, buffer: Buffer) {
    // Without a context, the memory is gone already.
    if let Ok(_entered) = gpu.enter() {
        gpu.pool.give_back(&gpu.driver, buffer);
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        give_back(self.gpu, self.copy);
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.on_gpu.inspect(|&(gpu, buffer)| give_back(gpu, buffer));
        // SAFETY: `zeroed` allocated it so.
        unsafe { alloc::dealloc(self.twin.as_ptr(), self.twin_layout) };
    }
}
