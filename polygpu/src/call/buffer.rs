//! Arrays that stay on a device between calls.

use std::fmt;
use std::marker::PhantomData;

use polygpu_runtime::embedded::Storage;

use super::argument::{as_bytes, as_bytes_mut};
use crate::{CallError, Device, Element, Error};

/// An array in a device's memory, which calls and launches use where it is.
///
/// It can be passed wherever a slice can. If a function accesses it from the host, as in a loop that is not offloaded,
/// all of it is copied there, and back when a kernel next needs it.
pub struct Buffer<T> {
    pub(super) storage: Storage,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub fn zeroed(device: Device, length: usize) -> Result<Buffer<T>, Error> {
        Ok(Buffer { storage: Storage::zeroed(device, length.saturating_mul(size_of::<T>()))?, element: PhantomData })
    }

    pub fn from_slice(device: Device, elements: &[T]) -> Result<Buffer<T>, Error> {
        let mut buffer = Buffer::zeroed(device, elements.len())?;
        buffer.write(0, elements).map(|()| buffer)
    }

    pub fn len(&self) -> usize {
        self.storage.bytes() / size_of::<T>()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Replaces the elements from `start` on.
    pub fn write(&mut self, start: usize, elements: &[T]) -> Result<(), Error> {
        let offset = self.offset(start, elements.len())?;
        Ok(self.storage.write(offset, as_bytes(elements))?)
    }

    /// Copies the elements from `start` on.
    pub fn read(&self, start: usize, elements: &mut [T]) -> Result<(), Error> {
        Ok(self.storage.read(self.offset(start, elements.len())?, as_bytes_mut(elements))?)
    }

    pub fn to_vec(&self) -> Result<Vec<T>, Error> {
        let mut elements = vec![T::default(); self.len()];
        self.read(0, &mut elements).map(|()| elements)
    }

    fn offset(&self, start: usize, count: usize) -> Result<usize, CallError> {
        match start.checked_add(count) {
            Some(end) if end <= self.len() => Ok(start * size_of::<T>()),
            _ => Err(CallError::BufferRange { start, count, length: self.len() }),
        }
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Buffer<{}> of {} on {}", T::TYPE, self.len(), self.storage.device().name())
    }
}
