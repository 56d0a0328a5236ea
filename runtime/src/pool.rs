//! Device buffers kept for reuse, since allocating and freeing take longer than a small region.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::device::lock;
use crate::driver::{Driver, output};
use crate::failure::{Reason, Result};

const MAX_IDLE_BUFFERS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub address: u64,
    bytes: usize,
}

/// All methods need a current context.
pub struct Pool {
    max_idle_bytes: usize,
    /// Oldest first.
    idle: Mutex<VecDeque<Buffer>>,
}

impl Pool {
    pub fn new(max_idle_bytes: usize) -> Pool {
        Pool { max_idle_bytes, idle: Mutex::default() }
    }

    pub fn take(&self, driver: &Driver, bytes: usize) -> Result<Buffer> {
        if let Some(buffer) = self.take_idle(bytes) {
            return Ok(buffer);
        }
        // SAFETY: `address` is a place for the result.
        let allocate = || output(|address| unsafe { driver.mem_alloc(address, bytes) });
        let address = allocate().or_else(|failure| {
            if failure.reason() != Reason::OutOfMemory {
                return Err(failure);
            }
            self.release(driver);
            allocate()
        })?;
        Ok(Buffer { address, bytes })
    }

    fn take_idle(&self, bytes: usize) -> Option<Buffer> {
        let mut idle = lock(&self.idle);
        let fitting = idle.iter().enumerate().filter(|(_, buffer)| (buffer.bytes / 2..=buffer.bytes).contains(&bytes));
        let (best, _) = fitting.min_by_key(|(_, buffer)| buffer.bytes)?;
        idle.remove(best)
    }

    /// No queued work may use the buffer.
    pub fn give_back(&self, driver: &Driver, buffer: Buffer) {
        if buffer.bytes > self.max_idle_bytes {
            return free(driver, buffer);
        }
        lock(&self.idle).push_back(buffer);
        self.trim(driver, self.max_idle_bytes);
    }

    pub fn release(&self, driver: &Driver) {
        self.trim(driver, 0);
    }

    fn trim(&self, driver: &Driver, max_bytes: usize) {
        let is_over = |idle: &VecDeque<Buffer>| {
            idle.len() > MAX_IDLE_BUFFERS || idle.iter().map(|buffer| buffer.bytes).sum::<usize>() > max_bytes
        };
        // Freeing waits for the device, so the lock is not held meanwhile.
        let evict = || Some(lock(&self.idle)).filter(|idle| is_over(idle))?.pop_front();
        while let Some(buffer) = evict() {
            free(driver, buffer);
        }
    }
}

fn free(driver: &Driver, buffer: Buffer) {
    // SAFETY: the buffer came from this driver. The call fails only in a ruined context, which has no memory left.
    let _ = unsafe { driver.mem_free(buffer.address) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_are_reused_within_a_bound_and_released_when_memory_runs_out() -> Result<()> {
        let driver = &Driver::SIMULATOR;
        polygpu_sim::set_memory_limit(10_000);
        let device = driver.devices()?[0];
        driver.enter(driver.context(device)?)?;
        let pool = Pool::new(5_000);
        let (older, newer) = (pool.take(driver, 4_000)?, pool.take(driver, 3_000)?);
        pool.give_back(driver, older);
        assert_ne!(pool.take(driver, 100)?, older, "a far larger buffer is not wasted");
        assert_eq!(pool.take(driver, 3_900)?, older);
        pool.give_back(driver, older);
        pool.give_back(driver, newer);
        assert_eq!(*lock(&pool.idle), [newer]);
        pool.take(driver, 9_000)?;
        assert_eq!(pool.take(driver, 3_000).unwrap_err().reason(), Reason::OutOfMemory);
        Ok(())
    }
}
