//! What differs when the driver is a library, with the simulator's stand-in as that library.

use std::ffi::c_void;
use std::{fs, ptr};

use serde_json::json;

use crate::process::{STAND_IN, in_process, in_processes};
use crate::region::{Region, min_work, small_region_is_offloaded};

/// Each run of it would gain a tenth of a second.
fn worthwhile(region: &mut Region) {
    region.estimate.work = 6e8;
}

#[test]
fn the_driver_is_loaded_when_forgone_gains_have_paid_for_it() {
    let outcome = in_process(STAND_IN, || {
        let is_loaded = || fs::read_to_string("/proc/self/maps").unwrap().contains("libcuda");
        assert!((0..5).all(|_| !small_region_is_offloaded(worthwhile) && !is_loaded()));
        assert!((0..3).all(|_| small_region_is_offloaded(worthwhile) && is_loaded()));
    });
    // The stand-in's events always measure 0.
    outcome.expect(json!({ "offloaded": 3, "declined": 5, "kernel_seconds_by_run": [0.0, 0.0, 0.0] }));
    outcome.expect(json!({ "copy_seconds": 0.0, "max_threads": 128, "global_load_bytes": null }));
    assert!(outcome.stats()["startup_seconds"].is_f64());
}

#[test]
fn a_region_that_failed_waits_before_the_next_attempt() {
    let outcome = in_process(STAND_IN, || {
        for _ in 0..6 + 16 {
            let mut poisoned = [0xdead];
            let mut region = Region::in_place(&mut poisoned);
            worthwhile(&mut region);
            assert!(!region.increment());
        }
        assert!(small_region_is_offloaded(worthwhile));
    });
    outcome.expect(json!({ "offloaded": 1, "launches": 2 }));
}

#[test]
fn a_faulting_kernel_stops_the_program_only_on_a_named_device() {
    let automatic = format!("{STAND_IN} POLYGPU_OFFLOAD=always POLYGPU_STATS=");
    let [automatic, named] = in_processes([&automatic, &format!("{automatic} POLYGPU_DEVICE=cuda")], |_| {
        let mut elements = [1; 64];
        assert!(!Region::in_place(&mut elements).run(|run| {
            run.increment(1, 65);
            run.written(0, &[(0, 0, 1), (0, 63, 1)]);
        }));
        assert_eq!((elements, min_work()), ([1; 64], f64::INFINITY));
    });
    assert!(automatic.stats().is_null());
    named.expect_stop(&["loops.c:12", "CUDA_ERROR_ILLEGAL_ADDRESS"]);
}

#[test]
fn refused_code_leaves_other_regions_on_the_device() {
    let outcome = in_process(&format!("{STAND_IN} POLYGPU_OFFLOAD=always"), || {
        assert!(!small_region_is_offloaded(Region::spoil_code));
        assert!(small_region_is_offloaded(|region| region.image.line += 1));
    });
    let error = outcome.stats()["regions"][0]["last_error"].as_str().unwrap();
    assert!(error.contains("CUDA_ERROR_INVALID_PTX") && error.contains("nonsense"), "{error}");
}

#[test]
fn the_threads_context_is_left_as_it_was() {
    let outcome = in_process(&format!("{STAND_IN} POLYGPU_OFFLOAD=always"), || {
        assert!(small_region_is_offloaded(|_| {}));
        let [nvidia, _] = polygpu_runtime::inventory();
        assert_eq!(nvidia.unwrap().unwrap()[0].model, "sm_90");
        let mut current = ptr::dangling_mut();
        // SAFETY: the type is that of cuda.h, and `current` is a place for the result.
        let status = unsafe {
            let library = libloading::Library::new("libcuda.so.1").unwrap();
            library.get::<unsafe extern "C" fn(*mut *mut c_void) -> i32>(b"cuCtxGetCurrent").unwrap()(&mut current)
        };
        assert_eq!((status, current), (0, ptr::null_mut()));
    });
    outcome.expect(json!({ "offloaded": 1 }));
}
