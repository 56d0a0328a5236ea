//! Events in the Trace Event Format, which Chrome's `about:tracing` and Perfetto show as a time line.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{io, process};

use serde_json::{Value, json};

use crate::device::lock;
use crate::region::Region;

/// Each event is written over this and followed by it, so the file is whole however the program ends.
const ENDING: &str = "\n]}\n";

pub struct Trace {
    path: PathBuf,
    /// Where the ending is, or 0 before the start. Only the process that made the file takes the lock.
    end: Mutex<u64>,
    process: u32,
    simulates: bool,
}

impl Trace {
    /// Fails if the file cannot be written, and leaves its contents as they are.
    pub fn new(path: &Path, simulates: bool) -> io::Result<Trace> {
        super::append(path, "")?;
        Ok(Trace { path: path.into(), end: Mutex::new(0), process: process::id(), simulates })
    }

    /// Locks the end. The first call replaces what the file holds with an empty trace.
    pub fn started(&self) -> MutexGuard<'_, u64> {
        let mut end = lock(&self.end);
        if *end == 0 {
            let name = if self.simulates { "polygpu: simulator time, not a GPU's" } else { "polygpu" };
            let first = json!({ "ph": "M", "name": "process_name", "pid": self.process, "args": { "name": name } });
            let beginning = format!("{{\"traceEvents\": [\n{first}");
            let _ = fs::write(&self.path, [&beginning, ENDING].concat());
            *end = beginning.len() as u64;
        }
        end
    }

    pub fn decision(&self, region: &Region, outcome: &str, grounds: &str, time: Duration) {
        let args = json!({ "region": region.place(), "grounds": grounds });
        self.add(json!({ "ph": "i", "s": "t", "cat": "decision", "name": outcome, "args": args }), time);
    }

    pub fn step(&self, region: &Region, category: &str, name: &str, start: Duration, length: Duration) {
        let (label, place) = (if self.simulates { "simulated " } else { "" }, region.place());
        let name = if category == "run" { format!("{place}: {label}{name}") } else { format!("{label}{name}") };
        let (length, args) = (microseconds(length), json!({ "region": place }));
        self.add(json!({ "ph": "X", "cat": category, "name": name, "dur": length, "args": args }), start);
    }

    fn add(&self, mut event: Value, time: Duration) {
        if self.process != process::id() {
            return;
        }
        // SAFETY: it has no preconditions.
        let thread = unsafe { libc::gettid() };
        (event["ts"], event["pid"], event["tid"]) = (microseconds(time).into(), self.process.into(), thread.into());
        let (text, mut end) = (format!(",\n{event}{ENDING}"), self.started());
        if File::options().write(true).open(&self.path).and_then(|it| it.write_all_at(text.as_bytes(), *end)).is_ok() {
            *end += (text.len() - ENDING.len()) as u64;
        }
    }
}

fn microseconds(length: Duration) -> f64 {
    length.as_nanos() as f64 / 1e3
}
