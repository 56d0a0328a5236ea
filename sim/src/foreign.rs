//! Kernels that are not PTX, and that something else executes. They get the device's memory with all its checks, and
//! their place in streams and graphs from [`launch_foreign`](crate::driver::launch_foreign).

use std::sync::Arc;

use crate::error::{Fault, FaultKind};
pub use crate::execute::coordinates;
use crate::execute::order::Order;
use crate::hardware::WARP_SIZE;
use crate::memory::region::Region;
use crate::memory::shadow::{Accessor, Cell, Conflict, Stamp, TICK, Timeline};
use crate::memory::{GlobalMemory, SHARED_VARIABLE_BITS};
use crate::program::instruction::Mode;

/// Runs all blocks of one launch, one after another.
pub type Kernel = Arc<dyn Fn(&mut Memory) -> Result<(), Fault> + Send + Sync>;

/// One thread's load or store of a power of two of bytes.
#[derive(Clone, Copy)]
pub struct Access {
    /// Its number in the block.
    pub thread: usize,
    pub is_shared: bool,
    pub address: u64,
    pub is_atomic: bool,
}

/// The address of a kernel's shared variable of this number.
pub fn shared_address(number: usize) -> u64 {
    (2 * number as u64 + 1) << (SHARED_VARIABLE_BITS - 1)
}

/// Global and shared memory during a launch.
pub struct Memory<'a> {
    global: &'a mut GlobalMemory,
    shared: Vec<Region>,
    timeline: Timeline,
    launch_start: Stamp,
    last_fence: Stamp,
    order: Order,
}

pub(crate) fn run(kernel: &Kernel, global: &mut GlobalMemory, clock: &mut Stamp, seed: u64) -> Result<(), Fault> {
    let launch_start = *clock + TICK;
    let timeline = Timeline { now: launch_start, ..Timeline::default() };
    let (shared, order) = (Vec::new(), Order::new(seed));
    let mut memory = Memory { global, shared, timeline, launch_start, last_fence: launch_start, order };
    let outcome = kernel(&mut memory);
    *clock = memory.timeline.now;
    outcome
}

impl Memory<'_> {
    /// Adds the shared variable with the next number.
    pub fn declare_shared(&mut self, name: &str, bytes: u64) {
        self.shared.push(Region::new(shared_address(self.shared.len()), bytes, name));
    }

    /// The order in which so many blocks or warps are to run.
    pub fn order(&mut self, count: u64) -> impl Iterator<Item = u64> + use<> {
        self.order.permutation(count)
    }

    pub fn start_block(&mut self) {
        self.timeline.start_block(self.launch_start);
    }

    /// Orders all that the block has done before all that it will do.
    pub fn barrier(&mut self) {
        self.timeline.last_barrier = self.timeline.tick();
    }

    /// Orders what has been done before whatever follows a later atomic load.
    pub fn fence(&mut self) {
        self.last_fence = self.timeline.tick();
    }

    #[inline]
    pub fn load(&mut self, access: Access, value: &mut [u8]) -> Result<(), Fault> {
        if access.is_atomic {
            self.timeline.ordered_before = self.last_fence;
        }
        self.access(access, value.len(), false, |accessor, bytes, cells| {
            value.copy_from_slice(bytes);
            cells.iter_mut().try_for_each(|cell| accessor.read(cell))
        })
    }

    /// Gives whether that changed memory.
    #[inline]
    pub fn store(&mut self, access: Access, value: &[u8]) -> Result<bool, Fault> {
        self.access(access, value.len(), true, |accessor, bytes, cells| {
            let changes = bytes != value;
            accessor.write_all(bytes, cells, value).map(|()| changes)
        })
    }

    #[inline]
    fn access<T>(
        &mut self,
        Access { thread, is_shared, address, is_atomic }: Access,
        size: usize,
        stores: bool,
        action: impl FnOnce(Accessor, &mut [u8], &mut [Cell]) -> Result<T, Conflict>,
    ) -> Result<T, Fault> {
        let fault = |kind, place: String, reason: &str| {
            let (space, verb) = (if is_shared { "shared" } else { "global" }, if stores { "store" } else { "load" });
            Fault { kind, message: format!("{space} {verb} of {size} bytes at {place}{reason}") }
        };
        let (region, timeline) = match is_shared {
            true => (self.shared.get_mut((address >> SHARED_VARIABLE_BITS) as usize), self.timeline.within_block()),
            false => (self.global.region(address), self.timeline),
        };
        let Some(region) = region else {
            return Err(fault(FaultKind::OutOfBounds, format!("{address:#x}"), ", which is in no allocation"));
        };
        if !region.contains(address, size as u64) {
            return Err(fault(FaultKind::OutOfBounds, region.describe(address), ""));
        }
        if stores && region.read_only {
            return Err(fault(FaultKind::OutOfBounds, region.describe(address), ", which is constant"));
        }
        if address & (size as u64 - 1) != 0 {
            return Err(fault(FaultKind::Misaligned, region.describe(address), ""));
        }
        region.prepare(size.trailing_zeros());
        let mode = if is_atomic { Mode::Strong } else { Mode::Weak };
        let accessor = Accessor::new(timeline, thread / WARP_SIZE, thread % WARP_SIZE, 0, mode);
        let start = (address - region.base) as usize;
        let cells = &mut region.cells[start >> region.cell_bits..(start + size) >> region.cell_bits];
        action(accessor, &mut region.bytes[start..start + size], cells).map_err(|conflict| {
            let (kind, reason) = accessor.explain(conflict);
            fault(kind, region.describe(address), &reason)
        })
    }
}
