//! The counts of each region. At exit they go to `POLYGPU_STATS` as JSON, and into the summary.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
use std::{fs, process};

use polygpu_abi::KernelInfo;
use polygpu_sim::Counters;
use serde_json::{Map, Value, json};

use crate::caller;
use crate::device::{self, lock};
use crate::failure::{Failure, Reason};
use crate::region::{self, Region};
use crate::settings::{self, Settings};

/// How many runs have their kernel time listed.
const LISTED_RUNS: usize = 16;

static WILL_WRITE: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct RegionStats {
    declined: AtomicU64,
    dry_runs: AtomicU64,
    last_reason: AtomicU8,
    /// For an OpenMP construct, the kind of its first call, or 0.
    first_call: AtomicU8,
    /// Locked only by the process that writes the file.
    totals: Mutex<Totals>,
}

#[derive(Default)]
struct Totals {
    offloaded: u64,
    traffic: [u64; 2],
    kernels: Vec<Counters>,
    /// Those of an OpenMP construct, which has no image that lists them.
    launched: Vec<(KernelInfo, Counters)>,
    times: Times,
    kernel_seconds_by_run: Vec<f64>,
    last_error: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Times {
    pub kernels: f64,
    pub copies: f64,
    pub total: f64,
}

/// What one session did on the device, whether it succeeded or not.
pub struct Run<'a> {
    pub succeeded: bool,
    /// To the device, and to the host.
    pub traffic: [u64; 2],
    pub kernels: &'a [Counters],
    pub times: Option<Times>,
}

/// Whether this process writes the file. If so, it will at exit.
fn is_wanted(settings: &Settings) -> bool {
    let is_wanted = settings.counts_every_run() && settings.process == process::id();
    if is_wanted && !WILL_WRITE.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler is a plain function of this library, which runs it before it is unloaded.
        unsafe { libc::atexit(write) };
    }
    is_wanted
}

impl RegionStats {
    pub fn count_decline(&self, settings: &Settings, failure: &Failure) {
        // The shortcut spares a hot loop the system call in `is_wanted`.
        if !WILL_WRITE.load(Ordering::Relaxed) && !is_wanted(settings) {
            return;
        }
        self.declined.fetch_add(1, Ordering::Relaxed);
        self.last_reason.store(failure.reason() as u8, Ordering::Relaxed);
        match failure.reason() {
            Reason::DryRun => _ = self.dry_runs.fetch_add(1, Ordering::Relaxed),
            Reason::DeviceError if is_wanted(settings) => lock(&self.totals).last_error = Some(failure.to_string()),
            _ => {}
        }
    }

    /// Counts the runs on the host of another plan of the region.
    pub fn take_over(&self, other: &RegionStats) {
        if self.declined.fetch_add(other.declined.load(Ordering::Relaxed), Ordering::Relaxed) == 0 {
            self.last_reason.store(other.last_reason.load(Ordering::Relaxed), Ordering::Relaxed);
        }
    }

    /// Whether a call of this kind, which is not 0, is one more run. The end of a `target data` is not.
    pub fn starts_run(&self, call: u8) -> bool {
        let first = self.first_call.compare_exchange(0, call, Ordering::Relaxed, Ordering::Relaxed);
        first.is_ok() || first == Err(call)
    }

    pub fn count_kernel(&self, settings: &Settings, info: &KernelInfo, counters: &Counters) {
        if !is_wanted(settings) {
            return;
        }
        let launched = &mut lock(&self.totals).launched;
        match launched.iter_mut().find(|(known, _)| known == info) {
            Some((_, total)) => total.merge(counters),
            None => launched.push((info.clone(), *counters)),
        }
    }

    pub fn count_run(&self, settings: &Settings, run: Run) {
        if !is_wanted(settings) {
            return;
        }
        let totals = &mut *lock(&self.totals);
        totals.offloaded += u64::from(run.succeeded);
        totals.traffic.iter_mut().zip(run.traffic).for_each(|(total, bytes)| *total += bytes);
        totals.kernels.resize(run.kernels.len(), Counters::default());
        totals.kernels.iter_mut().zip(run.kernels).for_each(|(total, counters)| total.merge(counters));
        if let Some(times) = run.times {
            totals.times.kernels += times.kernels;
            totals.times.copies += times.copies;
            totals.times.total += times.total;
            if totals.kernel_seconds_by_run.len() < LISTED_RUNS {
                totals.kernel_seconds_by_run.push(times.kernels);
            }
        }
    }
}

extern "C" fn write() {
    let settings = settings::get();
    if settings.process != process::id() {
        return;
    }
    // A later exit handler that reaches a region registers this one again.
    WILL_WRITE.store(false, Ordering::Relaxed);
    let mut regions: Vec<_> = region::all().collect();
    regions.sort_by_key(|&region| (&region.image.file, region.image.line));
    let regions: Vec<_> = regions.into_iter().map(|region| (region, describe(region, settings))).collect();
    settings.observers.iter().for_each(|observers| observers.summarize(&regions));
    let (Some(path), device) = (&settings.stats, device::opened()) else { return };
    let document = json!({
        "device": device.map(|device| &device.name),
        "device_index": device.map(|device| device.index),
        "rank": settings.rank.map(|rank| rank.global),
        "startup_seconds": device.filter(|_| !settings.simulates()).map(|device| device.startup_seconds),
        "regions": regions.into_iter().map(|(_, described)| described).collect::<Value>(),
    });
    if let Err(error) = fs::write(path, format!("{document:#}\n")) {
        caller::report("warning", &format!("cannot write POLYGPU_STATS to {}: {error}", path.display()));
    }
}

fn describe(region: &Region, settings: &Settings) -> Value {
    let (image, stats, totals) = (&region.image, &region.stats, lock(&region.stats.totals));
    let counted = |index| totals.kernels.get(index).copied().unwrap_or_default();
    let own = image.kernels.iter().enumerate().map(|(index, kernel)| (kernel, counted(index)));
    let kernels = own.chain(totals.launched.iter().map(|(kernel, counters)| (kernel, *counters)));
    let mut sum = Counters::default();
    kernels.clone().for_each(|(_, counters)| sum.merge(&counters));
    let kernels = kernels.map(|(kernel, counters)| {
        let fields = [("name", json!(kernel.name)), ("line", json!(kernel.line)), ("block", json!(kernel.block))];
        with_counts(fields.into(), &counters, settings)
    });
    let declined = stats.declined.load(Ordering::Relaxed);
    let last_decline = (declined > 0).then(|| Reason::TEXTS[usize::from(stats.last_reason.load(Ordering::Relaxed))]);
    let mut fields = vec![
        ("file", json!(image.file)),
        ("line", json!(image.line)),
        ("function", json!(image.function)),
        ("offloaded", json!(totals.offloaded)),
        ("declined", json!(declined)),
        ("dry_runs", json!(stats.dry_runs.load(Ordering::Relaxed))),
        ("last_decline", json!(last_decline)),
        ("last_error", json!(totals.last_error)),
        ("bytes_to_device", json!(totals.traffic[0])),
        ("bytes_to_host", json!(totals.traffic[1])),
        ("kernels", kernels.collect()),
    ];
    if !settings.simulates() && (region.compiled().is_some() || !totals.launched.is_empty()) {
        fields.extend([
            ("compile_seconds", json!(region.compiled().map(|compiled| compiled.seconds))),
            ("kernel_seconds", json!(totals.times.kernels)),
            ("copy_seconds", json!(totals.times.copies)),
            ("total_seconds", json!(totals.times.total)),
            ("kernel_seconds_by_run", json!(totals.kernel_seconds_by_run)),
        ]);
    }
    with_counts(fields, &sum, settings)
}

fn with_counts(fields: Vec<(&str, Value)>, counters: &Counters, settings: &Settings) -> Value {
    let mut counts = vec![
        ("launches", counters.launches),
        ("max_threads", counters.max_threads),
        ("shared_bytes", counters.shared_bytes),
    ];
    if settings.simulates() {
        counts.extend([
            ("thread_instructions", counters.thread_instructions),
            ("warp_instructions", counters.warp_instructions),
            ("global_load_bytes", counters.global_load_bytes),
            ("global_store_bytes", counters.global_store_bytes),
            ("shared_bank_conflicts", counters.shared_bank_conflicts),
            ("barriers", counters.barriers),
            ("mma_instructions", counters.mma_instructions),
        ]);
    }
    let all = fields.into_iter().chain(counts.into_iter().map(|(name, count)| (name, count.into())));
    let mut object = Map::new();
    all.for_each(|(name, value)| _ = object.insert(name.into(), value));
    object.into()
}
