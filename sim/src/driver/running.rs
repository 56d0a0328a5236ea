//! Launches that the host has not waited for.
//!
//! They have run already, but on a GPU they might not have. So another stream must not copy what they have stored, nor
//! change what they have loaded. The stamps that a launch has left in the shadow of memory say what that is.

use std::ops::RangeInclusive;

use super::state::Driver;
use super::stream::Point;
use crate::error::{Error, Fault, FaultKind, Result};
use crate::memory::shadow::{Stamp, TICK};

/// In the order of their stamps.
#[derive(Default)]
pub struct Running(Vec<Launches>);

/// One launch, or those of a graph.
struct Launches {
    issued: Point,
    stamps: RangeInclusive<Stamp>,
}

impl Running {
    /// The host has waited for the points that `is_over` accepts.
    pub fn end(&mut self, is_over: impl Fn(&Point) -> bool) {
        self.0.retain(|launches| !is_over(&launches.issued));
    }

    fn races_with(&self, stamp: Stamp, access: &Point) -> bool {
        let launches = self.0.get(self.0.partition_point(|launches| *launches.stamps.end() < stamp));
        launches.is_some_and(|launches| launches.stamps.contains(&stamp) && !access.follows(&launches.issued))
    }
}

impl Driver {
    /// Calls `run`, whose launches stay running until the host waits for `issued`.
    pub(super) fn start<T>(&mut self, issued: Point, run: impl FnOnce(&mut Driver) -> T) -> T {
        let (first, outcome) = (self.device.clock() + TICK, run(self));
        let last = self.device.clock() + TICK - 1;
        if first <= last {
            self.streams.running.0.push(Launches { issued, stamps: first..=last });
        }
        outcome
    }

    /// Checks a copy from some rows of `width` bytes inside an allocation, or with `stores` a copy to them.
    pub(super) fn check_against_running(
        &mut self,
        issued: &Point,
        rows: impl Iterator<Item = u64>,
        width: usize,
        stores: bool,
    ) -> Result<()> {
        let running = &self.streams.running;
        if running.0.iter().all(|launches| issued.follows(&launches.issued)) {
            return Ok(());
        }
        for address in rows {
            let region = self.device.memory.range(address, width as u64)?;
            let (start, cell_bytes) = ((address - region.base) as usize, 1 << region.cell_bits);
            let cells = region.cells.get(start / cell_bytes..(start + width).div_ceil(cell_bytes)).unwrap_or_default();
            let races = |stamp| running.races_with(stamp, issued);
            if cells.iter().any(|&[writer, reader]| races(writer) || stores && races(reader)) {
                let (kind, place) = (FaultKind::Race, region.describe(address));
                let message = format!(
                    "{kind}: a copy of {width} bytes at {place} conflicts with a kernel of another stream, \
                     which has not been waited for"
                );
                return Err(Error::Fault(Fault { kind, message }));
            }
        }
        Ok(())
    }
}
