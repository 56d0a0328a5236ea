//! Threads, forks and exit handlers.

use std::path::Path;
use std::thread;

use polygpu_abi::openmp::map;
use serde_json::json;

use crate::construct::{cells, construct, enter, item};
use crate::process::{FORCED, STAND_IN, in_process, in_processes, on_both_drivers};
use crate::region::{Operand, Region, matrix, small_region_is_offloaded};

#[test]
fn threads_may_own_interleaved_elements() {
    on_both_drivers(json!({ "offloaded": 100, "launches": 100 }), || {
        let mut elements = vec![0u32; 400];
        let start = elements.as_mut_ptr().expose_provenance();
        thread::scope(|scope| {
            for lane in 0..4 {
                scope.spawn(move || {
                    let operand =
                        Operand::input(std::ptr::with_exposed_provenance(start + 4 * lane), &matrix(1, 397, 0));
                    let mut region = Region::new(&[operand.updated()]);
                    for _ in 0..25 {
                        assert!(region.run(|run| {
                            run.increment(1, 397);
                            run.written(0, &[(0, 0, 1), (0, 396, 4)]);
                        }));
                    }
                });
            }
        });
        assert_eq!(elements, [25; 400]);
    });
}

/// Says whether `body` held in a forked child, which then exits normally.
fn holds_in_child(body: impl FnOnce() -> bool) -> bool {
    let mut status = -1;
    // SAFETY: the child only allocates and uses the runtime, and `status` is a place for the result.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::exit(i32::from(!body()));
        }
        libc::waitpid(child, &mut status, 0);
    }
    status == 0
}

#[test]
fn a_forked_child_runs_on_the_host_and_writes_no_stats() {
    on_both_drivers(json!({ "offloaded": 201, "declined": 0 }), || {
        assert!(small_region_is_offloaded(|_| {}));
        thread::scope(|scope| {
            // Some forks happen while this thread holds a lock.
            scope.spawn(|| assert!((0..200).all(|_| small_region_is_offloaded(|_| {}))));
            assert!((0..20).all(|_| holds_in_child(|| !small_region_is_offloaded(|_| {}))));
        });
        assert!(!Path::new("stats.json").exists());
    });
}

#[test]
fn a_child_forked_before_any_region_has_its_own_device() {
    let outcome = in_process(FORCED, || {
        assert!(holds_in_child(|| small_region_is_offloaded(|_| {})));
        assert!((0..2).all(|_| small_region_is_offloaded(|_| {})));
    });
    outcome.expect(json!({ "offloaded": 2 }));
}

#[test]
fn regions_in_exit_handlers_are_counted() {
    extern "C" fn at_exit() {
        small_region_is_offloaded(|_| {});
    }
    let [simulated, loaded] = in_processes([FORCED, &format!("{FORCED} {STAND_IN} POLYGPU_DEVICE=cuda")], |_| {
        // SAFETY: the handler is a plain function.
        unsafe { libc::atexit(at_exit) };
        small_region_is_offloaded(|_| {});
    });
    simulated.expect(json!({ "offloaded": 2 }));
    // The driver has shut down by then.
    loaded.expect(json!({ "offloaded": 1, "declined": 1 }));
}

#[test]
fn a_child_runs_target_regions_on_the_host_unless_data_is_mapped() {
    let outcome = in_process(FORCED, || {
        let runs_on_host = || !construct(&[]).launch(c"bump", |_, _| {});
        enter(&[]);
        assert!(holds_in_child(runs_on_host));
        enter(&[item(map::TO, &cells([1]))]);
        assert!(!holds_in_child(runs_on_host));
    });
    outcome.expect(json!({ "offloaded": 2 }));
    assert!(outcome.stderr.contains("maps.c:5: in `work`: mapped data is on the device"), "{}", outcome.stderr);
}
