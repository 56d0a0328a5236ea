//! All or nothing: what runs the original code, and what stops the program.

use serde_json::json;

use crate::process::{FORCED, in_process, in_processes, on_both_drivers};
use crate::region::{Operand, Region, matrix, small_region_is_offloaded};

#[test]
fn the_status_word_keeps_the_results_on_the_device() {
    on_both_drivers(
        json!({ "offloaded": 1, "declined": 1, "last_decline": "a kernel asked for the original code" }),
        || {
            let mut elements = [1, 2, 0xdead, 4];
            assert!(!Region::in_place(&mut elements).increment());
            assert_eq!(elements, [1, 2, 0xdead, 4]);
            assert!(small_region_is_offloaded(|_| {}));
        },
    );
}

#[test]
fn a_full_device_leaves_the_work_to_the_host() {
    let outcome = in_process(&format!("{FORCED} POLYGPU_SIM_MEMORY=5000"), || {
        assert!(!Region::in_place(&mut [0; 2000]).increment());
        assert!((0..5).all(|_| Region::in_place(&mut [0; 1000]).increment()));
    });
    outcome.expect(json!({ "offloaded": 5, "last_decline": "the device is out of memory" }));
}

#[test]
fn our_own_faults_stop_the_program_at_the_regions_line() {
    let [overrun, uninitialised, refused, too_new, outside] = in_processes([FORCED; 5], |case| {
        let mut elements = [0; 100];
        let unread = Operand::output(elements.as_mut_ptr(), &matrix(1, 100, 0));
        // An earlier run must leave no initialised buffer behind.
        Region::in_place(&mut elements).increment();
        match case {
            0 => Region::in_place(&mut elements).run(|run| run.increment(1, 101)),
            1 => Region::new(&[unread]).increment(),
            2 => small_region_is_offloaded(Region::spoil_code),
            3 => small_region_is_offloaded(|region| {
                region.image.code[0] = polygpu_abi::DeviceCode::Ptx { compute_capability: 120, text: String::new() }
            }),
            _ => Region::in_place(&mut elements).run(|run| run.written(0, &[(0, 0, 1), (0, 100, 1)])),
        };
    });
    overrun.expect_stop(&["polygpu: error: loops.c:12: in `work`: ", "out-of-bounds"]);
    uninitialised.expect_stop(&["loops.c:12", "uninitialised"]);
    refused.expect_stop(&["loops.c:12", "CUDA_ERROR_INVALID_PTX"]);
    too_new.expect_stop(&["loops.c:12", "--offload-arch"]);
    outside.expect_stop(&["loops.c:12", "outside the written box"]);
}

#[test]
fn bad_settings_are_errors() {
    let settings = ["POLYGPU_DEVICE=gpu", "POLYGPU_OFFLOAD=yes", "POLYGPU_SIM_SEED=-1"];
    let outcomes = in_processes(settings, |_| _ = small_region_is_offloaded(|_| {}));
    let explanations = ["expected auto, cuda", "expected auto, never", "whole number"];
    for ((outcome, setting), explanation) in outcomes.iter().zip(settings).zip(explanations) {
        outcome.expect_stop(&[setting, explanation]);
    }
}

#[test]
fn a_missing_gpu_is_an_error_only_when_it_is_named() {
    let hidden = "POLYGPU_OFFLOAD=always CUDA_VISIBLE_DEVICES=-1";
    let settings = [&format!("{hidden} POLYGPU_DEVICE=cuda"), hidden];
    let [named, automatic] = in_processes(settings, |_| assert!(!small_region_is_offloaded(|_| {})));
    named.expect_stop(&["POLYGPU_DEVICE"]);
    automatic.expect(json!({ "declined": 1, "last_decline": "there is no usable device" }));
}

#[test]
fn errno_is_kept() {
    on_both_drivers(json!({ "bytes_to_device": 0 }), || {
        // Probing this fails with an error number.
        let mut region = Region::new(&[Operand::input(std::ptr::null(), &matrix(1, 10, 0))]);
        // SAFETY: it is this thread's.
        unsafe { *libc::__errno_location() = libc::EDOM };
        assert!(region.run(|_| {}));
        assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(libc::EDOM));
    });
}
