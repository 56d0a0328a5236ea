//! One run of a region on the device.

mod pauses;
mod results;
mod search;

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::time::Instant;

use polygpu_abi::{Array, ArrayInfo, ArrayKind, EncodedImage, KernelInfo, Progression, Span};
use polygpu_sim::Counters;
use smallvec::SmallVec;

use crate::block::Block;
use crate::device::{Device, Entered, lock};
use crate::failure::{Failure, Reason, Result};
use crate::footprint::{self, ACCESSED, LIVE_IN, WRITTEN};
use crate::lane::{Direction, Lane, Mark};
use crate::launches::{Launch, Launches};
use crate::layout::Layout;
use crate::observe::{Observers, Step, Stopwatch};
use crate::pool::Buffer;
use crate::region::Region;
use crate::rows::Rows;
use crate::settings::Settings;
use crate::stats::{Run, Times};
use crate::transfer::{self, Unreadable};
use crate::{crew, shutdown};

pub use search::Search;

pub struct Session {
    settings: &'static Settings,
    pub region: &'static Region,

    /// Goes back to the device when the session is dropped.
    lane: ManuallyDrop<Lane>,
    /// Each with the array that it belongs to.
    buffers: Vec<(usize, Buffer)>,
    /// The caller's arrays, with their places on the device.
    arrays: Vec<Array>,
    /// For each array whose addresses are not the host's.
    rows: Vec<Option<Rows>>,
    search: Option<Search>,
    /// The arrays that are not copied, since they are on the device already, each with the address of its base there.
    in_place: Vec<(usize, u64)>,
    /// For each array, what is certain to be copied back.
    written: Vec<Vec<Block>>,
    /// Large copies that wait until a kernel needs them, so that they overlap with the kernels before it.
    late_uploads: Vec<LateUpload>,
    launches: Launches,
    pauses: pauses::Pauses,
    must_read_status: bool,
    succeeded: bool,
    start: Instant,
    /// Since the arrays were in their places.
    pub computing: Stopwatch,
    _entered: Entered,
}

type Download = unsafe fn(&mut Lane, &[Block], Option<&Rows>) -> Result<()>;

struct LateUpload {
    array: usize,
    origin: u64,
    block: Block,
    unreadable: Unreadable,
    /// The array's device memory.
    buffer: Range<u64>,
}

impl Session {
    pub fn open(
        settings: &'static Settings,
        device: &'static Device,
        region: &'static Region,
        encoded: EncodedImage,
    ) -> Result<Session> {
        let entered = device.enter()?;
        let compiled = region.compile(device, encoded)?;
        let lane = device.lane(settings)?;
        Ok(Session {
            settings,
            region,
            lane: ManuallyDrop::new(lane),
            buffers: Vec::new(),
            arrays: Vec::new(),
            rows: Vec::new(),
            search: None,
            in_place: Vec::new(),
            written: vec![Vec::new(); region.image.arrays.len()],
            late_uploads: Vec::new(),
            launches: Launches::new(&region.image.kernels, &compiled.functions),
            pauses: Default::default(),
            must_read_status: false,
            succeeded: false,
            start: Instant::now(),
            computing: Stopwatch::default(),
            _entered: entered,
        })
    }

    /// Before `copy_in`: has the kernels work on an array where it is, with its base at this device address.
    pub fn use_in_place(&mut self, array: usize, address: u64) {
        self.in_place.push((array, address));
    }

    fn address_in_place(&self, array: usize) -> Option<u64> {
        self.in_place.iter().find(|&&(own, _)| own == array).map(|&(_, address)| address)
    }

    /// Gives each array its place on the device, and copies in. In a later round, it keeps what has not changed.
    ///
    /// # Safety
    ///
    /// The arrays must have passed [`footprint::check`], and their exact live-in boxes must be readable.
    pub unsafe fn copy_in(&mut self, arrays: &mut [Array]) -> Result<()> {
        let infos = &self.region.image.arrays;
        let (rows, mut masks, mut placed) = (self.find_elements(arrays)?, Vec::new(), Vec::new());
        for (index, (array, info)) in arrays.iter_mut().zip(infos).enumerate() {
            if self.keep_or_free(index, array, &rows[index]) {
                continue;
            }
            masks.extend(match self.address_in_place(index) {
                Some(address) => self.adopt(index, array, info, address)?,
                None => self.place(index, array, info)?,
            });
            self.prepare_window(index, array, rows[index].as_ref())?;
            placed.push(index);
        }
        (self.arrays, self.rows) = (arrays.to_vec(), rows);
        self.start_pauses_over();
        self.lane.restart()?;
        masks.into_iter().try_for_each(|(address, bytes)| self.lane.zero(address, bytes))?;
        for index in placed {
            let (array, info) = (&arrays[index], &infos[index]);
            let Some(block) = self.is_copied(index).then(|| Block::of_box(array, info, LIVE_IN)).flatten() else {
                continue;
            };
            let unreadable = match info {
                ArrayInfo { conditional_reads: true, .. } => Unreadable::Decline,
                ArrayInfo { live_in_is_exact: true, .. } => Unreadable::Impossible,
                _ => Unreadable::Skip,
            };
            // A timed run keeps copies and kernels apart.
            if block.run * block.rows() >= crew::LEAST_BYTES
                && self.rows[index].is_none()
                && !self.lane.is_timed()
                && self.settings.observers.is_none()
            {
                let buffer = Block::of_box(array, info, ACCESSED).map_or(0..0, |accessed| accessed.device_hull());
                self.late_uploads.push(LateUpload { array: index, origin: array.origin, block, unreadable, buffer });
                continue;
            }
            // SAFETY: the caller's promise.
            self.copying(index, |session| unsafe {
                match &session.rows[index] {
                    Some(rows) => transfer::upload_rows(&mut session.lane, &block, rows, unreadable),
                    None => transfer::upload(&mut session.lane, &block, unreadable),
                }
            })?;
        }
        self.start_computing()
    }

    /// Runs the copies of one array, and tells the observers.
    fn copying(&mut self, array: usize, copy: impl FnOnce(&mut Session) -> Result<()>) -> Result<()> {
        let (stopwatch, before) = (Stopwatch::start(self.settings), self.lane.traffic);
        copy(self)?;
        if stopwatch.is_running() {
            self.lane.wait()?;
            let traffic = [0, 1].map(|direction| self.lane.traffic[direction] - before[direction]);
            let what = &format!("`{}`", self.region.image.arrays[array].name);
            stopwatch.stop(self.region, Step::Copy { what, traffic });
        }
        Ok(())
    }

    fn start_computing(&mut self) -> Result<()> {
        self.computing = Stopwatch::start(self.settings);
        self.lane.mark(Mark::Uploaded)
    }

    /// For arrays whose bases are device addresses, and which have no masks. Only scratch arrays get new places.
    pub fn leave_in_place(&mut self, arrays: &mut [Array]) -> Result<()> {
        for (index, (array, info)) in arrays.iter_mut().zip(&self.region.image.arrays).enumerate() {
            if info.kind == ArrayKind::Host {
                self.adopt(index, array, info, array.base.addr() as u64)?;
            } else {
                self.place(index, array, info)?;
            }
        }
        self.start_computing()
    }

    /// Waits for the kernels of a session whose arrays were left in place. No other code can run instead of them, so
    /// their status is not read.
    pub fn finish_in_place(&mut self) -> Result<()> {
        self.launches.flush(&self.lane)?;
        self.lane.mark(Mark::Computed)?;
        self.lane.wait()
    }

    /// What each kernel has counted so far.
    pub fn kernels(&self) -> impl Iterator<Item = (&KernelInfo, &Counters)> {
        self.region.image.kernels.iter().zip(&self.launches.counters)
    }

    /// Once the kernels have been waited for, if they are timed.
    pub fn kernel_seconds(&self) -> Option<f64> {
        self.lane.seconds(Mark::Uploaded, Mark::Computed)
    }

    /// The bytes that have crossed the bus so far.
    pub fn traffic(&self, direction: Direction) -> u64 {
        self.lane.traffic[direction as usize]
    }

    fn is_copied(&self, array: usize) -> bool {
        self.region.image.arrays[array].kind == ArrayKind::Host && self.address_in_place(array).is_none()
    }

    /// As `place`, for an array that has the host's layout at `address`. Its mask is written, but never read.
    fn adopt(
        &mut self,
        index: usize,
        array: &mut Array,
        info: &ArrayInfo,
        address: u64,
    ) -> Result<Option<(u64, usize)>> {
        array.origin = address;
        array.dimensions.iter_mut().for_each(|dimension| dimension.pitch = dimension.stride);
        let Some(hull) = footprint::accessed_hull(array, info)?.filter(|_| info.masked) else { return Ok(None) };
        let (unit, first) = (info.unit as usize, hull.start.wrapping_sub(array.base.addr()) as i64);
        let mask = self.allocate(index, hull.len() / unit)?;
        array.mask = mask.wrapping_add_signed(-first / unit as i64);
        Ok(Some((mask, hull.len() / unit)))
    }

    /// Gives the address and size of its mask, if it has one.
    fn place(&mut self, index: usize, array: &mut Array, info: &ArrayInfo) -> Result<Option<(u64, usize)>> {
        if info.kind == ArrayKind::Preloaded || footprint::is_empty(footprint::dimensions(array, info), ACCESSED) {
            array.dimensions[info.rank as usize - 1].pitch = info.unit.into();
            return Ok(None);
        }
        let layout = Layout::choose(array, info).ok_or(Reason::OutOfMemory)?;
        array.origin = layout.origin(self.allocate(index, layout.bytes)?);
        if !info.masked {
            return Ok(None);
        }
        let bytes = layout.bytes / info.unit as usize;
        let mask = self.allocate(index, bytes)?;
        array.mask = layout.mask_origin(mask, info.unit);
        Ok(Some((mask, bytes)))
    }

    fn allocate(&mut self, array: usize, bytes: usize) -> Result<u64> {
        let device = self.lane.device;
        let buffer = device.pool.take(&device.driver, bytes)?;
        self.buffers.push((array, buffer));
        Ok(buffer.address)
    }

    /// # Safety
    ///
    /// `arguments` must point to as many as the kernel takes.
    pub unsafe fn launch(&mut self, kernel: usize, blocks: [i64; 3], arguments: *const u64) -> Result<()> {
        if blocks.iter().any(|&count| count < 1) {
            return Ok(());
        }
        shutdown::check()?;
        let info = &self.region.image.kernels[kernel];
        let grid = blocks.map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        let mut parameters = SmallVec::from_slice(&[self.lane.status]);
        // SAFETY: the caller's promise.
        parameters.extend((0..info.arguments as usize).map(|index| unsafe { arguments.add(index).read() }));
        let Some(status) = self.next_status(&parameters)? else { return Ok(()) };
        parameters[0] = status;
        let is_needed = |late: &mut LateUpload| {
            parameters.iter().any(|&address| address == late.origin || late.buffer.contains(&address))
        };
        for late in self.late_uploads.extract_if(.., is_needed) {
            // SAFETY: `copy_in` was promised that the box is readable.
            unsafe { transfer::upload(&mut self.lane, &late.block, late.unreadable) }?;
        }
        self.must_read_status |= info.sets_status;
        let launch = Launch { kernel, grid, parameters };
        if !self.settings.observers.as_ref().is_some_and(Observers::follow_each_launch) {
            return self.launches.push(&self.lane, launch);
        }
        let stopwatch = Stopwatch::start(self.settings);
        let outcome = self.launches.launch(&self.lane, &launch).and_then(|()| self.lane.wait());
        stopwatch.stop(self.region, Step::Launch { kernel: info, grid });
        outcome
    }

    pub fn note_written(&mut self, index: usize, subscripts: &[Progression]) -> Result<()> {
        let (array, info) = (&self.arrays[index], &self.region.image.arrays[index]);
        if !self.is_copied(index) || subscripts.iter().any(|each| each.last < each.first) {
            return Ok(());
        }
        let is_inside = |(dimension, &Progression { first, last, step }): (&polygpu_abi::Dimension, _)| {
            // The progression may stop short of `last`.
            let short = || (last.abs_diff(first) % step as u64) as i64;
            step > 0 && footprint::contains(dimension.written, Span { first, last: last - short() })
        };
        if !array.dimensions.iter().zip(subscripts).all(is_inside) {
            return Err(Failure::Unfit(format!("{subscripts:?} is outside the written box of `{}`", info.name)));
        }
        if self.pauses.is_news(index, subscripts) {
            self.written[index].push(Block::new(array, info, subscripts));
        }
        Ok(())
    }

    /// Waits for the kernels, and changes host memory only if all have succeeded.
    ///
    /// # Safety
    ///
    /// The elements that were noted or flagged as written must be writable.
    pub unsafe fn finish(&mut self) -> Result<()> {
        self.wait_for_kernels()?;
        // SAFETY: the caller's promise.
        if let Err(failure) = unsafe { self.deliver() } {
            self.region.stop(&format!("its results could not be copied back: {failure}"));
        }
        if self.succeeded { Ok(()) } else { Err(Reason::DryRun.into()) }
    }

    /// The first half of `finish`, which leaves host memory as it is.
    pub fn wait_for_kernels(&mut self) -> Result<()> {
        self.launches.flush(&self.lane)?;
        self.lane.mark(Mark::Computed)?;
        let is_void =
            if self.must_read_status { self.lane.status_is_set()? } else { self.lane.wait().map(|()| false)? };
        self.computing.stop(self.region, Step::Kernels);
        if is_void { Err(Reason::Status.into()) } else { Ok(()) }
    }

    /// The second half, which copies back.
    ///
    /// # Safety
    ///
    /// As for `finish`.
    pub unsafe fn deliver(&mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        match unsafe { self.deliver_with(transfer::download) } {
            // There is no way back to the original code, but the results are still on the device. The driver may just
            // be unable to use the program's memory, as when the program has pinned a part of it.
            Err(_) if !self.lane.device.driver.simulated => {
                self.lane.wait()?;
                // SAFETY: the caller's promise.
                unsafe { self.deliver_with(transfer::download_staged) }
            }
            outcome => outcome,
        }
    }

    /// # Safety
    ///
    /// As for `finish`.
    unsafe fn deliver_with(&mut self, download: Download) -> Result<()> {
        for index in 0..self.written.len() {
            // SAFETY: the caller's promise.
            self.copying(index, |session| unsafe { session.deliver_array(index, download) })?;
        }
        self.lane.mark(Mark::Downloaded)?;
        self.lane.wait()?;
        self.succeeded = !self.lane.device.dry;
        Ok(())
    }

    /// # Safety
    ///
    /// As for `finish`.
    unsafe fn deliver_array(&mut self, index: usize, download: Download) -> Result<()> {
        let (array, info) = (&self.arrays[index], &self.region.image.arrays[index]);
        let rows = self.rows[index].as_ref();
        // SAFETY: the caller's promise.
        unsafe { download(&mut self.lane, &self.written[index], rows) }?;
        if info.masked
            && self.is_copied(index)
            && let Some(block) = Block::of_box(array, info, WRITTEN)
        {
            let flags = block.first_flag(array, info);
            // SAFETY: the caller's promise.
            unsafe { transfer::download_flagged(&mut self.lane, &block, rows, flags, info.unit as usize) }?;
        }
        Ok(())
    }

    fn times(&self) -> Option<Times> {
        let seconds = |from, to| self.lane.seconds(from, to);
        Some(Times {
            kernels: self.kernel_seconds()?,
            copies: seconds(Mark::Start, Mark::Uploaded)? + seconds(Mark::Computed, Mark::Downloaded)?,
            total: self.start.elapsed().as_secs_f64(),
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let device = self.lane.device;
        if !self.succeeded {
            // Queued work may still use the buffers, or read memory that the original code is about to write.
            let _ = self.lane.wait();
        }
        let times = self.succeeded.then(|| self.times()).flatten();
        let traffic = std::mem::take(&mut self.lane.traffic);
        self.region.stats.count_run(
            self.settings,
            Run { succeeded: self.succeeded, traffic, kernels: &self.launches.counters, times },
        );
        self.launches.release();
        self.buffers.drain(..).for_each(|(_, buffer)| device.pool.give_back(&device.driver, buffer));
        // SAFETY: the field is not used again.
        lock(&device.idle_lanes).push(unsafe { ManuallyDrop::take(&mut self.lane) });
    }
}
