//! A session's stops between kernels, at which the host reads a record that a kernel has filled.

use std::collections::HashSet;
use std::ffi::c_void;

use polygpu_abi::{HostFunction, LAUNCHES_PER_PAUSE, MAX_HOST_CALL_SLOTS, Progression};

use super::Session;
use crate::block::Strip;
use crate::failure::{Reason, Result};
use crate::lane::Direction;

const SLOT_BYTES: usize = size_of::<u64>();

#[derive(Default)]
pub struct Pauses {
    count: u64,
    /// The calls that have made output, and how many of them this round of the launches has passed.
    outputs: u64,
    outputs_passed: u64,
    /// A loop names what it has written in each round, and most rounds write the same.
    named: Option<HashSet<(usize, Vec<Progression>)>>,
}

impl Pauses {
    pub fn is_news(&mut self, array: usize, subscripts: &[Progression]) -> bool {
        self.named.as_mut().is_none_or(|named| named.insert((array, subscripts.to_vec())))
    }
}

impl Session {
    /// Before the launches, which may be repeated. They then come to the same output, which is not made again.
    pub(super) fn start_pauses_over(&mut self) {
        (self.pauses.named, self.pauses.outputs_passed) = (None, 0);
        self.written.iter_mut().for_each(Vec::clear);
    }

    /// Waits for the kernels, and gives whether the flag at `record` is set, which it then is no more. Gives none if
    /// their results are not to be trusted, as `end` will find too.
    fn take_flag(&mut self, record: u64) -> Result<Option<bool>> {
        self.pauses.count += 1;
        self.pauses.named.get_or_insert_default();
        self.launches.interrupt(&self.lane)?;
        self.lane.fetch(SLOT_BYTES, record, 1)?;
        let is_void = if self.must_read_status || self.search.is_some() {
            self.lane.status_is_set()?
        } else {
            self.lane.wait().map(|()| false)?
        };
        // No later kernel may run: it would read what was never written.
        if is_void && !self.lose_round() {
            return Err(Reason::Status.into());
        }
        if is_void || self.lane.device.dry {
            return Ok(None);
        }
        let is_set = self.lane.staging()[SLOT_BYTES] != 0;
        if is_set {
            self.lane.zero(record, SLOT_BYTES)?;
        }
        Ok(Some(is_set))
    }

    pub fn leaves(&mut self, record: u64) -> Result<bool> {
        Ok(self.take_flag(record)? != Some(false))
    }

    /// # Safety
    ///
    /// `function` must be safe to call with the record's slots and `context`.
    pub unsafe fn call(
        &mut self,
        record: u64,
        [arguments, results]: [usize; 2],
        function: HostFunction,
        context: *mut c_void,
    ) -> Result<()> {
        if self.take_flag(record)? != Some(true) {
            return Ok(());
        }
        if results == 0 {
            self.pauses.outputs_passed += 1;
            if self.pauses.outputs_passed <= self.pauses.outputs {
                return Ok(());
            }
            self.pauses.outputs += 1;
        }
        let (mut slots, first) = ([0u64; MAX_HOST_CALL_SLOTS], record + SLOT_BYTES as u64);
        let strip = |slots: &mut [u64]| Strip::single(slots.as_mut_ptr().cast(), first, size_of_val(slots));
        // SAFETY: the slots outlive each wait, and the caller promises the rest.
        unsafe {
            self.lane.copy(Direction::ToHost, strip(&mut slots[..arguments]))?;
            self.lane.wait()?;
            function(slots.as_mut_ptr(), context);
            if results > 0 {
                self.lane.copy(Direction::ToDevice, strip(&mut slots[..results]))?;
                self.lane.wait()?;
            }
        }
        Ok(())
    }

    /// Of a run with pauses: its launches, counted as its estimates count them.
    pub fn paused_launches(&self) -> Option<f64> {
        let launches: u64 = self.launches.counters.iter().map(|counters| counters.launches).sum();
        (self.pauses.count > 0).then_some(launches as f64 + self.pauses.count as f64 * LAUNCHES_PER_PAUSE)
    }
}
