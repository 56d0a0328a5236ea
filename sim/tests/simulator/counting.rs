//! The counters, against counts worked out from their definitions.

use polygpu_sim::{Counters, Device, Shape};

use crate::{run, run_on, snippet};

/// The instructions that every snippet starts with.
const PROLOGUE: u64 = 4;

fn count(threads: u32, body: &str) -> Counters {
    run(1, threads, body).unwrap().1
}

#[test]
fn lanes_reconverge_wherever_the_branches_are_laid_out() {
    let in_line = "@%p0 bra join; add.u32 %r0, %t, 1; add.u32 %r0, %t, 1; join: add.u32 %r0, %t, 2; ret;";
    let out_of_line = "@!%p0 bra cold; join: add.u32 %r0, %t, 2; ret; cold: add.u32 %r0, %t, 1; bra join;";
    for layout in [in_line, out_of_line] {
        let counters = count(32, &format!("setp.lt.u32 %p0, %t, 8; {layout}"));
        assert_eq!(
            (counters.warp_instructions, counters.thread_instructions),
            (PROLOGUE + 6, 32 * (PROLOGUE + 4) + 24 * 2)
        );
    }
}

#[test]
fn lanes_that_leave_a_loop_early_wait_for_the_others() {
    let (step, load) = ("add.u32 %r0, %r0, 1; bra test;", "ld.global.u32 %r0, [%data]; ret;");
    for layout in [format!("@%p0 bra done; {step} done: {load}"), format!("@!%p0 bra more; {load} more: {step}")] {
        let body = format!("mov.u32 %r0, 0; test: setp.ge.u32 %p0, %r0, %t; {layout}");
        assert_eq!(count(32, &body).global_load_bytes, 32);
    }
}

#[test]
fn global_traffic_is_in_sectors() {
    for (stride, offset, sectors) in [(4, 0, 4), (4, 4, 5), (0, 0, 1), (8, 0, 8), (64, 0, 32), (-4, 124, 4)] {
        let address = format!("mad.wide.s32 %d0, %t, {stride}, %data;");
        assert_eq!(count(32, &format!("{address} ld.u32 %r0, [%d0+{offset}];")).global_load_bytes, 32 * sectors);
        assert_eq!(count(32, &format!("{address} st.u32 [%d0+{offset}], 1;")).global_store_bytes, 32 * sectors);
    }
    let counters =
        count(64, "setp.lt.u32 %p0, %t, 40; @%p0 ld.global.u32 %r0, [%own]; @%p0 ld.global.u32 %r0, [%own];");
    assert_eq!((counters.global_load_bytes, counters.max_threads), (2 * 5 * 32, 40));
}

#[test]
fn bank_conflicts_are_extra_passes() {
    let cases = [(".u32", 4, 0), (".u32", 0, 0), (".u32", 8, 1), (".u32", 128, 31), (".u32", 132, 0), (".u8", 1, 0)];
    for (suffix, stride, conflicts) in
        cases.into_iter().chain([(".u64", 8, 0), (".u64", 16, 2), (".v2.u64", 16, 0), (".v2.u64", 32, 4)])
    {
        let value = if suffix.starts_with(".v2") { "{0, 0}" } else { "0" };
        let body = format!("mov.u32 %r0, tile; mad.lo.u32 %r0, %t, {stride}, %r0; st.shared{suffix} [%r0], {value};");
        assert_eq!(count(32, &body).shared_bank_conflicts, conflicts, "{suffix} with a stride of {stride}");
    }
}

#[test]
fn a_kernel_has_only_the_shared_memory_that_it_reaches() {
    let module = ".shared .b32 unused[100]; .shared .b32 inner[8]; .func helper { st.shared.u32 [inner], 0; }";
    let shape = Shape::linear(1, 1).with_shared_bytes(5);
    assert_eq!(run_on(&mut Device::new(), &snippet(module, "call helper;"), shape).unwrap().1.shared_bytes, 37);
}

#[test]
fn the_seed_changes_the_order_of_blocks_and_warps() {
    let ticket = "mov.u32 %r0, %ctaid.x; mad.wide.u32 %own, %r0, 512, %own; atom.global.add.u32 %r0, [%data+4092], 1; \
                  st.global.u32 [%own], %r0;";
    let tickets = |seed, shape| {
        let mut device = Device::new();
        device.set_order_seed(seed);
        run_on(&mut device, &snippet("", ticket), shape).unwrap().0
    };
    assert!(tickets(0, Shape::linear(6, 128))[..768].is_sorted());
    for shape in [Shape::linear(6, 1), Shape::linear(1, 128)] {
        assert!((1..4).any(|seed| tickets(seed, shape) != tickets(0, shape)));
        assert_eq!(tickets(5, shape), tickets(5, shape));
    }
}
