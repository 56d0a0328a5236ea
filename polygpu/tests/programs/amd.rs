//! Runs some of the programs on the stand-in for HIP. `scripts/with-hip-stand-in` runs them all there, for one GPU.

use std::fs;

use crate::Program;
use crate::support::{Finish, Stats, repository};

/// Wavefronts of 64 lanes, and of 32.
const BOTH_WIDTHS: &[&str] = &["gfx942", "gfx1100"];
const EVERY_TARGET: &[&str] = &["gfx942", "gfx1100", "gfx90a", "gfx1201"];

/// Between them, these have every tuned path, and every construct of OpenMP that is device code.
const PROGRAMS: &[(&str, &[&str], &str)] = &[
    ("loops", &["gfx942"], "aggregates conditions_on_data conversions grids integer_arithmetic math_float time_loop"),
    ("irregular", &["gfx942"], "row_pointers sparse_products time_loops"),
    ("irregular", &["gfx1100"], "gathers"),
    ("loops", &["gfx1100"], "convergence swapped_pointers"),
    ("loops", EVERY_TARGET, "math_double"),
    ("openmp", EVERY_TARGET, "atomic_forms printing_and_pointers team_synchronization"),
    (
        "openmp",
        BOTH_WIDTHS,
        "atomic_accumulation data_sharing declared_reductions device_c folded_queries guarded_side_effects \
         lock_patterns loop_schedules needed_barriers printed_formats published_locals reduction_kinds \
         scheduled_stencil team_variables waiting_workers",
    ),
    ("reductions", BOTH_WIDTHS, "histograms integers"),
    ("safety", &["gfx942"], "errno footprint fork threads"),
    ("tuned", EVERY_TARGET, "matrix_product"),
    (
        "tuned",
        BOTH_WIDTHS,
        "few_launches fused_time_tiles ragged_products scratch_arrays solvers sweeps time_tiles updates_in_place \
         wavefronts",
    ),
];

/// The LDS holds the vote of a barrier too, and LLVM may pad between variables.
const UNCOUNTED_LDS_BYTES: u64 = 64;

/// One that has been renamed would silently not run.
pub fn check_that_the_programs_exist() {
    for (folder, file) in PROGRAMS.iter().flat_map(|&(folder, _, files)| files.split(' ').map(move |it| (folder, it))) {
        assert!(repository(&format!("tests/programs/{folder}/{file}.c")).exists(), "there is no {folder}/{file}.c");
    }
}

pub fn gpus_for(name: &str) -> Option<&'static [&'static str]> {
    let (folder, file) = name.split_once('/')?;
    let entry = PROGRAMS.iter().find(|(own, _, files)| *own == folder && files.split(' ').any(|own| own == file));
    entry.map(|&(_, gpus, _)| gpus)
}

impl Program {
    /// One build has the code for all of these GPUs.
    pub fn check_on_stand_in(&mut self, gpus: &[&str]) {
        self.folder.use_stand_in("none");
        let (remarks, theirs) = (self.build(&format!("--offload-arch={}", gpus.join(","))), self.reference());
        for (seed, gpu) in gpus.iter().enumerate() {
            self.folder.use_stand_in(gpu);
            let (mut ours, log) = (self.folder.program("ours"), self.folder.path(format!("{gpu}.log")));
            self.compare(
                &ours.env("POLYGPU_SIM_SEED", (seed + 1).to_string()).env("POLYGPU_HIP_LOG", &log).succeed(),
                &theirs,
            );
            let stats = self.folder.take_stats();
            self.check_stats(&stats, &remarks);
            compare_launches(&stats, &fs::read_to_string(log).unwrap());
        }
    }
}

/// What the runtime takes each kernel's block and shared memory to be must be what the code object's metadata says.
fn compare_launches(stats: &Stats, log: &str) {
    let mut lines: Vec<&str> = log.lines().collect();
    lines.sort_unstable();
    lines.dedup();
    for (name, block, shared_bytes) in stats.launched_kernels() {
        let of_kernel = lines.iter().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        let mut numbers = of_kernel.map(|rest| rest.split(' ').map(|it| it.parse().unwrap()).collect::<Vec<u64>>());
        let agrees = numbers.any(|it| it[..3] == block && it[3].abs_diff(shared_bytes) <= UNCOUNTED_LDS_BYTES);
        assert!(agrees, "`{name}`, with a block of {block:?} and {shared_bytes} shared bytes, is not among {lines:#?}");
    }
}
