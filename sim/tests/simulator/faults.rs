//! Each kind of report, next to the nearest program that must not get it.

use polygpu_sim::FaultKind::{self, *};
use polygpu_sim::{Device, Error, Shape};

use crate::{run, run_on, snippet};

/// Makes `%r1` the address of the thread's word of `tile`, and `%r2` that of thread `%t ^ partner`.
fn shared_words(partner: u32, body: &str) -> String {
    format!(
        "mov.u32 %r0, tile; mad.lo.u32 %r1, %t, 4, %r0; xor.b32 %r2, %t, {partner}; mad.lo.u32 %r2, %r2, 4, %r0; {body}"
    )
}

#[track_caller]
fn expect_fault<T>(result: Result<T, Error>, kind: FaultKind, text: &str) {
    let Err(Error::Fault(fault)) = result else { panic!("no fault, but {:?}", result.map(drop)) };
    assert!(fault.kind == kind && fault.message.contains(text), "{}", fault.message);
}

/// The finding must not depend on the order of blocks and warps.
#[track_caller]
fn check(blocks: u32, threads: u32, body: &str, expected: Option<(FaultKind, &str)>) {
    for seed in 0..4 {
        let mut device = Device::new();
        device.set_order_seed(seed);
        let result = run_on(&mut device, &snippet("", body), Shape::linear(blocks, threads));
        match expected {
            Some((kind, text)) => expect_fault(result, kind, text),
            None => drop(result.unwrap()),
        }
    }
}

#[test]
fn a_report_says_what_and_where() {
    let ptx = snippet(".file 3 \"loop.c\"", "\n.loc 3 12 5\nst.global.u32 [%own+3940], 1;");
    assert_eq!(
        run_on(&mut Device::new(), &ptx, Shape::linear(1, 64)).unwrap_err().to_string(),
        "out-of-bounds access in kernel `test` at PTX line 4 (loop.c:12:5), block (0, 0, 0), thread (39, 0, 0): \
         global store of 4 bytes at 0x1048000001000 (offset 4096 in an allocation of 4096 bytes)"
    );
}

#[test]
fn out_of_bounds() {
    check(1, 1, "ld.global.u32 %r0, [%data+4092];", None);
    check(1, 1, "ld.global.u32 %r0, [%data+-4];", Some((OutOfBounds, "offset -4")));
    check(1, 1, "ld.u32 %r0, [0];", Some((OutOfBounds, "no allocation")));
    check(1, 1, "st.shared.u32 [tile+4096], 0;", Some((OutOfBounds, "`tile`")));
    check(1, 1, ".local .b32 few[4]; st.local.u32 [few+16], 0;", Some((OutOfBounds, "local store")));
    check(1, 1, "cvta.shared.u64 %d0, tile; st.global.u32 [%d0], 0;", Some((OutOfBounds, "state space")));
    check(1, 1, "cvta.shared.u64 %d0, tile; st.shared.u32 [%d0], 0;", Some((OutOfBounds, "state space")));
    check(1, 1, ".const .b32 one = 1; cvta.const.u64 %d0, one; st.u32 [%d0], 0;", Some((OutOfBounds, "constant")));
    let dynamic = snippet(".extern .shared .b32 rest[];", "st.shared.u32 [rest+8], 0;");
    run_on(&mut Device::new(), &dynamic, Shape::linear(1, 1).with_shared_bytes(12)).unwrap();
    expect_fault(
        run_on(&mut Device::new(), &dynamic, Shape::linear(1, 1).with_shared_bytes(8)),
        OutOfBounds,
        "dynamic",
    );
}

#[test]
fn use_after_free() {
    let mut device = Device::new();
    let module = device.load(&snippet("", "st.global.u32 [%data], 0;")).unwrap();
    let (kernel, freed) = (device.kernel(module, "test").unwrap(), device.allocate(4).unwrap());
    device.free(freed).unwrap();
    let arguments = [freed.into(), device.allocate(4).unwrap().into()];
    expect_fault(device.launch(kernel, Shape::linear(1, 1), &arguments), OutOfBounds, "no allocation");
}

#[test]
fn misaligned() {
    check(1, 1, "ld.global.u32 %r0, [%data+2];", Some((Misaligned, "offset 2")));
    check(1, 2, "ld.global.v2.u32 {%r0, %r1}, [%own];", Some((Misaligned, "thread (1, 0, 0)")));
    check(1, 1, ".shared .align 4 .b32 two[2]; st.shared.u64 [two], 0;", Some((Misaligned, "`two`")));
    check(1, 1, ".local .b32 few[4]; st.local.u64 [few+4], 0;", Some((Misaligned, "local")));
}

#[test]
fn uninitialised() {
    check(1, 1, "ld.global.u32 %r0, [%fresh];", Some((UninitialisedRead, "global")));
    check(1, 1, "st.global.u8 [%fresh], 1; ld.global.u8 %r0, [%fresh];", None);
    check(1, 1, "st.global.u8 [%fresh], 1; ld.global.u16 %r0, [%fresh];", Some((UninitialisedRead, "global")));
    check(1, 1, "red.global.add.u32 [%fresh], 1;", Some((UninitialisedRead, "atomic")));
    check(1, 1, ".local .b32 one; ld.local.u32 %r0, [one];", Some((UninitialisedRead, "local")));
    let from_earlier_block = "mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 0; @%p0 st.shared.u32 [tile], 1; \
                              ld.shared.u32 %r0, [tile];";
    check(2, 1, from_earlier_block, Some((UninitialisedRead, "block (1, 0, 0)")));
}

#[test]
fn races_in_a_block() {
    let exchange = |partner, between| {
        shared_words(
            partner,
            &format!(
                "st.shared.u32 [%r1], 0; bar.sync 0; st.shared.u32 [%r1], %t; {between} ld.shared.u32 %r3, [%r2];"
            ),
        )
    };
    check(2, 64, &exchange(32, "bar.sync 0;"), None);
    check(2, 64, &exchange(32, ""), Some((Race, "no barrier")));
    check(2, 64, &exchange(32, "bar.warp.sync -1;"), Some((Race, "no barrier")));
    check(2, 64, &exchange(1, ""), Some((Race, "conflicts with a store")));
    check(2, 64, &exchange(1, "bar.warp.sync -1;"), None);
    check(2, 64, &exchange(0, ""), None);
    for writer in [0, 31] {
        let body = format!("ld.global.u32 %r0, [%data]; setp.eq.u32 %p0, %t, {writer}; @%p0 st.global.u32 [%data], 1;");
        check(1, 32, &body, Some((Race, "conflicts with a load")));
    }
    check(1, 64, "cvt.u64.u32 %d0, %t; add.u64 %d0, %d0, %data; st.global.u8 [%d0], %t;", None);
}

#[test]
fn races_between_blocks() {
    check(2, 1, "mov.u32 %r0, %ctaid.x; bar.sync 0; st.global.u32 [%data], %r0;", Some((Race, "another block")));
    check(
        2,
        1,
        "ld.global.u32 %r0, [%data]; add.u32 %r0, %r0, 1; st.global.u32 [%data], %r0;",
        Some((Race, "another block")),
    );
    let one_writes = "ld.global.u32 %r1, [%data]; mov.u32 %r0, %ctaid.x; setp.eq.u32 %p0, %r0, 2; bar.sync 0; \
                      @%p0 st.global.u32 [%data], 1;";
    check(3, 1, one_writes, Some((Race, "another block")));
    check(3, 64, "red.global.add.u32 [%data], 1;", None);
    check(3, 1, "red.global.add.u32 [%data], 1; ld.global.u32 %r0, [%data];", Some((Race, "another block")));
}

#[test]
fn non_coherent_loads_may_not_follow_a_store() {
    let (load, store) = ("ld.global.nc.u32 %r0, [%own];", "st.global.u32 [%own], 1;");
    check(1, 32, &format!("{load} {store}"), None);
    check(1, 32, &format!("{store} bar.sync 0; {load}"), Some((Race, "non-coherent")));
}

#[test]
fn stores_of_one_value_do_not_race() {
    check(3, 64, "st.global.u32 [%fresh], 7; st.shared.u32 [tile], 7;", None);
    check(1, 2, "st.global.u32 [%fresh], %t;", Some((Race, "conflicts with a store by thread number 0")));
}

#[test]
fn divergent_barriers() {
    for split in [16, 32] {
        let branch = |rest| format!("setp.lt.u32 %p0, %t, {split}; @%p0 bra other; {rest}");
        check(1, 64, &branch("bar.sync 0; ret; other: bar.sync 0;"), Some((DivergentBarrier, "other threads wait")));
        check(1, 64, &branch("barrier.sync 0; ret; other: barrier.sync 0;"), None);
        check(1, 64, &branch("barrier.sync 0; ret; other: barrier.sync 1;"), Some((DivergentBarrier, "elsewhere")));
        check(1, 64, &branch("bar.sync 0; other: st.global.u32 [%own], 1;"), Some((DivergentBarrier, "went past")));
        check(1, 64, &branch("bar.sync 0; ret; other: st.global.u32 [%own], 1;"), None);
    }
    check(1, 32, "shfl.sync.idx.b32 %r0, %t, 0, 31, 0xffff;", Some((DivergentBarrier, "own mask")));
    check(
        1,
        32,
        "setp.lt.u32 %p0, %t, 16; @%p0 bar.warp.sync -1; barrier.sync 0;",
        Some((DivergentBarrier, "elsewhere")),
    );
    let product = "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%d0, %d1}, {%d2}, {%d3}, {%d0, %d1};";
    check(1, 16, product, Some((DivergentBarrier, "all 32 lanes")));
}

#[test]
fn counted_barriers_join_some_warps() {
    let body = "setp.ge.u32 %p0, %t, 64; @%p0 bra done; setp.lt.u32 %p0, %t, 32; @%p0 st.shared.u32 [%r1], %t; \
                @%p0 bar.arrive 1, 64; @!%p0 bar.sync 1, 64; @!%p0 ld.shared.u32 %r3, [%r2]; done: bar.sync 0;";
    check(1, 128, &shared_words(32, body), None);
}

#[test]
fn asynchronous_copies_land_only_when_waited_for() {
    let copy = |wait| {
        let body = format!(
            "st.shared.u32 [%r1], 1; cp.async.ca.shared.global [%r1], [%own], 4; cp.async.commit_group; \
             {wait} bar.sync 0; ld.shared.u32 %r3, [%r2];"
        );
        shared_words(32, &body)
    };
    check(1, 64, &copy("cp.async.wait_group 0;"), None);
    check(1, 64, &copy("cp.async.wait_group 1;"), Some((UninitialisedRead, "shared load")));
}

#[test]
fn traps_hangs_and_endless_recursion() {
    check(1, 1, "trap;", Some((Trap, "PTX line 2")));
    let wait = "wait: ld.volatile.global.u32 %r0, [%data]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;";
    check(1, 64, &format!("setp.eq.u32 %p1, %t, 63; @%p1 st.volatile.global.u32 [%data], 1; {wait}"), None);
    expect_fault(run(1, 1, wait), Deadlock, "keeps reading");
    let endless = snippet(".func again { call again; }", "call again;");
    expect_fault(run_on(&mut Device::new(), &endless, Shape::linear(1, 1)), StackOverflow, "`again`");
}
