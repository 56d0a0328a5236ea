//! Random C programs print the same when built with polygpu as with gcc. `tests/README.md` lists the variables.

mod arrays;
mod contractions;
mod loops;
mod nests;
mod program;
mod solvers;
mod stencils;
#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::{env, fs};

use program::Program;
use support::{Finish, Finished, Folder, POLYGPU, repository};

/// Writes the body of a program's `kernel`.
type Family = (&'static str, fn(&mut Program));

const FAMILIES: &[Family] = &[
    ("nest", nests::nests),
    ("contraction", contractions::contraction),
    ("nest", nests::nests),
    ("stencil", stencils::stencil),
    ("sweep", stencils::sweep),
    ("nest", nests::nests),
    ("solver", solvers::solver),
    ("scratch", solvers::scratch),
    ("transpose", contractions::transpose),
];

fn seeds() -> std::ops::Range<u64> {
    let Ok(text) = env::var("POLYGPU_FUZZ_SEEDS") else { return 0..45 };
    let (first, end) = text.split_once("..").expect("a range of seeds");
    first.parse().expect("a first seed")..end.parse().expect("an end of the seeds")
}

fn silent(what: &str, finished: Finished) -> Result<String, String> {
    match finished.code == 0 && finished.stderr.is_empty() {
        true => Ok(finished.stdout),
        false => Err(format!("{what} ended with status {}: {}", finished.code, finished.stderr.trim_end())),
    }
}

/// Whether the kernel ran on the device at least once.
fn check(folder: &Folder, seed: u64) -> Result<bool, String> {
    let compiler = env::var("POLYGPU_FUZZ_COMPILER").unwrap_or(POLYGPU.to_owned());
    let files = "-w -ffp-contract=off program.c harness.o -lm";
    let checked = "-fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";
    silent("gcc", folder.gcc(&format!("{checked} {files} -o theirs")).finish())?;
    let theirs = silent("the generator is at fault: gcc's build", folder.program("theirs").finish())?;
    let mut build = folder.command("prlimit", "--cpu=60");
    silent("polygpu", build.arg(compiler).args(format!("cc -O2 {files} -o ours").split(' ')).finish())?;
    let order = seed % 5;
    let ours = folder.command("prlimit", "--cpu=120 ./ours").env("POLYGPU_SIM_SEED", order.to_string()).finish();
    let stats = folder.take_stats();
    let ours = silent(&format!("with POLYGPU_SIM_SEED={order}, our build"), ours)?;
    match ours.lines().zip(theirs.lines()).enumerate().find(|(_, (ours, theirs))| ours != theirs) {
        Some((line, (ours, theirs))) => Err(format!("line {} of the output is `{ours}`, not `{theirs}`", line + 1)),
        None if ours != theirs => Err("the output has another length".to_owned()),
        None => Ok(stats.offloaded("kernel") > 0),
    }
}

#[test]
fn random_programs_print_what_they_print_with_gcc() {
    let only = env::var("POLYGPU_FUZZ_FAMILY").ok();
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated");
    fs::create_dir_all(&kept).unwrap();
    let folder = Folder::new();
    folder.gcc("-O2 -c").arg(repository("polygpu/tests/generated/harness.c")).succeed();
    let (mut offloaded, mut on_host, mut failed) = (0, Vec::new(), Vec::new());
    for seed in seeds() {
        let (family, write_body) = FAMILIES[seed as usize % FAMILIES.len()];
        if only.as_ref().is_some_and(|only| only != family) {
            continue;
        }
        let mut program = Program::new(seed);
        write_body(&mut program);
        let text = program.finish();
        fs::write(folder.path("program.c"), &text).unwrap();
        let (outcome, copy) = (check(&folder, seed), kept.join(format!("{family}_{seed}.c")));
        match &outcome {
            Ok(true) => offloaded += 1,
            Ok(false) => on_host.push(seed),
            Err(fault) => {
                println!("{}: {fault}", copy.display());
                failed.push(seed);
            }
        }
        if outcome != Ok(true) || seeds().count() == 1 {
            fs::write(copy, text).unwrap();
        }
    }
    let count = offloaded + on_host.len() + failed.len();
    println!("{offloaded} of {count} programs ran on the device. These stayed on the host: {on_host:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(count < 20 || 2 * offloaded > count, "too few programs ran on the device");
}
