//! Tells what the runtime does, as `POLYGPU_LOG`, `POLYGPU_TRACE` and `POLYGPU_SUMMARY` ask.
//!
//! Without them there are no [`Observers`], and no clock is read. With them each step is waited for, so that the time
//! that it is charged with is its own.

pub mod grounds;
mod summary;
mod trace;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use polygpu_abi::KernelInfo;

use crate::caller;
use crate::device::{self, Device};
use crate::failure::Failure;
use crate::region::Region;
use crate::settings::{self, Settings};
use trace::Trace;

/// After so many runs on the host for one reason, only the 100th, the 1000th and so on are told.
const TOLD_IN_FULL: u64 = 10;

pub struct Observers {
    log: Option<Sink>,
    summary: Option<Sink>,
    trace: Option<Trace>,
    /// Times are then the simulator's.
    simulates: bool,
    start: Instant,
}

/// Where text goes. A file is opened for each write, since the program may close any descriptor or reuse it.
enum Sink {
    StandardError,
    File(PathBuf),
}

/// Something that takes time.
pub enum Step<'a> {
    /// A whole run, and whether the device's results were used.
    Run(bool),
    /// Starting the driver, or loading a region's code. Only a region's first run has any.
    SetUp(&'static str),
    /// With the bytes in each direction.
    Copy {
        what: &'a str,
        traffic: [u64; 2],
    },
    Launch {
        kernel: &'a KernelInfo,
        grid: [u32; 3],
    },
    /// From a run's first launch to the end of its last kernel.
    Kernels,
}

/// Times one step, if there are observers.
#[derive(Clone, Copy, Default)]
pub struct Stopwatch(Option<(&'static Observers, Instant)>);

impl Stopwatch {
    pub fn start(settings: &'static Settings) -> Stopwatch {
        Stopwatch(settings.observers.as_ref().map(|observers| (observers, Instant::now())))
    }

    pub fn is_running(self) -> bool {
        self.0.is_some()
    }

    pub fn stop(self, region: &Region, step: Step) {
        if let Some((observers, start)) = self.0 {
            observers.finished(region, start, start.elapsed(), step);
        }
    }

    /// For a step that ended when `next` was started.
    pub fn stop_at(self, next: Stopwatch, region: &Region, step: Step) {
        if let Some(((observers, start), (_, end))) = self.0.zip(next.0) {
            observers.finished(region, start, end - start, step);
        }
    }
}

/// What the observers remember about a region.
#[derive(Default)]
pub struct Observed {
    /// Nanoseconds in whole runs, in set-up, in copies and in kernels.
    nanoseconds: [AtomicU64; 4],
    /// The last reason for running on the host in the low byte, and above it how often it has applied in a row.
    streak: AtomicU64,
}

impl Observers {
    /// Those that the variables ask for. It writes nothing, since several threads may be here, and only one's are kept.
    pub fn read(simulates: bool) -> Result<Option<Observers>, String> {
        let cannot_write = |name: &str, file: &Path, error| format!("{name}: cannot write {}: {error}", file.display());
        let sink = |name: &str| match (settings::text(name).as_deref(), settings::file(name)) {
            (Some("0"), _) | (_, None) => Ok(None),
            (Some("1"), _) => Ok(Some(Sink::StandardError)),
            (_, Some(file)) => match append(&file, "") {
                Ok(()) => Ok(Some(Sink::File(file))),
                Err(error) => Err(cannot_write(name, &file, error)),
            },
        };
        let trace = |file: PathBuf| Trace::new(&file, simulates).map_err(|it| cannot_write("POLYGPU_TRACE", &file, it));
        let (log, summary) = (sink("POLYGPU_LOG")?, sink("POLYGPU_SUMMARY")?);
        let trace = settings::file("POLYGPU_TRACE").map(trace).transpose()?;
        let is_wanted = log.is_some() || summary.is_some() || trace.is_some();
        Ok(is_wanted.then(|| Observers { log, summary, trace, simulates, start: Instant::now() }))
    }

    pub fn start(&self) {
        self.trace.iter().for_each(|trace| drop(trace.started()));
    }

    /// A summary alone leaves the launches of a run to overlap and to be replayed from graphs.
    pub fn follow_each_launch(&self) -> bool {
        self.log.is_some() || self.trace.is_some()
    }

    /// A run goes to the device.
    pub fn offloaded(&self, region: &Region, device: &Device, grounds: impl FnOnce() -> String) {
        if self.follow_each_launch() {
            region.observed.streak.store(0, Ordering::Relaxed);
            self.decision(
                region,
                "runs on the device",
                &format!("{}, number {}{}", device.name, device.index, after_semicolon(grounds())),
            );
        }
    }

    /// A run goes to the host.
    pub fn declined(&self, region: &Region, failure: &Failure, grounds: impl FnOnce() -> String) {
        if !self.follow_each_launch() {
            return;
        }
        let (streak, reason) = (&region.observed.streak, failure.reason() as u64);
        let next = |old: u64| if old & 0xff == reason { old + 0x100 } else { 0x100 | reason };
        let count = next(streak.update(Ordering::Relaxed, Ordering::Relaxed, next)) >> 8;
        let repeats = match count {
            ..TOLD_IN_FULL => String::new(),
            _ if count == 10u64.pow(count.ilog10()) => format!(" ({count} times in a row; next told at {count}0)"),
            _ => return,
        };
        self.decision(region, "runs on the host", &format!("{failure}{}{repeats}", after_semicolon(grounds())));
    }

    fn decision(&self, region: &Region, outcome: &str, grounds: &str) {
        self.log(region, &format!("{outcome}: {grounds}"));
        self.trace.iter().for_each(|trace| trace.decision(region, outcome, grounds, self.start.elapsed()));
    }

    fn finished(&self, region: &Region, start: Instant, length: Duration, step: Step) {
        let (account, category, name) = match step {
            Step::Copy { traffic: [0, 0], .. } => return,
            Step::SetUp(_) if region.observed.nanoseconds[0].load(Ordering::Relaxed) > 0 => return,
            Step::Run(true) => (Some(0), "run", "run".to_owned()),
            Step::Run(false) => (Some(0), "run", "abandoned run".to_owned()),
            Step::SetUp(what) => (Some(1), "set-up", what.to_owned()),
            Step::Copy { what, traffic } => {
                let ways = traffic.into_iter().zip(["device", "host"]).filter(|&(bytes, _)| bytes > 0);
                let ways: Vec<String> = ways.map(|(bytes, side)| format!("{bytes} bytes to the {side}")).collect();
                (Some(2), "copy", format!("copy of {what}: {}", ways.join(" and ")))
            }
            Step::Launch { kernel, grid } => {
                let [grid, block] = [grid, kernel.block].map(|sizes| sizes.map(|size| size.to_string()).join("x"));
                let (name, line) = (&kernel.name, kernel.line);
                (None, "launch", format!("launch of {name} (line {line}): {grid} blocks of {block} threads"))
            }
            Step::Kernels => (Some(3), "kernels", "kernels".to_owned()),
        };
        if let Some(account) = account {
            region.observed.nanoseconds[account].fetch_add(length.as_nanos() as u64, Ordering::Relaxed);
        }
        if !matches!(step, Step::Kernels) {
            let clock = if self.simulates { " of simulator time" } else { "" };
            self.log(region, &format!("{name}, in {}{clock}", readable(length)));
        }
        self.trace.iter().for_each(|trace| trace.step(region, category, &name, start - self.start, length));
    }

    fn log(&self, region: &Region, message: &str) {
        if let Some(log) = &self.log {
            let line = format!("{:.6} {}: {message}", self.start.elapsed().as_secs_f64(), region.place());
            log.write(&format!("polygpu[{}] {}\n", process::id(), line.replace(char::is_control, "?")));
        }
    }

    /// At exit.
    pub fn summarize(&self, regions: &[(&Region, serde_json::Value)]) {
        let device = device::opened().map(|device| &*device.name);
        self.summary.iter().for_each(|sink| sink.write(&summary::table(regions, device, self.simulates)));
    }
}

impl Sink {
    /// One write, so that the lines of threads and processes do not mix. The program goes on if it fails.
    fn write(&self, text: &str) {
        match self {
            Sink::StandardError => caller::write_to_standard_error(text),
            Sink::File(path) => _ = append(path, text),
        }
    }
}

fn append(path: &Path, text: &str) -> std::io::Result<()> {
    File::options().create(true).append(true).open(path)?.write_all(text.as_bytes())
}

fn after_semicolon(text: String) -> String {
    if text.is_empty() { text } else { format!("; {text}") }
}

/// `12.3 ms`
fn readable(length: Duration) -> String {
    match length.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds @ 1e-3.. => format!("{:.1} ms", seconds * 1e3),
        seconds => format!("{:.1} us", seconds * 1e6),
    }
}
