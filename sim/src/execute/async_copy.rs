//! `cp.async`. A copy lands only when its thread waits for it, which is as late as the ISA allows.

use super::access::{Data, Effect, addresses_of};
use super::warp::{Registers, Threads};
use super::{Machine, Result, finding};
use crate::error::FaultKind;
use crate::lanes::{Lanes, Mask, first_lane, lanes_of, mask_where};
use crate::program::instruction::{Access, Operand};

struct Copy {
    destination: Access,
    addresses: Lanes,
    data: Data,
    lanes: Mask,
    /// How many groups each lane had committed before.
    group: Lanes,
}

#[derive(Default)]
pub struct AsyncCopies {
    pending: Vec<Copy>,
    committed: Lanes,
}

impl AsyncCopies {
    pub fn clear(&mut self) {
        self.pending.clear();
    }

    pub fn commit(&mut self, mask: Mask) {
        lanes_of(mask).for_each(|lane| self.committed[lane] += 1);
    }
}

impl Machine<'_> {
    pub(super) fn start_copy(
        &mut self,
        threads: &mut Threads,
        destination: &Access,
        source: &Access,
        registers: &Registers,
        source_bytes: Operand,
        lanes: Mask,
    ) -> Result<()> {
        let (counts, size) = (registers.get(source_bytes), source.bytes() as u32);
        let excessive = lanes & mask_where(counts, |count| count as u32 > size);
        if excessive != 0 {
            return Err(finding(FaultKind::Trap, first_lane(excessive), "the source size exceeds the copy's size"));
        }
        let reading = lanes & mask_where(counts, |count| count as u32 != 0);
        let mut data = Data::default();
        let is_partial = reading & mask_where(counts, |count| count as u32 != size) != 0;
        let mut effect = if is_partial { Effect::ReadPart(&mut data, counts) } else { Effect::Read(&mut data) };
        self.access(threads, source, &addresses_of(source, registers), reading, &mut effect)?;
        let addresses = addresses_of(destination, registers);
        self.access(threads, destination, &addresses, lanes, &mut Effect::Reserve)?;
        let group = threads.copies.committed;
        threads.copies.pending.push(Copy { destination: *destination, addresses, data, lanes, group });
        Ok(())
    }

    pub(super) fn finish_copies(&mut self, threads: &mut Threads, pending_groups: u32, lanes: Mask) -> Result<()> {
        let mut pending = std::mem::take(&mut threads.copies.pending);
        for copy in &mut pending {
            let is_due = |&lane: &usize| threads.copies.committed[lane] - copy.group[lane] > pending_groups.into();
            let due = lanes_of(copy.lanes & lanes).filter(is_due).fold(0, |mask, lane| mask | 1 << lane);
            self.access(threads, &copy.destination, &copy.addresses, due, &mut Effect::Write(&copy.data))?;
            copy.lanes &= !due;
        }
        pending.retain(|copy| copy.lanes != 0);
        threads.copies.pending = pending;
        Ok(())
    }
}
