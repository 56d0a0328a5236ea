//! Where OpenMP's target regions run, and in what shape.

use polygpu_abi::openmp::map::*;
use polygpu_abi::openmp::{HOST_DEVICE, Launch, TargetKernel};
use serde_json::json;

use crate::construct::*;
use crate::process::{FORCED, in_process, in_processes, on_both_drivers};

fn runs_on(device: i64) -> bool {
    let a = cells([1]);
    let items = vec![item(ARGUMENT | TO | FROM, &a), literal(0)];
    let is_offloaded = Construct { line: 5, device, items }.launch(c"bump", |_, _| {});
    assert_eq!(values(&a), [1 + u32::from(is_offloaded)]);
    is_offloaded
}

/// The blocks and threads of a region with `teams` and `parallel`.
fn shape(change: impl FnOnce(&mut Launch, &mut TargetKernel)) -> Vec<u32> {
    let shape = cells([0; 2]);
    assert!(construct(&[item(ARGUMENT | FROM, &shape)]).launch(c"measure", |launch, kernel| {
        (launch.teams, kernel.max_threads) = (0, 0);
        change(launch, kernel);
    }));
    values(&shape)
}

#[test]
fn clauses_and_trip_counts_shape_the_launch() {
    on_both_drivers(json!({ "offloaded": 7, "launches": 7 }), || {
        assert_eq!(shape(|launch, _| (launch.teams, launch.thread_limit) = (3, 5)), [3, 5]);
        assert_eq!(shape(|launch, _| (launch.teams, launch.thread_limit, launch.threads) = (1, 64, 7)), [1, 7]);
        assert_eq!(shape(|launch, _| (launch.iterations, launch.threads_share_iterations) = (257, 1)), [3, 128]);
        assert_eq!(shape(|launch, kernel| (launch.iterations, kernel.extra_threads) = (9, 32)), [9, 160]);
        assert_eq!(shape(|launch, kernel| (launch.teams, kernel.wanted_threads) = (1, 200)), [1, 200]);
        assert_eq!(
            shape(|launch, kernel| (launch.teams, launch.threads, kernel.extra_threads) = (1, 5000, 32)),
            [1, 1024]
        );
        assert_eq!(
            shape(|launch, kernel| (launch.teams, kernel.max_threads, kernel.is_recursive) = (2, 1, true)),
            [2, 1]
        );
    });
}

#[test]
fn a_long_loop_gets_a_few_waves_of_teams_and_bounded_scratch_memory() {
    let outcome = in_process(FORCED, || {
        assert_eq!(shape(|launch, _| (launch.iterations, launch.threads) = (1 << 40, 1)), [4 * 132 * 32, 1]);
        assert_eq!(shape(|launch, _| (launch.iterations, launch.threads) = (10_000, 1)), [132 * 32, 1]);
        assert_eq!(
            shape(|launch, kernel| (launch.iterations, kernel.team_scratch_bytes) = (1000, 1 << 20)),
            [256, 128]
        );
    });
    outcome.expect(json!({ "offloaded": 3 }));
}

#[test]
fn without_a_device_the_host_runs() {
    let settings = ["POLYGPU_DEVICE=host", "POLYGPU_DEVICE=sim OMP_TARGET_OFFLOAD=disabled", "POLYGPU_DEVICE=sim-dry"];
    let [host, disabled, dry] = in_processes(settings, |_| assert!(!runs_on(0)));
    for outcome in [host, disabled] {
        outcome.expect(json!({ "offloaded": 0, "declined": 1, "last_decline": "offloading is turned off" }));
    }
    dry.expect(json!({ "offloaded": 0, "dry_runs": 1, "launches": 1, "bytes_to_host": 4 }));
}

#[test]
fn both_ends_of_a_data_region_are_one_run() {
    let outcomes = in_processes([FORCED, "POLYGPU_DEVICE=host"], |_| {
        let a = cells([1]);
        for _ in 0..3 {
            enter(&[item(TO, &a)]);
            exit(&[item(FROM, &a)]);
        }
    });
    outcomes[0].expect(json!({ "file": "maps.c", "line": 5, "function": "work", "offloaded": 3, "declined": 0 }));
    outcomes[1].expect(json!({ "offloaded": 0, "declined": 3, "bytes_to_device": 0 }));
}

#[test]
fn mandatory_offloading_allows_the_host_only_by_name() {
    let settings =
        [FORCED, "POLYGPU_DEVICE=sim OMP_TARGET_OFFLOAD=MANDATORY", "POLYGPU_DEVICE=host OMP_TARGET_OFFLOAD=MANDATORY"];
    let [default, wrong_number, no_device] = in_processes(settings, |_| {
        assert_eq!([HOST_DEVICE, 0, 1, 7].map(runs_on), [false, true, false, false]);
    });
    default.expect(json!({ "offloaded": 1, "declined": 3 }));
    wrong_number.expect_stop(&["maps.c:5", "MANDATORY, but there is no device 7"]);
    no_device.expect_stop(&["maps.c:5", "MANDATORY, but offloading is turned off"]);
}

#[test]
fn a_faulting_kernel_stops_the_program() {
    let outcome = in_process(FORCED, || bump(item(TO, &cells([1])), 1));
    outcome.expect_stop(&["maps.c:5", "out-of-bounds access in kernel `bump`"]);
}
