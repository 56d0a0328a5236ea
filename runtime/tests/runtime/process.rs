//! Runs a test's body in processes of its own, since settings and the device belong to a whole process.

use std::os::unix::fs::symlink;
use std::process::{self, Command};
use std::{env, fs, thread};

use serde_json::Value;

const CHILD: &str = "POLYGPU_TEST_CHILD";

/// Settings as a shell would take them. `POLYGPU_STATS` is set unless they say otherwise.
pub const FORCED: &str = "POLYGPU_DEVICE=sim POLYGPU_OFFLOAD=always";

/// Has `libcuda.so.1` and `libamdhip64.so` be the stand-ins.
pub const STAND_IN: &str = "LD_LIBRARY_PATH=.";

pub struct Outcome {
    pub code: Option<i32>,
    pub stderr: String,
    document: Value,
}

impl Outcome {
    /// The stats of a process that succeeded.
    #[track_caller]
    pub fn stats(&self) -> &Value {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        &self.document
    }

    /// Checks fields of the first region.
    #[track_caller]
    pub fn expect(&self, fields: Value) {
        let region = &self.stats()["regions"][0];
        for (name, value) in fields.as_object().unwrap() {
            assert_eq!(&region[name], value, "{name} in {region:#}");
        }
    }

    #[track_caller]
    pub fn expect_stop(&self, parts: &[&str]) {
        assert_eq!(self.code, Some(1), "{}", self.stderr);
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "{}", self.stderr);
    }
}

/// Runs `body(index)` under each of the settings. A test may call this once.
pub fn in_processes<const N: usize>(settings: [&str; N], body: impl FnOnce(usize)) -> [Outcome; N] {
    if let Ok(index) = env::var(CHILD) {
        body(index.parse().unwrap());
        process::exit(0);
    }
    std::array::from_fn(|index| {
        let folder = tempfile::tempdir().unwrap();
        let this_test = env::current_exe().unwrap();
        for (library, name) in [("libcuda.so", "libcuda.so.1"), ("libhip_stand_in.so", "libamdhip64.so")] {
            symlink(this_test.with_file_name(library), folder.path().join(name)).unwrap();
        }
        let mut command = Command::new(this_test);
        command.args([thread::current().name().unwrap(), "--exact", "--nocapture"]).current_dir(&folder);
        command.env_remove("OMP_TARGET_OFFLOAD");
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("POLYGPU_")) {
            command.env_remove(name);
        }
        command.env(CHILD, index.to_string()).env("POLYGPU_STATS", "stats.json");
        command.envs(settings[index].split_whitespace().map(|setting| setting.split_once('=').unwrap()));
        if settings[index].contains("POLYGPU_DEVICE=hip") {
            command.envs(crate::amd_code::environment());
        }
        let output = command.output().unwrap();
        let stats = fs::read(folder.path().join("stats.json"));
        Outcome {
            code: output.status.code(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            document: stats.map_or(Value::Null, |text| serde_json::from_slice(&text).unwrap()),
        }
    })
}

pub fn in_process(settings: &str, body: impl FnOnce()) -> Outcome {
    let [outcome] = in_processes([settings], |_| body());
    outcome
}

/// Runs `body` on the built-in simulator and through each vendor's library, and expects the same fields of all.
/// A library is the real one when the tests themselves run with its name in `POLYGPU_DEVICE`.
#[track_caller]
pub fn on_both_drivers(fields: Value, body: impl FnOnce()) {
    let [cuda, hip] = ["cuda", "hip"].map(|name| {
        let library = if env::var_os("POLYGPU_DEVICE").is_some_and(|device| device == name) { "" } else { STAND_IN };
        format!("POLYGPU_DEVICE={name} POLYGPU_OFFLOAD=always {library}")
    });
    for outcome in in_processes([FORCED, &cuda, &hip], |_| body()) {
        outcome.expect(fields.clone());
    }
}
