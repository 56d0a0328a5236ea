//! Builds one program with gcc and with polygpu, and compares what they print.

use std::collections::BTreeSet;
use std::{env, fs};

use crate::program::FLAGS_LINE;
use crate::support::{Finish, Finished, Folder, POLYGPU, device, repository};

#[derive(Debug)]
pub struct Fault {
    /// The same for a smaller program with the same fault.
    pub kind: String,
    pub detail: String,
}

/// The passes that made remarks, if the kernel ran on the device at least once.
pub type Offloaded = Option<BTreeSet<String>>;

pub struct Bench(Folder);

const INVALID: &str = "the generator is at fault: gcc's build";

impl Bench {
    pub fn new() -> Bench {
        let folder = Folder::new();
        folder.gcc("-O2 -c").arg(repository("polygpu/tests/generated/harness.c")).succeed();
        Bench(folder)
    }

    /// The seed picks the architecture, the host compiler's level and the order of the simulator's warps.
    pub fn compare(&self, text: &str, seed: u64) -> Result<Offloaded, Fault> {
        let Bench(folder) = self;
        let theirs = self.reference(text, "pattern")?;
        let compiler = env::var("POLYGPU_FUZZ_COMPILER").unwrap_or(POLYGPU.to_owned());
        let archs: &[&str] = if device() == "sim" { &["", "sm_70", "sm_80", "sm_90"] } else { &["native"] };
        let arch = archs[(seed / 7) as usize % archs.len()];
        let arch = if arch.is_empty() { String::new() } else { format!("--offload-arch={arch}") };
        let options = format!("-O{} {arch}", if seed.is_multiple_of(7) { 2 } else { 0 });
        let mut build = folder.command("prlimit", "--cpu=20");
        build.arg(compiler).args(format!("cc {options} -Rpass=.* {} -o ours", arguments(text)).split_whitespace());
        let mut built = build.finish();
        let (remarks, others): (Vec<&str>, Vec<&str>) = built.stderr.lines().partition(|it| it.contains(": remark: "));
        let passes = remarks.iter().filter_map(|it| Some(it.rsplit_once("[-Rpass=")?.1.strip_suffix(']')?.to_owned()));
        let passes = passes.collect();
        built.stderr = others.join("\n");
        silent(&format!("polygpu cc {options}"), built)?;

        let order = seed % 5;
        let ours = folder.command("prlimit", "--cpu=120 ./ours").env("POLYGPU_SIM_SEED", order.to_string()).finish();
        let stats = folder.take_stats();
        let what = format!("built with {options}, under POLYGPU_SIM_SEED={order}, the program");
        let ours = silent(&what, ours)?;
        let detail = match ours.lines().zip(theirs.lines()).enumerate().find(|(_, (ours, theirs))| ours != theirs) {
            Some((line, (ours, theirs))) => format!("line {} is `{ours}`, not `{theirs}`", line + 1),
            None if ours != theirs => "it has another length".to_owned(),
            None => return Ok((stats.offloaded("kernel") > 0).then_some(passes)),
        };
        Err(Fault { kind: format!("{what} has the wrong output"), detail })
    }

    /// Shrinking can take out what made a program valid. gcc's checks find all of that but reads of unset variables.
    pub fn fails_alike(&self, text: &str, seed: u64, fault: &Fault) -> bool {
        self.compare(text, seed).is_err_and(|other| other.kind == fault.kind)
            && self.reference(text, "zero").ok() == self.reference(text, "pattern").ok()
    }

    fn reference(&self, text: &str, unset_variables: &str) -> Result<String, Fault> {
        let Bench(folder) = self;
        fs::write(folder.path("program.c"), text).unwrap();
        let checked = "-fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";
        let flags = format!("{checked} -ftrivial-auto-var-init={unset_variables} -foffload=disable");
        silent(INVALID, folder.gcc(&format!("{flags} {} -o theirs", arguments(text))).finish())?;
        let mut run = folder.command("prlimit", "--cpu=10 ./theirs");
        silent(INVALID, run.env("OMP_THREAD_LIMIT", "2").env("OMP_WAIT_POLICY", "passive").finish())
    }
}

fn arguments(text: &str) -> String {
    let flags = text.lines().find_map(|line| line.strip_prefix(FLAGS_LINE)).unwrap_or_default();
    format!("-w -ffp-contract=off {flags} program.c harness.o -lm")
}

fn silent(what: &str, finished: Finished) -> Result<String, Fault> {
    match finished.code == 0 && finished.stderr.is_empty() {
        true => Ok(finished.stdout),
        false => Err(Fault { kind: format!("{what} ended with status {}", finished.code), detail: finished.stderr }),
    }
}
