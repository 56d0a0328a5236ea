//! Builds each program in `tests/programs` with polygpu and with gcc, and compares what they print.
//! `tests/README.md` lists the `// key: value` lines in which a program says what else must hold.

#[path = "programs/amd.rs"]
mod amd;
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use polygpu::PASS_NAMES;
use support::{Finish, Finished, Folder, Stats, device, repository};

const KEYS: &str = "flags reference tolerance offloads stays-on-host min-threads min-offloaded max-launches max-bytes-to-device \
    max-bytes-to-host max-global-load-bytes max-shared-bytes remark missed";

/// Between them, these give every pass something to do.
const FOR_DISABLED_PASSES: &[&str] = &[
    "loops/helpers",
    "loops/loop_forms",
    "loops/invariant_under_guard",
    "loops/aggregates",
    "tuned/ragged_products",
    "openmp/team_variables",
    "openmp/data_sharing",
];

/// These have other code for older architectures, and for problems larger than a test can run.
const FOR_OTHER_CODE: &[&str] = &["tuned/tiled_products", "tuned/fused_products", "tuned/solvers", "tuned/sweeps"];
const OTHER_CODE: &[&str] = &[
    "--offload-arch=sm_70",
    "--offload-arch=sm_80",
    "--offload-arch=sm_70 --tile=128x128x8/8x8",
    "--offload-arch=sm_80 --tile=128x128x8/8x8",
    "--tile=128x128x8/8x8",
];

fn main() {
    amd::check_that_the_programs_exist();
    let mut trials = Vec::new();
    for path in entries(&repository("tests/programs")).iter().filter(|path| path.is_dir()).flat_map(|it| entries(it)) {
        let name = path.with_extension("").strip_prefix(repository("tests/programs")).unwrap().display().to_string();
        let mut add = |what: &str, check: Box<dyn FnOnce(&mut Program) + Send>| {
            let path = path.clone();
            trials.push(Trial::test(format!("{name}::{what}"), move || {
                check(&mut Program::read(path));
                Ok(())
            }));
        };
        add("runs", Box::new(|program| program.check_default_build()));
        add("assembles", Box::new(|program| program.check_with_ptxas()));
        if let Some(gpus) = amd::gpus_for(&name) {
            add("on_amd", Box::new(move |program| program.check_on_stand_in(gpus)));
        }
        let (program, is_openmp) = (Program::read(path.clone()), name.starts_with("openmp/"));
        if is_openmp {
            add("without_any_pass", Box::new(|program| program.check_without(&PASS_NAMES.join(","))));
        }
        for options in OTHER_CODE.iter().filter(|_| FOR_OTHER_CODE.contains(&&*name) && device() != "hip") {
            add(&options.replace(' ', "_"), Box::new(move |program| program.check_with(options)));
        }
        for pass in PASS_NAMES {
            if FOR_DISABLED_PASSES.contains(&&*name) || is_openmp && program.words("remark").contains(pass) {
                add(&format!("without_{pass}"), Box::new(move |program| program.check_without(pass)));
            }
        }
    }
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit();
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

struct Program {
    path: PathBuf,
    header: Vec<(String, String)>,
    folder: Folder,
}

impl Program {
    fn read(path: PathBuf) -> Program {
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.lines().filter_map(|line| line.strip_prefix("// ")?.split_once(": "));
        let lines = lines.filter(|(key, _)| key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'));
        let header: Vec<_> = lines.map(|(key, value)| (key.to_owned(), value.to_owned())).collect();
        header.iter().for_each(|(key, _)| assert!(KEYS.split(' ').any(|known| known == key), "unknown key {key}"));
        Program { path, header, folder: Folder::new() }
    }

    /// The words of all lines with this key.
    fn words(&self, key: &str) -> Vec<&str> {
        let lines = self.header.iter().filter(|(other, _)| other == key);
        lines.flat_map(|(_, value)| value.split_whitespace()).map(|word| word.trim_end_matches(',')).collect()
    }

    fn number<T: std::str::FromStr<Err: std::fmt::Debug>>(&self, key: &str) -> Option<T> {
        self.words(key).first().map(|word| word.parse().unwrap())
    }

    fn flags(&self) -> String {
        format!("-O2 -ffp-contract=off {}", self.words("flags").join(" "))
    }

    /// Builds with these options and runs, then again in each of these orders of the simulator. Gives the remarks.
    fn build_and_compare(&self, options: &str, seeds: &[u32]) -> String {
        let (remarks, theirs) = (self.build(options), self.reference());
        self.compare(&self.folder.program("ours").succeed(), &theirs);
        // A missing barrier may show only when a later warp runs first.
        for seed in seeds {
            self.compare(&self.folder.program("ours").env("POLYGPU_SIM_SEED", seed.to_string()).succeed(), &theirs);
        }
        remarks
    }

    /// Makes `ours`, and gives the remarks.
    fn build(&self, options: &str) -> String {
        let line = format!("cc {options} {} -o ours", self.flags());
        let built = self.folder.polygpu(&line).arg(&self.path).arg("-lm").succeed();
        assert!(built.stderr.lines().all(|line| line.contains(": remark: ")), "{}", built.stderr);
        built.stderr
    }

    /// What it must print.
    fn reference(&self) -> Finished {
        if self.words("reference") == ["none"] {
            return Finished { code: 0, stdout: "ok\n".into(), stderr: String::new() };
        }
        self.folder.gcc(&format!("{} -foffload=disable -o theirs", self.flags())).arg(&self.path).arg("-lm").succeed();
        self.folder.program("theirs").succeed()
    }

    fn compare(&self, ours: &Finished, theirs: &Finished) {
        assert_eq!(ours.stderr, theirs.stderr);
        assert_same_output(&ours.stdout, &theirs.stdout, self.number("tolerance"));
    }

    fn check_default_build(&self) {
        let seeds: &[u32] = if self.words("flags").contains(&"-fopenmp") { &[1, 2, 3] } else { &[] };
        let remarks = self.build_and_compare("-Rpass=.* -Rpass-missed=.*", seeds);
        for (key, flag) in [("remark", "-Rpass"), ("missed", "-Rpass-missed")] {
            for passes in self.words(key) {
                let pattern = regex_lite::Regex::new(&format!(r":\d+:\d+: remark: .*\[{flag}=({passes})\]")).unwrap();
                assert!(pattern.is_match(&remarks), "no {flag} remark from {passes} in:\n{remarks}");
            }
        }
        self.check_stats(&self.folder.take_stats(), &remarks);
    }

    fn check_stats(&self, stats: &Stats, remarks: &str) {
        let (functions, on_host) = (self.words("offloads"), self.words("stays-on-host"));
        assert!(functions.len() + on_host.len() > 0, "the program expects nothing of the device");
        for function in &functions {
            let threads = stats.counts(function, "max_threads").max().unwrap_or(0);
            let ran = stats.offloaded(function) > 0 && threads >= self.number("min-threads").unwrap_or(64);
            assert!(ran, "{function} did not run on enough device threads\n{remarks}{stats:?}");
        }
        for function in on_host {
            assert_eq!(stats.offloaded(function), 0, "{function} was offloaded\n{remarks}");
        }
        for (key, limit) in &self.header {
            let Some((bound @ ("min" | "max"), field)) = key.split_once('-') else { continue };
            if field == "threads" || field == "global-load-bytes" && !stats.are_simulated() {
                continue;
            }
            let (field, limit) = (field.replace('-', "_"), limit.parse::<u64>().unwrap());
            let total: u64 = functions.iter().flat_map(|function| stats.counts(function, &field)).sum();
            let holds = if bound == "min" { total >= limit } else { total <= limit };
            assert!(holds, "{field} is {total}, and {key} is {limit}\n{remarks}{stats:?}");
        }
    }

    fn check_with(&self, options: &str) {
        self.build_and_compare(options, &[]);
        let stats = self.folder.take_stats();
        assert!(self.words("offloads").iter().all(|function| stats.offloaded(function) > 0), "{stats:?}");
    }

    fn check_without(&self, pass: &str) {
        self.build_and_compare(&format!("--disable-pass={pass}"), &[]);
    }

    fn check_with_ptxas(&self) {
        for arch in ["sm_70", "sm_90"] {
            let line = format!("compile --emit=cubin --offload-arch={arch} -o kernels.cubin {}", self.flags());
            assert_eq!(self.folder.polygpu(&line).arg(&self.path).succeed().stderr, "");
            assert!(fs::read(self.folder.path("kernels.cubin")).unwrap().starts_with(b"\x7fELF"));
        }
    }
}

fn assert_same_output(ours: &str, theirs: &str, tolerance: Option<f64>) {
    let Some(tolerance) = tolerance else { return assert_eq!(ours, theirs) };
    assert_eq!(ours.split_whitespace().count(), theirs.split_whitespace().count());
    for (ours, theirs) in ours.split_whitespace().zip(theirs.split_whitespace()).filter(|(a, b)| a != b) {
        let [ours, theirs] = [ours, theirs].map(|word| word.parse::<f64>().expect(word));
        approx::assert_relative_eq!(ours, theirs, epsilon = 0.0, max_relative = tolerance);
    }
}
