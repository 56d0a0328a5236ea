//! The launch of a target region's own kernel.

use std::iter;
use std::sync::Arc;

use polygpu_abi::KernelInfo;
use polygpu_abi::openmp::{Launch, TargetKernel};
use polygpu_sim::Counters;
use smallvec::SmallVec;

use super::console::Console;
use crate::device::{Device, Entry, Shared};
use crate::driver::{self, Handle, output};
use crate::failure::Result;
use crate::lane::{Lane, Mark};

const DEFAULT_THREADS: u64 = 128;
/// A wave is the teams that the device runs at once. More waves even out uneven iterations.
const MAX_WAVES: u64 = 4;
/// A loop gets another wave only if each thread keeps this many iterations, which share its set-up and its reductions.
const ITERATIONS_PER_THREAD: u64 = 8;
/// Unless `num_teams` asks for more.
const MAX_SCRATCH_BYTES: u64 = 256 << 20;
/// For each thread. The driver cannot bound a recursion, and gives it 1 KiB.
const RECURSIVE_STACK_BYTES: usize = 16 << 10;

pub struct Kernel {
    description: TargetKernel,
    function: Shared,
    console: Option<Arc<Console>>,
    /// The most threads of a team.
    max_threads: u64,
}

impl Kernel {
    /// Needs a current context.
    pub fn new(
        device: &Device,
        module: Handle,
        description: &TargetKernel,
        console: Option<Arc<Console>>,
    ) -> Result<Kernel> {
        let (driver, function) = (&device.driver, device.function(module, &description.name)?);
        // SAFETY: the function is loaded, and `value` is a place for the result.
        let block =
            output(|value| unsafe { driver.func_get_attribute(value, driver::FUNCTION_MAX_THREADS, function.0) })?;
        if description.is_recursive {
            driver.raise_stack_bytes(RECURSIVE_STACK_BYTES)?;
        }
        let fitting = (block as u32).saturating_sub(description.extra_threads).max(1);
        let max_threads = given(description.max_threads.into()).unwrap_or(u64::MAX).min(fitting.into());
        Ok(Kernel { description: description.clone(), function, console, max_threads })
    }

    fn threads(&self, launch: &Launch) -> u64 {
        let clauses = [launch.thread_limit, launch.threads].into_iter().filter_map(given).min();
        clauses.unwrap_or(DEFAULT_THREADS.max(self.description.wanted_threads.into())).min(self.max_threads)
    }

    fn teams(&self, device: &Device, launch: &Launch, threads: u64) -> Result<u64> {
        let block = threads + u64::from(self.description.extra_threads);
        if let Some(teams) = given(launch.teams) {
            // Kernels number all their threads with an `int`.
            return Ok(teams.min(i32::MAX as u64 / block).min(device.max_grid[0].into()));
        }
        let (wave, are_shared) = (device.wave(self.function, block as u32)?, launch.threads_share_iterations != 0);
        let teams = match given(launch.iterations) {
            Some(iterations) => {
                // Two light iterations share the cost of starting a thread.
                let least = if self.description.is_light { 2 } else { 1 };
                let useful = iterations.div_ceil(if are_shared { threads * least } else { 1 });
                useful.min(wave * (useful / wave / ITERATIONS_PER_THREAD).clamp(1, MAX_WAVES))
            }
            None if are_shared => wave,
            None => device.multiprocessors.into(),
        };
        Ok(teams.min(MAX_SCRATCH_BYTES / self.description.scratch_bytes(threads).max(1)).max(1))
    }

    /// Launches it and waits for it. Gives its grid too.
    ///
    /// # Safety
    ///
    /// There must be as many arguments as the kernel takes.
    pub unsafe fn run(
        &self,
        lane: &mut Lane,
        launch: &Launch,
        arguments: &[u64],
    ) -> Result<(KernelInfo, [u32; 3], Counters)> {
        let (device, description, threads) = (lane.device, &self.description, self.threads(launch));
        let teams = self.teams(device, launch, threads)?;
        let info = KernelInfo {
            name: description.name.clone(),
            line: description.line,
            block: [threads as u32 + description.extra_threads, 1, 1],
            shared_bytes: description.shared_bytes,
            arguments: arguments.len() as u32,
            sets_status: false,
        };
        let bytes = teams.saturating_mul(description.scratch_bytes(threads)) as usize;
        let scratch = (bytes > 0).then(|| device.pool.take(&device.driver, bytes)).transpose()?;
        let address = scratch.map_or(0, |buffer| buffer.address);
        let parameters: SmallVec<[u64; 32]> = iter::once(address).chain(arguments.iter().copied()).collect();
        let queue = |lane: &Lane| {
            let entry = Entry { function: self.function, dynamic_shared_bytes: 0 };
            lane.mark(Mark::Uploaded)?;
            // SAFETY: the caller's promise.
            let counters = unsafe { lane.launch(entry, [teams as u32, 1, 1], &info, &parameters) }?;
            lane.mark(Mark::Computed).map(|()| counters)
        };
        let counters = match &self.console {
            Some(console) => console.attend(lane, queue)?,
            None => queue(lane).and_then(|counters| lane.wait().map(|()| counters))?,
        };
        scratch.into_iter().for_each(|buffer| device.pool.give_back(&device.driver, buffer));
        Ok((info, [teams as u32, 1, 1], counters))
    }
}

fn given(count: i64) -> Option<u64> {
    (count > 0).then_some(count as u64)
}
