//! The list items of a construct's clauses.

use std::ffi::{CStr, c_char};
use std::fmt;
use std::ops::Range;

use polygpu_abi::openmp::map;

use crate::device::Device;
use crate::failure::{Failure, Result};
use crate::pool::Buffer;
use crate::probe;

/// The offload arrays, as the entry points get them.
#[derive(Clone, Copy)]
pub struct Maps {
    pub count: i64,
    pub bases: *mut usize,
    pub pointers: *const usize,
    pub sizes: *const i64,
    pub types: *const i64,
    pub names: *const *const c_char,
}

pub struct Item<'a> {
    pub base: usize,
    /// Its bytes on the host.
    pub host: Range<usize>,
    /// For an item that is reached through a pointer, the address of that pointer. `base` is then its value.
    pub pointer: Option<usize>,
    flags: i64,
    name: &'a CStr,
}

impl Maps {
    /// # Safety
    ///
    /// The arrays must be as the interface requires, and the names live for `'a`.
    pub unsafe fn items<'a>(self) -> Result<Vec<Item<'a>>> {
        // SAFETY: the caller's promise.
        (0..self.count as usize).map(|index| unsafe { self.item(index) }).collect()
    }

    /// # Safety
    ///
    /// As for `items`.
    unsafe fn item<'a>(self, index: usize) -> Result<Item<'a>> {
        // SAFETY: the caller's promise.
        let (base, flags, name) =
            unsafe { (*self.bases.add(index), *self.types.add(index), CStr::from_ptr(*self.names.add(index))) };
        let mut item = Item { base, host: 0..0, pointer: None, flags, name };
        if item.is(map::LITERAL) {
            return Ok(item);
        }
        // SAFETY: the caller's promise.
        let (start, bytes) = unsafe { (*self.pointers.add(index), *self.sizes.add(index)) };
        if item.is(map::ATTACH) {
            // SAFETY: the source reads this pointer too. It may be a member of a packed struct.
            item.base = unsafe { (base as *const usize).read_unaligned() };
            item.pointer = Some(base);
        }
        if item.is(map::IF_NEEDED) {
            // The pointer may have any value.
            return Ok(Item { host: start..start.saturating_add(bytes as usize), ..item });
        }
        // An optional array that is absent has no elements, as with gcc's offloading.
        let bytes = if start == 0 { 0 } else { bytes };
        let end = usize::try_from(bytes).ok().and_then(|bytes| start.checked_add(bytes));
        item.host = start..end.ok_or_else(|| item.error(format_args!("has a size of {bytes} bytes")))?;
        Ok(item)
    }
}

impl Item<'_> {
    /// Whether it has any of the flags.
    pub fn is(&self, flags: i64) -> bool {
        self.flags & flags != 0
    }

    /// Whether it holds a reference to the mapping that it lies in. A pointer that is only translated holds none.
    pub fn counts(&self) -> bool {
        let is_only_translated = self.host.is_empty() && self.is(map::ARGUMENT | map::IMPLICIT);
        !is_only_translated && !self.is(map::LITERAL | map::PRIVATE | map::RETURN_ADDRESS)
    }

    /// Whether it is `tofrom`, as by default, though it lies in a constant table, a string literal or the like.
    /// A valid program has not changed it then, and a copy back would fault.
    pub fn is_constant(&self) -> bool {
        self.is(map::TO) && probe::is_read_only(self.host.start)
    }

    /// The value of the pointer at `address`, if it is among the bytes that the item copies to the device.
    pub fn sent_pointer(&self, address: usize) -> Option<usize> {
        let is_sent = self.is(map::TO) && self.host.start <= address && address + size_of::<usize>() <= self.host.end;
        // SAFETY: whoever made the item has promised that these bytes can be read.
        is_sent.then(|| unsafe { (address as *const usize).read_unaligned() })
    }

    /// Needs a current context.
    pub fn allocate(&self, device: &Device, bytes: usize) -> Result<Buffer> {
        let buffer = device.pool.take(&device.driver, bytes);
        buffer.map_err(|failure| self.error(format_args!("needs {bytes} bytes of device memory: {failure}")))
    }

    pub fn name(&self) -> String {
        self.name.to_string_lossy().into_owned()
    }

    pub fn error(&self, complaint: impl fmt::Display) -> Failure {
        Failure::Unfit(format!("`{}` {complaint}", self.name()))
    }
}
