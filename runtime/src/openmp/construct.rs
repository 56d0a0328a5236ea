//! One execution of a construct on the device.

use std::ffi::CStr;
use std::time::Instant;

use polygpu_abi::EncodedImage;
use polygpu_abi::openmp::{Launch, map};

use super::item::{Item, Maps};
use super::table::Table;
use super::transfers::{Batch, Ticket, Transfers};
use super::{Environment, Target, scheduled};
use crate::device::lock;
use crate::failure::{Reason, Result};
use crate::lane::{Direction, Mark};
use crate::observe::{Step, Stopwatch};
use crate::pool::Buffer;
use crate::region::Region;
use crate::settings;
use crate::stats::{Run, Times};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Enter = 1,
    Exit,
    Update,
}

pub struct Construct {
    pub target: Target,
    /// For its statistics.
    pub region: &'static Region,
    /// Since it was reached.
    pub stopwatch: Stopwatch,
}

impl Construct {
    /// # Safety
    ///
    /// The maps must be as the interface requires.
    pub unsafe fn move_data(&self, maps: Maps, motion: Motion) -> Result<Ticket> {
        // SAFETY: the caller's promise.
        let items = unsafe { maps.items() }?;
        let Environment { table, transfers, .. } = &mut *self.target.environment()?;
        let batch = match motion {
            Motion::Enter => table.enter(self.target.device, &items)?,
            Motion::Exit => table.exit(&items)?,
            Motion::Update => table.update(&items)?,
        };
        // In a dry run, the host goes on to use these addresses.
        let returns_addresses = motion == Motion::Enter && !self.target.device.dry;
        for (index, item) in items.iter().enumerate().filter(|(_, item)| item.is(map::RETURN_ADDRESS)) {
            if returns_addresses && let Some(address) = table.translate(item)? {
                // SAFETY: the caller's promise.
                unsafe { *maps.bases.add(index) = address as usize };
            }
        }
        self.count(self.region.stats.starts_run(motion as u8), batch.traffic(), None);
        transfers.last_issuer = Some(self.region);
        if !self.stopwatch.is_running() {
            // SAFETY: the caller's promise.
            return unsafe { transfers.issue(self.target.device, batch, true) };
        }
        self.announce(match motion {
            Motion::Enter => "it maps its data",
            Motion::Exit => "it unmaps its data",
            Motion::Update => "it updates its data",
        });
        // SAFETY: the caller's promise.
        unsafe { self.copy(transfers, batch, &items) }?;
        self.stopwatch.stop(self.region, Step::Run(true));
        Ok(transfers.ticket())
    }

    fn announce(&self, grounds: &str) {
        if let Some(observers) = &settings::get().observers {
            observers.offloaded(self.region, self.target.device, || grounds.to_owned());
        }
    }

    /// Runs a batch to its end, and tells the observers.
    ///
    /// # Safety
    ///
    /// The batch's host bytes must be valid for their copies.
    unsafe fn copy(&self, transfers: &mut Transfers, batch: Batch, items: &[Item]) -> Result<()> {
        let (stopwatch, traffic) = (Stopwatch::start(settings::get()), batch.traffic());
        let copied = items.iter().filter(|item| stopwatch.is_running() && batch.touches(&item.host));
        let names: Vec<String> = copied.map(|item| format!("`{}`", item.name())).collect();
        // SAFETY: the caller's promise.
        unsafe { transfers.run(self.target.device, batch) }?;
        let what = if names.is_empty() { "pointers" } else { &names.join(", ") };
        stopwatch.stop(self.region, Step::Copy { what, traffic });
        Ok(())
    }

    /// Gives 1.
    ///
    /// # Safety
    ///
    /// The maps and the launch must be as the interface requires.
    pub unsafe fn run_region(&self, maps: Maps, launch: &Launch) -> Result<i64> {
        let (device, start) = (self.target.device, Instant::now());
        self.announce("it is a target region");
        // SAFETY: the caller's promise.
        let items = unsafe { maps.items() }?;
        let mut environment = self.target.environment()?;
        let items = environment.table.needed(items);
        let (mut upload, mut private) = (environment.table.enter(device, &items)?, Vec::new());
        let arguments = items.iter().filter(|item| item.is(map::ARGUMENT));
        let arguments = arguments.map(|item| self.argument(&environment.table, item, &mut upload, &mut private));
        let (arguments, uploaded) = (arguments.collect::<Result<Vec<_>>>()?, upload.traffic());
        // SAFETY: the caller's promise.
        unsafe { self.copy(&mut environment.transfers, upload, &items) }?;
        drop(environment);

        let computing = Instant::now();
        // SAFETY: the caller's promise.
        let kernel_seconds = unsafe { self.compute(launch, &arguments) }?;
        let computing = computing.elapsed();

        let mut environment = self.target.environment()?;
        let mut download = environment.table.exit(&items)?;
        download.freed.extend(private);
        let traffic = [uploaded[0], download.traffic()[1]];
        // SAFETY: the caller's promise.
        unsafe { self.copy(&mut environment.transfers, download, &items) }?;
        let copies = (start.elapsed() - computing).as_secs_f64();
        let times = kernel_seconds.map(|kernels| Times { kernels, copies, total: kernels + copies });
        self.count(!device.dry, traffic, times);
        self.stopwatch.stop(self.region, Step::Run(!device.dry));
        if device.dry { Err(Reason::DryRun.into()) } else { Ok(1) }
    }

    fn argument(&self, table: &Table, item: &Item, upload: &mut Batch, private: &mut Vec<Buffer>) -> Result<u64> {
        let device = self.target.device;
        if item.is(map::LITERAL) || item.is(map::PRIVATE) && item.host.is_empty() {
            return Ok(item.base as u64);
        }
        if !item.is(map::PRIVATE) {
            return Ok(table.translate(item)?.unwrap_or(item.base as u64));
        }
        let buffer = item.allocate(device, item.host.len())?;
        upload.copy(Direction::ToDevice, item.host.clone(), buffer.address);
        private.push(buffer);
        Ok(buffer.address)
    }

    /// Runs the kernels to their end, and gives their time if it is measured.
    ///
    /// # Safety
    ///
    /// The launch must be as the interface requires, and these its arguments.
    unsafe fn compute(&self, launch: &Launch, arguments: &[u64]) -> Result<Option<f64>> {
        let (device, settings, stats) = (self.target.device, settings::get(), &self.region.stats);
        let set_up = Stopwatch::start(settings);
        if let Some(code) = launch.scheduled_code
            // SAFETY: the caller's promise.
            && let Some(session) = unsafe { scheduled::run(device, code, launch.scheduled_image, arguments) }?
        {
            session.kernels().for_each(|(info, counters)| stats.count_kernel(settings, info, counters));
            set_up.stop_at(session.computing, self.region, Step::SetUp("set-up of the kernels"));
            session.computing.stop(self.region, Step::Kernels);
            return Ok(session.kernel_seconds());
        }
        // SAFETY: the caller's promise.
        let (encoded, name) = unsafe { (EncodedImage::at(launch.image), CStr::from_ptr(launch.kernel)) };
        let kernel = self.target.environment()?.modules.kernel(device, encoded, &name.to_string_lossy())?;
        let mut lane = device.lane(settings)?;
        set_up.stop(self.region, Step::SetUp("set-up of the kernel"));
        let computing = Stopwatch::start(settings);
        // SAFETY: the caller's promise.
        let (info, grid, counters) = unsafe { kernel.run(&mut lane, launch, arguments) }?;
        computing.stop(self.region, Step::Launch { kernel: &info, grid });
        computing.stop(self.region, Step::Kernels);
        stats.count_kernel(settings, &info, &counters);
        let seconds = lane.seconds(Mark::Uploaded, Mark::Computed);
        lock(&device.idle_lanes).push(lane);
        Ok(seconds)
    }

    fn count(&self, succeeded: bool, traffic: [u64; 2], times: Option<Times>) {
        self.region.stats.count_run(settings::get(), Run { succeeded, traffic, kernels: &[], times });
    }
}
