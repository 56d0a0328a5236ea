//! The copies of all constructs, in one queue, so that no thread finds a mapping before its data.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use crate::block::Strip;
use crate::crew;
use crate::device::{Device, lock};
use crate::failure::{Failure, Result};
use crate::lane::{Direction, Lane};
use crate::pool::Buffer;
use crate::region::Region;

/// The driver copies pageable memory on the calling thread. From this size on, a thread of its own is worth starting.
const BACKGROUND_BYTES: u64 = 4 << 20;

#[derive(Clone)]
struct Copy {
    direction: Direction,
    host: Range<usize>,
    device: u64,
}

/// What one construct transfers.
#[derive(Default)]
pub struct Batch {
    copies: Vec<Copy>,
    /// The sources of copies that are not from the program's memory.
    #[allow(clippy::vec_box, reason = "their addresses must not change")]
    values: Vec<Box<u64>>,
    /// Given back once the copies are over.
    pub freed: Vec<Buffer>,
}

impl Batch {
    pub fn copy(&mut self, direction: Direction, host: Range<usize>, device: u64) {
        self.copies.push(Copy { direction, host, device });
    }

    pub fn store(&mut self, device: u64, value: u64) {
        let value = Box::new(value);
        let start = (&raw const *value).expose_provenance();
        self.copy(Direction::ToDevice, start..start + size_of::<u64>(), device);
        self.values.push(value);
    }

    /// Whether it copies any of these bytes.
    pub fn touches(&self, host: &Range<usize>) -> bool {
        self.copies.iter().any(|copy| copy.host.start < host.end && host.start < copy.host.end)
    }

    /// The bytes for each [`Direction`].
    pub fn traffic(&self) -> [u64; 2] {
        let mut traffic = [0; 2];
        self.copies.iter().for_each(|copy| traffic[copy.direction as usize] += copy.host.len() as u64);
        traffic
    }
}

/// Names a batch and all before it.
pub type Ticket = i64;

/// All methods need a current context.
#[derive(Default)]
pub struct Transfers {
    lane: Option<Arc<Mutex<Lane>>>,
    /// The last thread that is handing copies to the driver. It joins the one before it first.
    helper: Option<JoinHandle<Result<()>>>,
    in_flight: Vec<Batch>,
    completed: Ticket,
    /// The construct that last left copies in flight, for the message if they fail.
    pub last_issuer: Option<&'static Region>,
}

impl Transfers {
    /// The ticket of all that has been issued, or 0 if none of it is in flight.
    pub fn ticket(&self) -> Ticket {
        if self.in_flight.is_empty() { 0 } else { self.completed + self.in_flight.len() as Ticket }
    }

    /// With `overlaps`, the caller may have other work before it waits.
    ///
    /// # Safety
    ///
    /// The batch's host bytes must be valid for their copies until the ticket has been waited for.
    pub unsafe fn issue(&mut self, device: &'static Device, batch: Batch, overlaps: bool) -> Result<Ticket> {
        // Even with no copies of its own, a construct may rely on those of another thread.
        if batch.copies.is_empty() && batch.freed.is_empty() {
            return Ok(self.ticket());
        }
        let lane = match &self.lane {
            Some(lane) => lane.clone(),
            None => self.lane.insert(Arc::new(Mutex::new(Lane::new(device, false)?))).clone(),
        };
        let is_large = batch.traffic().iter().sum::<u64>() >= BACKGROUND_BYTES;
        let (earlier, copies) = (self.helper.take(), batch.copies.clone());
        let in_background = overlaps && (is_large || earlier.is_some());
        self.in_flight.push(batch);
        let hand_over = move || {
            join(earlier)?;
            let (_entered, mut lane) = (device.enter()?, lock(&lane));
            copies.into_iter().try_for_each(|Copy { direction, host, device }| {
                let strip = Strip::single(host.start as *mut u8, device, host.len());
                if host.len() < crew::LEAST_BYTES {
                    // SAFETY: the caller's promise.
                    return unsafe { lane.copy(direction, strip) };
                }
                lane.wait()?;
                // SAFETY: the caller's promise, and nothing is queued.
                unsafe { crew::copy(&mut lane, direction, strip) }
            })
        };
        if in_background {
            let helper = crew::without_signals(|| thread::Builder::new().spawn(hand_over));
            self.helper = Some(helper.map_err(|error| Failure::Unfit(format!("cannot start a thread: {error}")))?);
        } else {
            hand_over()?;
        }
        Ok(self.ticket())
    }

    pub fn wait(&mut self, ticket: Ticket) -> Result<()> {
        let Some(lane) = self.lane.as_ref().filter(|_| ticket > self.completed) else { return Ok(()) };
        join(self.helper.take())?;
        let lane = lock(lane);
        lane.wait()?;
        self.completed += self.in_flight.len() as Ticket;
        let freed = self.in_flight.drain(..).flat_map(|batch| batch.freed);
        freed.for_each(|buffer| lane.device.pool.give_back(&lane.device.driver, buffer));
        Ok(())
    }

    /// Issues a batch and waits for it.
    ///
    /// # Safety
    ///
    /// The batch's host bytes must be valid for their copies.
    pub unsafe fn run(&mut self, device: &'static Device, batch: Batch) -> Result<()> {
        // SAFETY: the caller's promise.
        let ticket = unsafe { self.issue(device, batch, false) }?;
        self.wait(ticket)
    }
}

fn join(helper: Option<JoinHandle<Result<()>>>) -> Result<()> {
    helper.map_or(Ok(()), |helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}
