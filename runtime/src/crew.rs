//! Large copies, by several threads.
//!
//! The driver moves pageable memory through pinned buffers of its own on one thread, and that thread's `memcpy` is
//! several times slower than the bus. Here each thread takes a piece at a time through the pinned buffer and the
//! stream of a lane of its own, so the pieces also overlap with kernels that are running.

use std::mem::MaybeUninit;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, ptr, thread};

use crate::block::Strip;
use crate::device::lock;
use crate::failure::Result;
use crate::lane::{Direction, Lane, STAGING_BYTES};
use crate::transfer::copy_staged;

/// Smaller copies are over before threads and their buffers pay for themselves.
pub const LEAST_BYTES: usize = 4 * STAGING_BYTES;
/// Enough to fill the bus.
const MOST_THREADS: usize = 8;

struct Job {
    direction: Direction,
    strip: Strip,
    next_piece: AtomicUsize,
}

// SAFETY: the strip's pointer is only an address, and each piece goes to one thread.
unsafe impl Sync for Job {}

/// Copies `strip`, and waits until that is done. It does not wait for what the lane has queued on other memory.
///
/// # Safety
///
/// The strip's host rows must be valid for the copy, and no queued work may use its device memory.
pub unsafe fn copy(lane: &mut Lane, direction: Direction, strip: Strip) -> Result<()> {
    let (device, job) = (lane.device, Job { direction, strip, next_piece: AtomicUsize::new(0) });
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.min(MOST_THREADS).min(strip.run * strip.rows.count / (2 * STAGING_BYTES));
    let work = || -> Result<u64> {
        // A thread that gets no lane, as when memory is short, leaves the pieces to the others.
        let Ok(_entered) = device.enter() else { return Ok(0) };
        let idle = lock(&device.copy_lanes).pop();
        let Ok(mut own) = idle.map_or_else(|| Lane::new(device, false), Ok) else { return Ok(0) };
        // SAFETY: the caller's promise.
        let copied = unsafe { job.copy_pieces(&mut own) };
        let traffic = std::mem::take(&mut own.traffic)[job.direction as usize];
        lock(&device.copy_lanes).push(own);
        copied.map(|()| traffic)
    };
    let outcomes: Vec<_> = thread::scope(|scope| {
        // So does a thread that cannot be started.
        let helpers: Vec<_> =
            (1..threads).flat_map(|_| without_signals(|| thread::Builder::new().spawn_scoped(scope, work))).collect();
        let join = |helper: thread::ScopedJoinHandle<_>| helper.join().expect("a panic ends the process");
        [work()].into_iter().chain(helpers.into_iter().map(join)).collect()
    });
    lane.traffic[direction as usize] += outcomes.into_iter().sum::<Result<u64>>()?;
    // SAFETY: the caller's promise.
    unsafe { job.copy_pieces(lane) }
}

impl Job {
    /// Copies those that are left.
    ///
    /// # Safety
    ///
    /// As for [`copy`].
    unsafe fn copy_pieces(&self, lane: &mut Lane) -> Result<()> {
        // SAFETY: the caller's promise.
        iter::from_fn(|| self.take_piece()).try_for_each(|piece| unsafe { copy_staged(lane, self.direction, piece) })
    }

    /// As many whole rows as fit a staging buffer, or a part of a row that does not.
    fn take_piece(&self) -> Option<Strip> {
        let (number, Strip { run, rows, .. }) = (self.next_piece.fetch_add(1, Ordering::Relaxed), self.strip);
        let (rows_in_piece, pieces_in_row) = ((STAGING_BYTES / run).max(1), run.div_ceil(STAGING_BYTES));
        let (first_row, offset) = (number / pieces_in_row * rows_in_piece, number % pieces_in_row * STAGING_BYTES);
        let rows = (first_row < rows.count).then(|| self.strip.part(first_row, rows_in_piece))?;
        Some(Strip {
            host: rows.host.wrapping_add(offset),
            device: rows.device + offset as u64,
            run: (run - offset).min(STAGING_BYTES),
            ..rows
        })
    }
}

/// The program's asynchronous signals are never delivered to the threads that `spawn` starts.
pub fn without_signals<T>(spawn: impl FnOnce() -> T) -> T {
    let (mut blocked, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        [libc::SIGSEGV, libc::SIGBUS].into_iter().for_each(|fault| _ = libc::sigdelset(blocked.as_mut_ptr(), fault));
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), previous.as_mut_ptr());
        let thread = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut());
        thread
    }
}
