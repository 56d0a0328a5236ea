//! Runs polygpu, gcc and what they build, in a folder of the test's own.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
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
    std::env::var("POLYGPU_DEVICE").ok().filter(|name| name == "cuda" || name == "hip").unwrap_or("sim".to_owned())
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
pub struct Folder {
    root: TempDir,
    device: String,
    /// The GPUs that the stand-in for HIP shows, if programs run on that.
    stand_in: Option<String>,
}

impl Folder {
    pub fn new() -> Folder {
        let root = tempfile::tempdir().unwrap();
        ["work", "tmp"].iter().for_each(|name| fs::create_dir(root.path().join(name)).unwrap());
        Folder { root, device: device(), stand_in: None }
    }

    /// For programs that no GPU can run, such as static ones.
    #[allow(dead_code, reason = "not every user of this module has such programs")]
    pub fn on_simulator(mut self) -> Folder {
        self.device = "sim".into();
        self
    }

    /// For tests of PTX, which take the simulator in place of an AMD GPU.
    #[allow(dead_code, reason = "not every user of this module has such tests")]
    pub fn for_nvidia(self) -> Folder {
        if self.device == "hip" { self.on_simulator() } else { self }
    }

    /// From now on programs run on the stand-in for HIP, which shows these GPUs.
    #[allow(dead_code, reason = "not every test of this module's users runs on it")]
    pub fn use_stand_in(&mut self, gpus: &str) {
        if self.stand_in.replace(gpus.to_owned()).is_none() {
            let library = std::env::current_exe().unwrap().with_file_name("libhip_stand_in.so");
            symlink(library, self.root.path().join("libamdhip64.so")).unwrap();
        }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    /// `line` holds arguments that have no spaces.
    pub fn command(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(self.path("")).env("TMPDIR", self.root.path().join("tmp"));
        command.env("POLYGPU_CC", "gcc").env("POLYGPU_DEVICE", &self.device).env("POLYGPU_OFFLOAD", "always");
        command.env("POLYGPU_STATS", self.root.path().join("stats.json")).env("LC_ALL", "C");
        if let Some(gpus) = &self.stand_in {
            command.env("POLYGPU_DEVICE", "hip").env("POLYGPU_HIP_GPUS", gpus).env("POLYGPU_AMDGCN_KEEP_IR", "1");
            command.env("LD_LIBRARY_PATH", self.root.path()).env("POLYGPU_HIP_CACHE", self.root.path().join("cache"));
        } else if self.device == "hip"
            && !line.starts_with("explain")
            && !line.replace("--emit=obj", "").contains("--emit")
        {
            // The default code is not for AMD's GPUs. The second is for tests that choose the simulator.
            command.env("POLYGPU_OFFLOAD_ARCH", "native,sm_90");
        }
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
        let path = self.root.path().join("stats.json");
        let Ok(text) = fs::read(&path) else { return Stats(Vec::new()) };
        fs::remove_file(path).unwrap();
        Stats(serde_json::from_slice::<Value>(&text).unwrap()["regions"].as_array().unwrap().clone())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let left: Vec<_> = fs::read_dir(self.root.path().join("tmp")).unwrap().collect();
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

    /// Whether they have what only the simulator counts.
    #[allow(dead_code, reason = "only the tests of programs ask")]
    pub fn are_simulated(&self) -> bool {
        self.0.iter().any(|region| region["global_load_bytes"].is_u64())
    }

    /// The name, block and shared bytes of each kernel that was launched.
    #[allow(dead_code, reason = "only the tests of programs ask")]
    pub fn launched_kernels(&self) -> Vec<(&str, Vec<u64>, u64)> {
        let kernels = self.0.iter().flat_map(|region| region["kernels"].as_array().unwrap());
        let launched = kernels.filter(|kernel| kernel["launches"] != 0);
        let block = |kernel: &Value| kernel["block"].as_array().unwrap().iter().flat_map(Value::as_u64).collect();
        launched.map(|it| (it["name"].as_str().unwrap(), block(it), it["shared_bytes"].as_u64().unwrap())).collect()
    }

    /// How many times the regions of `function` ran on the device.
    pub fn offloaded(&self, function: &str) -> u64 {
        self.counts(function, "offloaded").sum()
    }
}
