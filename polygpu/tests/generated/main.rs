//! Random C programs print the same when built with polygpu as with gcc. `tests/README.md` lists the variables.

mod arrays;
mod compare;
mod contractions;
mod irregular;
mod loops;
mod nests;
mod openmp;
mod program;
mod shrink;
mod solvers;
mod stencils;
#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use compare::Bench;
use program::Program;

/// Writes the body of a program's `kernel`.
type Family = (&'static str, fn(&mut Program));

/// Their number has no factor in common with those of the other things that a seed picks.
const FAMILIES: [Family; 17] = [
    ("nest", nests::nests),
    ("contraction", contractions::contraction),
    ("openmp", openmp::openmp),
    ("stencil", stencils::stencil),
    ("nest", nests::nests),
    ("sweep", stencils::sweep),
    ("reduction", irregular::reduction),
    ("solver", solvers::solver),
    ("nest", nests::nests),
    ("gather", irregular::gather),
    ("scratch", solvers::scratch),
    ("openmp", openmp::openmp),
    ("contraction", contractions::fused_contraction),
    ("iteration", irregular::iteration),
    ("nest", nests::nests),
    ("transpose", contractions::transpose),
    ("histogram", irregular::histogram),
];

/// The passes of the tuned paths, each of which the seeds must reach.
const TUNED_PATHS: [&str; 4] = ["contraction", "tensor-cores", "block-solver", "time-tile"];

fn seeds() -> std::ops::Range<u64> {
    let Ok(text) = env::var("POLYGPU_FUZZ_SEEDS") else { return 0..68 };
    let (first, end) = text.split_once("..").expect("a range of seeds");
    first.parse().expect("a first seed")..end.parse().expect("an end of the seeds")
}

#[test]
fn random_programs_print_what_they_print_with_gcc() {
    let (only, is_single) = (env::var("POLYGPU_FUZZ_FAMILY").ok(), seeds().count() == 1);
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("generated");
    fs::create_dir_all(&kept).unwrap();
    let bench = Bench::new();
    let (mut offloaded, mut on_host, mut failed) = (0, Vec::new(), Vec::new());
    let mut reached = BTreeMap::<String, u32>::new();
    for seed in seeds() {
        let (family, write_body) = FAMILIES[seed as usize % FAMILIES.len()];
        if only.as_ref().is_some_and(|only| only != family) {
            continue;
        }
        let mut program = Program::new(seed);
        write_body(&mut program);
        let text = program.finish();
        let (outcome, copy) = (bench.compare(&text, seed), kept.join(format!("{family}_{seed}.c")));
        if is_single || !matches!(outcome, Ok(Some(_))) {
            fs::write(&copy, &text).unwrap();
        }
        match outcome {
            Ok(Some(passes)) => {
                offloaded += 1;
                passes.into_iter().for_each(|pass| *reached.entry(pass).or_default() += 1);
            }
            Ok(None) => on_host.push(seed),
            Err(fault) => {
                println!("{}: {}: {}", copy.display(), fault.kind, fault.detail.trim_end());
                failed.push(seed);
                if is_single {
                    let small = shrink::shrink(&text, |smaller| bench.fails_alike(smaller, seed, &fault));
                    fs::write(copy.with_extension("small.c"), small).unwrap();
                }
            }
        }
    }
    let count = offloaded + on_host.len() + failed.len();
    println!("{offloaded} of {count} programs ran on the device. These stayed on the host: {on_host:?}");
    println!("Of those that ran on the device, so many have a remark from each pass: {reached:?}");
    assert!(failed.is_empty(), "these seeds failed, and each is shrunk when it runs alone: {failed:?}");
    if count >= 68 && only.is_none() {
        assert!(10 * offloaded >= 7 * count, "too few programs ran on the device");
        let missed = Vec::from_iter(TUNED_PATHS.iter().filter(|&&pass| !reached.contains_key(pass)));
        assert!(missed.is_empty(), "no program reached {missed:?}");
    }
}
