//! Runs polygpu, gcc and what they build, in a folder of the test's own.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const POLYGPU: &str = env!("CARGO_BIN_EXE_polygpu");

/// A path from the top of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// The device that kernels run on: the GPU that `POLYGPU_DEVICE` names, else the simulator.
pub fn device() -> String {
    std::env::var("POLYGPU_DEVICE").ok().filter(|name| name == "cuda").unwrap_or("sim".to_owned())
}

#[derive(Debug, PartialEq, Eq)]
pub struct Finished {
    /// As a shell reports it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub trait Finish {
    fn finish(&mut self) -> Finished;
    fn succeed(&mut self) -> Finished;
}

impl Finish for Command {
    #[track_caller]
    fn finish(&mut self) -> Finished {
        let output = self.output().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let code = output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap());
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Finished { code, stdout, stderr }
    }

    #[track_caller]
    fn succeed(&mut self) -> Finished {
        let finished = self.finish();
        assert_eq!(finished.code, 0, "{self:?}\n{}{}", finished.stdout, finished.stderr);
        finished
    }
}

/// A working folder, and beside it one for temporary files, which must be empty in the end.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        let root = tempfile::tempdir().unwrap();
        ["work", "tmp"].iter().for_each(|name| fs::create_dir(root.path().join(name)).unwrap());
        Folder(root)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    /// `line` holds arguments that have no spaces.
    pub fn command(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(self.path("")).env("TMPDIR", self.0.path().join("tmp"));
        command.env("POLYGPU_CC", "gcc").env("POLYGPU_DEVICE", device()).env("POLYGPU_OFFLOAD", "always");
        command.env("POLYGPU_STATS", self.0.path().join("stats.json")).env("LC_ALL", "C");
        command
    }

    pub fn polygpu(&self, line: &str) -> Command {
        self.command(POLYGPU, line)
    }

    pub fn gcc(&self, line: &str) -> Command {
        self.command("gcc", line)
    }

    /// A program that has been built here.
    pub fn program(&self, name: impl AsRef<Path>) -> Command {
        self.command(self.path(name), "")
    }

    /// What the last program wrote to `POLYGPU_STATS`. Reading it clears it.
    pub fn take_stats(&self) -> Stats {
        let path = self.0.path().join("stats.json");
        let Ok(text) = fs::read(&path) else { return Stats(Vec::new()) };
        fs::remove_file(path).unwrap();
        Stats(serde_json::from_slice::<Value>(&text).unwrap()["regions"].as_array().unwrap().clone())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let left: Vec<_> = fs::read_dir(self.0.path().join("tmp")).unwrap().collect();
        assert!(left.is_empty() || std::thread::panicking(), "temporary files are left: {left:?}");
    }
}

/// One entry for each region.
#[derive(Debug)]
pub struct Stats(Vec<Value>);

impl Stats {
    /// A count, for each region of `function`.
    pub fn counts(&self, function: &str, field: &str) -> impl Iterator<Item = u64> {
        let regions = self.0.iter().filter(move |region| region["function"] == function);
        regions.map(move |region| region[field].as_u64().unwrap_or_else(|| panic!("no {field} in {region}")))
    }

    /// How many times the regions of `function` ran on the device.
    pub fn offloaded(&self, function: &str) -> u64 {
        self.counts(function, "offloaded").sum()
    }
}
