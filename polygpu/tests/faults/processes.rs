//! Long runs, threads, the order at exit, and programs that use the driver themselves.

use crate::support::Finish;
use crate::{Machine, REGIONS, TARGETS};

/// The simulator's list of freed addresses grows until it has a thousand.
const RUNS_WITHOUT_POOL: u64 = 6_000;

/// Neither the heap, the driver's objects, descriptors nor threads grow over the last four fifths of the runs.
#[track_caller]
fn assert_steady(machine: &Machine, case: &str, runs: u64, variables: &[(&str, &str)]) {
    /// The allocator's own lists vary a little.
    const HEAP_NOISE: u64 = 2 << 10;
    let report = machine.agrees(&format!("repeatedly {case} {runs}"), variables).stderr;
    let numbers: Vec<u64> = report.split_whitespace().map(|number| number.parse().expect(&report)).collect();
    let (early, late) = numbers.split_at(4);
    assert!(late[0] <= early[0] + HEAP_NOISE && late[1..] == early[1..], "{}: {case}: {report}", machine.vendor);
}

#[test]
fn nothing_leaks_over_100_000_regions() {
    for machine in Machine::both() {
        assert_steady(&machine, "plain", 100_000, &[]);
        machine.expect_runs("plain", 100_000, 0);
    }
}

#[test]
fn no_kind_of_region_leaks() {
    for machine in Machine::both() {
        for case in REGIONS.into_iter().chain(TARGETS) {
            let runs = match case {
                "steps" => 10,
                "target_routines" => RUNS_WITHOUT_POOL,
                _ if machine.vendor == "HIP" => 100,
                _ => 1_000,
            };
            assert_steady(&machine, case, runs, &[]);
            machine.expect_runs(case, runs, 0);
        }
    }
}

#[test]
fn sixteen_threads_get_their_own_results() {
    for machine in Machine::both() {
        for case in REGIONS.into_iter().chain(TARGETS) {
            let rounds = if case == "steps" { 1 } else { 5 };
            machine.agrees(&format!("in_threads {case} {rounds}"), &[]);
            machine.expect_runs(case, 16 * rounds, 0);
        }
    }
}

#[test]
fn data_larger_than_the_device_stays_on_the_host() {
    for machine in Machine::both() {
        for case in REGIONS {
            let runs = RUNS_WITHOUT_POOL;
            assert_steady(&machine, case, runs, &[("POLYGPU_SIM_MEMORY", "100")]);
            machine.expect_runs(case, 0, runs);
        }
        let stopped = machine.command("twice target 0").env("POLYGPU_SIM_MEMORY", "100").finish();
        let is_located = stopped.stderr.contains("targets.c:9: in `target`: `a[:n]` needs");
        assert!(stopped.code == 1 && is_located, "{stopped:?}");
    }
}

#[test]
fn a_large_copy_needs_no_memory_for_its_threads() {
    let [machine, _] = Machine::both();
    // Beside the array there is room for one status.
    machine.agrees("twice large 0", &[("POLYGPU_SIM_MEMORY", &((8 << 20) + 12).to_string())]);
    machine.expect_runs("large", 2, 0);
}

#[test]
fn exit_handlers_run_their_regions_on_the_host_and_may_release_data() {
    for machine in Machine::both() {
        for case in ["plain", "target", "target_data"] {
            machine.agrees(&format!("in_exit_handler {case} 0"), &[]);
            machine.expect_runs(case, 1, 1);
        }
        machine.agrees("tidying_at_exit target 0", &[]);
        machine.expect_runs("target", 1, 0);
    }
}

#[test]
fn a_program_may_exit_while_its_threads_use_the_device() {
    for machine in Machine::both() {
        for case in ["plain", "steps", "target", "target_data"] {
            let finished = machine.agrees(&format!("exiting_meanwhile {case} 0"), &[]);
            assert!(finished.stderr.is_empty() && machine.folder.take_stats().offloaded(case) >= 8, "{finished:?}");
        }
    }
}

#[test]
fn a_program_may_reset_the_device() {
    for machine in Machine::both() {
        for case in ["plain", "target"] {
            machine.agrees(&format!("around_reset {case} 0"), &[]);
            machine.expect_runs(case, 1, 1);
        }
    }
}

#[test]
fn the_programs_captures_waits_and_limits_are_undisturbed() {
    for machine in Machine::both() {
        for case in ["gather", "steps", "target_data", "target_routines"] {
            machine.agrees(&format!("during_capture {case} 0"), &[]);
            machine.expect_runs(case, 2, 0);
        }
        machine.agrees("beside_waits steps 3", &[]);
        machine.expect_runs("steps", 4, 0);
        machine.agrees("with_own_limits target_output 0", &[]);
        machine.expect_runs("target_output", 1, 0);
    }
}
