//! Who last wrote and read each piece of memory, and whether that is ordered before a new access.
//!
//! Blocks run one after another, so a single clock that ticks at each synchronisation orders everything. A stamp is a
//! time on that clock with the thread's number below it, and a few comparisons say whether it belongs to an earlier
//! launch, another block, an earlier barrier interval, or the present one.

use crate::error::FaultKind;
use crate::hardware::WARP_SIZE;
use crate::program::instruction::Mode;

pub type Stamp = u64;

const LANE: Stamp = 0x1f;
const WARP: Stamp = 0x3e0;
/// Other lanes of the same warp, or other warps, made unordered accesses too.
const MANY_LANES: Stamp = 1 << 10;
const MANY_WARPS: Stamp = 1 << 11;
/// One of the accesses was not atomic, volatile or relaxed.
const WEAK: Stamp = 1 << 12;
pub const TICK: Stamp = 1 << 13;

/// The stamps of the writer and the reader. An array, since zeroed vectors of arrays get untouched pages.
pub type Cell = [Stamp; 2];
const WRITER: usize = 0;
const READER: usize = 1;
pub const HOST_WRITTEN: Cell = [1, 0];

/// The times that divide earlier accesses into ordered and unordered ones.
#[derive(Clone, Copy, Default)]
pub struct Timeline {
    /// Writes before this time left nothing that may be read.
    pub initialised_from: Stamp,
    /// All accesses before this time are ordered: the start of the launch, or a fence that the block has observed.
    pub ordered_before: Stamp,
    pub launch_start: Stamp,
    pub block_start: Stamp,
    pub last_barrier: Stamp,
    pub now: Stamp,
}

impl Timeline {
    pub fn tick(&mut self) -> Stamp {
        self.now += TICK;
        self.now
    }

    pub fn start_block(&mut self, launch_start: Stamp) {
        let now = self.tick();
        *self = Timeline {
            initialised_from: 1,
            ordered_before: launch_start,
            launch_start,
            block_start: now,
            last_barrier: now,
            now,
        };
    }

    /// The view for shared memory, which starts afresh with each block.
    pub fn within_block(self) -> Timeline {
        Timeline {
            initialised_from: self.block_start,
            ordered_before: self.ordered_before.max(self.block_start),
            ..self
        }
    }
}

/// Why an access is not allowed.
#[derive(Clone, Copy)]
pub enum Conflict {
    Uninitialised,
    /// A non-coherent load of what the same launch stored.
    Stale,
    WithWrite(Stamp),
    WithRead(Stamp),
}

/// One thread's access.
#[derive(Clone, Copy)]
pub struct Accessor {
    timeline: Timeline,
    stamp: Stamp,
    /// When this lane last took part in `bar.warp.sync`.
    warp_synchronized: Stamp,
    /// Writes from this time on may be invisible to the access.
    stale_from: Stamp,
}

impl Accessor {
    #[inline]
    pub fn new(timeline: Timeline, warp: usize, lane: usize, warp_synchronized: Stamp, mode: Mode) -> Accessor {
        let stamp = timeline.now | (warp * WARP_SIZE + lane) as Stamp | if mode == Mode::Strong { 0 } else { WEAK };
        let stale_from = if mode == Mode::NonCoherent { timeline.launch_start } else { Stamp::MAX };
        Accessor { timeline, stamp, warp_synchronized, stale_from }
    }

    #[inline]
    fn is_unordered(&self, earlier: Stamp) -> bool {
        if earlier < self.timeline.ordered_before {
            return false;
        }
        if earlier < self.timeline.last_barrier {
            return earlier < self.timeline.block_start;
        }
        let difference = earlier ^ self.stamp;
        difference & (WARP | MANY_WARPS) != 0
            || difference & (LANE | MANY_LANES) != 0 && earlier >= self.warp_synchronized
    }

    #[inline]
    fn races_with(&self, earlier: Stamp) -> bool {
        self.is_unordered(earlier) && (earlier | self.stamp) & WEAK != 0
    }

    /// A stamp that is unordered with whatever `earlier` or this access is unordered with.
    #[inline]
    fn merged_with(&self, earlier: Stamp) -> Stamp {
        if !self.is_unordered(earlier) {
            self.stamp
        } else if earlier < self.timeline.block_start {
            earlier | self.stamp & WEAK
        } else {
            let many = if (earlier ^ self.stamp) & WARP != 0 { MANY_WARPS } else { MANY_LANES };
            self.stamp | many | earlier & (MANY_LANES | MANY_WARPS | WEAK)
        }
    }

    #[inline]
    pub fn read(&self, cell: &mut Cell) -> Result<(), Conflict> {
        if cell[WRITER] < self.timeline.initialised_from {
            return Err(Conflict::Uninitialised);
        }
        if self.races_with(cell[WRITER]) {
            return Err(Conflict::WithWrite(cell[WRITER]));
        }
        if cell[WRITER] >= self.stale_from {
            return Err(Conflict::Stale);
        }
        cell[READER] = self.merged_with(cell[READER]);
        Ok(())
    }

    /// Unordered stores of one value leave the same memory in any order, so they are allowed.
    #[inline]
    fn write(&self, cell: &mut Cell, is_same_value: impl FnOnce() -> bool) -> Result<(), Conflict> {
        if self.races_with(cell[WRITER]) {
            if !is_same_value() {
                return Err(Conflict::WithWrite(cell[WRITER]));
            }
        } else if self.races_with(cell[READER]) {
            return Err(Conflict::WithRead(cell[READER]));
        }
        cell[WRITER] = self.merged_with(cell[WRITER]);
        Ok(())
    }

    /// Stores the first bytes of `new` in `bytes`, which `cells` stand for.
    #[inline(always)]
    pub fn write_all(&self, bytes: &mut [u8], cells: &mut [Cell], new: &[u8]) -> Result<(), Conflict> {
        let (size, count) = (bytes.len(), cells.len());
        for (index, cell) in cells.iter_mut().enumerate() {
            self.write(cell, || (index * size / count..(index + 1) * size / count).all(|at| bytes[at] == new[at]))?;
        }
        bytes.copy_from_slice(&new[..size]);
        Ok(())
    }

    /// The start of an asynchronous copy into a cell, which holds nothing readable until the copy is waited for.
    pub fn reserve(&self, cell: &mut Cell) -> Result<(), Conflict> {
        if self.races_with(cell[READER]) {
            return Err(Conflict::WithRead(cell[READER]));
        }
        // Whether a racing write has the same value is settled when the copy lands.
        if !self.races_with(cell[WRITER]) {
            cell[WRITER] = 0;
        }
        Ok(())
    }

    /// The kind of fault, and what follows the description of the access in its report.
    pub fn explain(&self, conflict: Conflict) -> (FaultKind, String) {
        let race = |what, other| (FaultKind::Race, format!(" conflicts with a {what} by {}", self.describe(other)));
        match conflict {
            Conflict::Uninitialised => (FaultKind::UninitialisedRead, String::new()),
            Conflict::Stale => (FaultKind::Race, " is non-coherent, but this launch stored there".into()),
            Conflict::WithWrite(other) => race("store", other),
            Conflict::WithRead(other) => race("load", other),
        }
    }

    /// Names the other side of a race.
    fn describe(&self, other: Stamp) -> String {
        let thread = other & (WARP | LANE);
        if other < self.timeline.block_start {
            "another block".into()
        } else if thread == self.stamp & (WARP | LANE) {
            "other threads of this block with no barrier between".into()
        } else {
            format!("thread number {thread} of this block with no barrier between")
        }
    }
}
