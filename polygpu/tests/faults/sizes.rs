//! Subscripts beyond 32 bits, and grids beyond the limits of one launch.

use crate::Machine;
use crate::support::Finish;

#[test]
fn subscripts_and_strides_may_pass_32_bits() {
    for machine in Machine::both() {
        for case in ["far_elements", "far_sum", "far_work", "far_rows", "far_gather", "far_target"] {
            machine.agrees(&format!("twice {case} 0"), &[]);
            machine.expect_runs(case, 2, 0);
        }
        machine.agrees("twice far_bounds 0", &[]);
        machine.expect_runs("far_bounds", 0, 2);
    }
}

#[test]
fn a_tall_grid_is_launched_in_parts() {
    let [machine, _] = Machine::both();
    machine.agrees("in_exit_handler tall 0", &[]);
    assert_eq!(machine.folder.take_stats().counts("tall", "launches").sum::<u64>(), 2);
}

#[test]
fn each_launch_of_a_huge_grid_is_within_the_vendors_limits() {
    for machine in Machine::both() {
        // AMD's GPUs count the threads along an axis in 32 bits.
        let parts_of_line = if machine.vendor == "HIP" { 3 } else { 1 };
        for (case, parts) in [("long_line", parts_of_line), ("deep_box", 5)] {
            let mut command = machine.command(&format!("dry {case} 0"));
            // With a named device, a refused launch stops the program.
            command.env("POLYGPU_DEVICE", machine.vendor.to_lowercase()).env("POLYGPU_LOG", "1");
            let log = command.succeed().stderr;
            assert_eq!(log.matches(&format!("`{case}`: launch of")).count(), parts, "{log}");
        }
    }
}
