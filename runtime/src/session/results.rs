//! Fetches a session's results to be verified, in place of copying them back.

use polygpu_abi::ArrayInfo;

use super::Session;
use crate::block::{Block, Strip};
use crate::failure::{Reason, Result};
use crate::footprint::{LIVE_IN, WRITTEN};
use crate::lane::{Direction, Mark};
use crate::probe::Pages;
use crate::transfer;
use crate::verify::Results;

/// What is known of an element of a written box.
#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// The box may reach past the array, into memory that changes for other reasons.
    Unknown,
    /// The original code must leave it as it is.
    Unwritten,
    Written,
}

impl Session {
    /// As `finish`, but host memory stays as it is.
    pub fn fetch_results(&mut self) -> Result<Vec<Results>> {
        self.wait_for_kernels()?;
        if self.lane.device.dry {
            return Err(Reason::DryRun.into());
        }
        let mut all = Vec::new();
        for index in 0..self.arrays.len() {
            let written = Block::of_box(&self.arrays[index], &self.region.image.arrays[index], WRITTEN);
            if let Some(written) = written.filter(|_| self.is_copied(index)) {
                self.copying(index, |session| session.results_of(index, &written).map(|results| all.push(results)))?;
            }
        }
        self.lane.mark(Mark::Downloaded)?;
        self.lane.wait()?;
        self.succeeded = true;
        Ok(all)
    }

    fn fetch(&mut self, address: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let strip = Strip::single(bytes.as_mut_ptr(), address, length);
        // SAFETY: the bytes live until the lane has been waited for.
        let copied = unsafe { transfer::copy_strip(&mut self.lane, Direction::ToHost, strip) };
        self.lane.wait().and(copied).map(|()| bytes)
    }

    fn results_of(&mut self, index: usize, written: &Block) -> Result<Results> {
        let (info, hull) = (&self.region.image.arrays[index], written.device_hull());
        let (unit, mut bytes) = (info.unit as usize, self.fetch(hull.start, (hull.end - hull.start) as usize)?);
        let states = self.states(index, info, written)?;
        let (rows, mut runs, mut pages) = (self.rows[index].as_ref(), Vec::new(), Pages::default());
        written.visit_runs(&hull, &mut |own_address, start, length| {
            let (mut offset, host) = (start, rows.map_or(own_address, |rows| rows.locate(own_address)));
            for alike in states[start / unit..][..length / unit].chunk_by(|one, next| one == next) {
                let (address, length) = (host.wrapping_add(offset - start).cast_const(), alike.len() * unit);
                let range = address.addr()..address.addr() + length;
                if alike[0] == State::Written {
                    runs.push((address, offset, length));
                } else if alike[0] == State::Unwritten && pages.readable_prefix(range.clone()) == range {
                    // SAFETY: it has been probed.
                    bytes[offset..][..length].copy_from_slice(unsafe { std::slice::from_raw_parts(address, length) });
                    runs.push((address, offset, length));
                }
                offset += length;
            }
        });
        Ok(Results { index, array: self.arrays[index], is_flat: info.irregular.tables.is_empty(), bytes, runs })
    }

    /// For each element from the first of the written box to its last.
    fn states(&mut self, index: usize, info: &ArrayInfo, written: &Block) -> Result<Vec<State>> {
        let (array, hull, unit) = (self.arrays[index], written.device_hull(), info.unit as usize);
        let mut states = vec![State::Unknown; (hull.end - hull.start) as usize / unit];
        let mark = |states: &mut [State], block: &Block, state| {
            block.visit_runs(&hull, &mut |_, start, length| states[start / unit..][..length / unit].fill(state));
        };
        if info.masked {
            // Where data decides what is written, the original code may write what the device has not.
            let read = Block::of_box(&array, info, LIVE_IN).filter(|_| info.live_in_is_exact);
            read.iter().for_each(|block| mark(&mut states, block, State::Unwritten));
            let flags = self.fetch(written.first_flag(&array, info), states.len())?;
            states.iter_mut().zip(flags).filter(|&(_, flag)| flag != 0).for_each(|(state, _)| *state = State::Written);
        }
        self.written[index].iter().for_each(|block| mark(&mut states, block, State::Written));
        let is_known = |state: &State| *state != State::Unknown;
        if info.masked
            && info.irregular.tables.is_empty()
            && let Some((first, last)) = states.iter().position(is_known).zip(states.iter().rposition(is_known))
        {
            states[first..last].iter_mut().filter(|state| !is_known(state)).for_each(|state| *state = State::Unwritten);
        }
        Ok(states)
    }
}
