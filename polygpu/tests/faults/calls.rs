//! Each call of the driver fails in turn: once, or from then on.

use crate::support::{Finish, Finished};
use crate::{Machine, REGIONS, TARGETS};

const OUT_OF_MEMORY: i32 = 2;
/// Every later call fails too.
const LAUNCH_FAILED: i32 = 719;
/// Of a long run of calls of one function, such as a time loop's launches, only one in so many fails.
const STRIDE: usize = 32;
/// At least so many calls open the device. They fail only in the first case of each kind.
const OPENING_CALLS: usize = 16;

fn live_objects(finished: &Finished) -> usize {
    finished.stderr.lines().find_map(|line| line.strip_suffix(" objects")?.parse().ok()).unwrap()
}

/// `may_stop` gets the message of a program that has stopped. Gives the functions that were made to fail.
fn fail_each_call(machine: &Machine, case: &str, code: i32, may_stop: impl Fn(&str) -> bool) -> Vec<String> {
    let arguments = format!("twice {case} 0");
    let (expected, objects) = (machine.on_host(&arguments), live_objects(&machine.agrees(&arguments, &[])));
    machine.expect_runs(case, 2, 0);
    let fail = |call: usize| {
        let mut command = machine.command(&arguments);
        command.env(format!("POLYGPU_{}_FAIL", machine.vendor), format!("{call}:{code}"));
        let finished = command.env("POLYGPU_STATS", "").finish();
        // Calls of the second run are left out.
        let (function, _) = finished.stderr.strip_prefix("stand-in: ")?.split_once(':')?;
        let is_right = match finished.code {
            0 if function.contains("Free") || function.contains("Destroy") => finished.stdout == expected,
            0 => finished.stdout == expected && (code == LAUNCH_FAILED || live_objects(&finished) <= objects),
            1 => expected.starts_with(&finished.stdout) && finished.stderr.lines().last().is_some_and(&may_stop),
            _ => false,
        };
        assert!(is_right, "{case}, with {objects} objects and {expected:?}, error {code}: {finished:?}");
        Some(function.to_owned())
    };
    let mut call = if [REGIONS[0], TARGETS[0]].contains(&case) { 1 } else { OPENING_CALLS };
    let mut failed = Vec::new();
    while let Some(function) = fail(call) {
        let is_in_a_run = failed.len() > 8 && failed.iter().rev().take(8).all(|earlier| *earlier == function);
        for stride in [STRIDE, STRIDE / 4] {
            while is_in_a_run && fail(call + stride).is_some_and(|later| later == function) {
                call += stride;
            }
        }
        failed.push(function);
        call += 1;
    }
    assert!(failed.iter().any(|function| function.contains("LaunchKernel")), "{case}: {failed:?}");
    failed
}

#[test]
fn a_region_is_right_whichever_call_fails_once() {
    for machine in Machine::both() {
        let failed = REGIONS.map(|case| fail_each_call(&machine, case, OUT_OF_MEMORY, |_| false)).concat();
        for part in ["Init", "ModuleLoadData", "Memcpy2DAsync", "GraphAddKernelNode", "GraphLaunch"] {
            assert!(failed.iter().any(|function| function.contains(part)), "no call of {part}");
        }
    }
}

#[test]
fn a_region_is_right_unless_the_device_is_lost_during_the_copy_back() {
    for machine in Machine::both() {
        for case in REGIONS {
            let message = format!(": in `{case}`: its results could not be copied back");
            fail_each_call(&machine, case, LAUNCH_FAILED, |line| {
                line.contains("regions.c:") && line.contains(&message)
            });
        }
    }
}

#[test]
fn an_openmp_program_is_right_or_stops_with_a_located_message() {
    for machine in Machine::both() {
        // The stand-in for HIP is slow to load a module that prints.
        let cases = TARGETS.into_iter().filter(|&case| case != "target_output" || machine.vendor == "CUDA");
        for (case, code) in cases.flat_map(|case| [(case, OUT_OF_MEMORY), (case, LAUNCH_FAILED)]) {
            fail_each_call(&machine, case, code, |line| {
                line.contains("targets.c:") || line.contains("in `omp_target_")
            });
        }
    }
}
