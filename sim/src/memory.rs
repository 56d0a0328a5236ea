//! The address map and global memory.
//!
//! Each allocation and each shared variable sits in the middle of a large window of its own. The upper bits of an
//! address then name the region without a search, and a stray index cannot land in a neighbour.

pub mod region;
pub mod shadow;

use std::collections::VecDeque;

use crate::error::{Error, Result, Status};
use crate::hardware;
use crate::program::instruction::Space;
use region::Region;

pub const WINDOW_BITS: u32 = 40;
/// Generic addresses of the other state spaces. All lie above what a host pointer can be.
const SHARED_WINDOW: u64 = 256 << WINDOW_BITS;
const LOCAL_WINDOW: u64 = 257 << WINDOW_BITS;
const PARAMETER_WINDOW: u64 = 258 << WINDOW_BITS;
pub const FUNCTION_WINDOW: u64 = 259 << WINDOW_BITS;
const FIRST_GLOBAL_WINDOW: u64 = 260;
/// Shared addresses have 32 bits, so their windows are smaller.
pub const SHARED_VARIABLE_BITS: u32 = 19;

/// A freed window stays empty for this many further frees, so that a use after free is found.
const QUARANTINE: usize = 1024;

/// What turns an address in `space` into a generic one.
pub fn window_of(space: Space) -> u64 {
    match space {
        Space::Generic | Space::Global | Space::Constant => 0,
        Space::Shared => SHARED_WINDOW,
        Space::Local | Space::CallParameter => LOCAL_WINDOW,
        Space::Parameter => PARAMETER_WINDOW,
    }
}

/// The space of a generic address. Constant memory counts as global.
pub fn space_of(address: u64) -> Space {
    match address >> WINDOW_BITS << WINDOW_BITS {
        SHARED_WINDOW => Space::Shared,
        LOCAL_WINDOW => Space::Local,
        PARAMETER_WINDOW => Space::Parameter,
        _ => Space::Global,
    }
}

pub struct GlobalMemory {
    windows: Vec<Option<Region>>,
    freed: VecDeque<usize>,
    pub limit: u64,
    pub used: u64,
}

impl GlobalMemory {
    pub fn new() -> GlobalMemory {
        GlobalMemory { windows: Vec::new(), freed: VecDeque::new(), limit: hardware::MEMORY_BYTES, used: 0 }
    }

    pub fn available(&self) -> u64 {
        self.limit.min(1 << (WINDOW_BITS - 1)).saturating_sub(self.used)
    }

    /// `name` is that of a module's variable, and empty for plain allocations.
    pub fn allocate(&mut self, size: u64, name: &str) -> Result<&mut Region> {
        if size > self.available() {
            let reason = format!("{size} bytes were asked for, and {} are free", self.available());
            return Err(Error::refused(Status::OutOfMemory, reason));
        }
        let reused = if self.freed.len() > QUARANTINE { self.freed.pop_front() } else { None };
        let index = reused.unwrap_or_else(|| {
            self.windows.push(None);
            self.windows.len() - 1
        });
        self.used += size;
        let base = (FIRST_GLOBAL_WINDOW + index as u64) << WINDOW_BITS | 1 << (WINDOW_BITS - 1);
        Ok(self.windows[index].insert(Region::new(base, size, name)))
    }

    /// Frees the region around `address`, if there is one.
    pub fn free(&mut self, address: u64) {
        let index = window_index(address);
        if let Some(region) = self.windows.get_mut(index).and_then(Option::take) {
            self.used -= region.size;
            self.freed.push_back(index);
        }
    }

    /// The region whose window holds `address`. The address may still be outside the region.
    pub fn region(&mut self, address: u64) -> Option<&mut Region> {
        self.windows.get_mut(window_index(address))?.as_mut()
    }

    /// The region that holds all of a range that the host names.
    pub fn range(&mut self, address: u64, size: u64) -> Result<&mut Region> {
        match self.region(address) {
            Some(region) if region.contains(address, size) => Ok(region),
            Some(region) => {
                Err(Error::invalid_value(format!("{size} bytes at {} are out of bounds", region.describe(address))))
            }
            None => Err(Error::invalid_value(format!("{address:#x} is in no device allocation"))),
        }
    }
}

fn window_index(address: u64) -> usize {
    (address >> WINDOW_BITS).wrapping_sub(FIRST_GLOBAL_WINDOW) as usize
}
