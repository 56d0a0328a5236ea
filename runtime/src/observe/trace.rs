//! Events in the Trace Event Format, which Chrome's `about:tracing` and Perfetto show as a time line.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use std::{io, process};

use serde_json::{Value, json};

use crate::device::lock;
use crate::region::Region;

/// Each event is written over this and followed by it, so the file is whole however the program ends.
const ENDING: &str = "\n]}\n";

pub struct Trace {
    path: PathBuf,
    /// Where the ending is. Only the process that made the file takes the lock.
    end: Mutex<u64>,
    process: u32,
    /// Goes before each name.
    label: &'static str,
}

impl Trace {
    pub fn create(path: &Path, simulates: bool) -> io::Result<Trace> {
        let (process, label) = (process::id(), if simulates { "simulated " } else { "" });
        let name = if simulates { "polygpu: simulator time, not a GPU's" } else { "polygpu" };
        let first = json!({ "ph": "M", "name": "process_name", "pid": process, "args": { "name": name } });
        let beginning = format!("{{\"traceEvents\": [\n{first}");
        fs::write(path, [&beginning, ENDING].concat())?;
        Ok(Trace { path: path.into(), end: Mutex::new(beginning.len() as u64), process, label })
    }

    pub fn decision(&self, region: &Region, outcome: &str, grounds: &str, time: Duration) {
        let args = json!({ "region": region.place(), "grounds": grounds });
        self.add(json!({ "ph": "i", "s": "t", "cat": "decision", "name": outcome, "args": args }), time);
    }

    pub fn step(&self, region: &Region, category: &str, name: &str, start: Duration, length: Duration) {
        let (label, place) = (self.label, region.place());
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
        let (text, mut end) = (format!(",\n{event}{ENDING}"), lock(&self.end));
        if File::options().write(true).open(&self.path).and_then(|it| it.write_all_at(text.as_bytes(), *end)).is_ok() {
            *end += (text.len() - ENDING.len()) as u64;
        }
    }
}

fn microseconds(length: Duration) -> f64 {
    length.as_nanos() as f64 / 1e3
}
