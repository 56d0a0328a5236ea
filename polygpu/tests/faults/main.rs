//! Programs on drivers that fail, run out of memory, shut down, or serve the program too. They run on the stand-ins
//! for both vendors' libraries, and must print what they print with no device. `tests/faults` has their sources.

mod calls;
mod processes;
mod sizes;
#[allow(dead_code, reason = "other tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use support::{Finish, Finished, Folder, repository};

const REGIONS: [&str; 7] = ["plain", "window", "gather", "row_pointers", "reduction", "convergence", "steps"];
const TARGETS: [&str; 4] = ["target", "target_data", "target_routines", "target_output"];

static CASES: LazyLock<PathBuf> = LazyLock::new(build);

fn kept(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faults");
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// One program for both vendors. Only gcc sees `main`.
fn build() -> PathBuf {
    let (mut folder, source) = (Folder::new(), |name: &str| repository(&format!("tests/faults/{name}.c")));
    folder.use_stand_in("gfx942");
    folder.gcc("-O1 -std=gnu17 -c -o main.o").arg(source("main")).succeed();
    // Each step of a time loop is to be a launch.
    let options = "--offload-arch=sm_90,gfx942 --disable-pass=fold-launches";
    let mut compiler = folder.polygpu(&format!("cc -O1 -fopenmp -rdynamic {options} main.o"));
    compiler.args(["regions", "targets", "sizes"].map(source)).arg("-o").arg(kept("cases")).succeed();
    kept("cases")
}

/// A machine that has one vendor's stand-in.
struct Machine {
    folder: Folder,
    /// `CUDA` or `HIP`
    vendor: &'static str,
}

impl Machine {
    fn both() -> [Machine; 2] {
        ["CUDA", "HIP"].map(|vendor| {
            let mut folder = Folder::new();
            folder.use_stand_in(if vendor == "HIP" { "gfx942" } else { "none" });
            if vendor == "CUDA" {
                let library = env::current_exe().unwrap().with_file_name("libcuda.so");
                symlink(library, folder.path("../libcuda.so.1")).unwrap();
            }
            Machine { folder, vendor }
        })
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.folder.command(&*CASES, arguments);
        command.env("POLYGPU_DEVICE", "auto").env("CUDA_VISIBLE_DEVICES", "-1").env("POLYGPU_HIP_CACHE", kept("cache"));
        // Freed blocks would count as used in a thread's cache, and libgomp's threads spin on a busy machine.
        command.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0").env("OMP_NUM_THREADS", "1");
        command
    }

    fn on_host(&self, arguments: &str) -> String {
        self.command(arguments).env("POLYGPU_DEVICE", "host").env("POLYGPU_STATS", "").succeed().stdout
    }

    /// Runs the program, which must print what it does on the host, in any order of its threads.
    #[track_caller]
    fn agrees(&self, arguments: &str, variables: &[(&str, &str)]) -> Finished {
        let finished = self.command(arguments).envs(variables.iter().copied()).succeed();
        let expected = self.on_host(arguments);
        let [found, expected] = [&finished.stdout, &expected].map(|text| {
            let mut lines: Vec<_> = text.lines().collect();
            lines.sort_unstable();
            lines
        });
        assert!(found == expected, "{}: {arguments}: {finished:?}", self.vendor);
        finished
    }

    /// Checks the fewest runs on the device, and the most on the host, of the last program's regions in `function`.
    #[track_caller]
    fn expect_runs(&self, function: &str, offloaded: u64, declined: u64) {
        let stats = self.folder.take_stats();
        let found = (stats.counts(function, "offloaded").min(), stats.counts(function, "declined").max());
        assert_eq!(found, (Some(offloaded), Some(declined)), "{}: {function}: {stats:?}", self.vendor);
    }
}
