//! Shared loops: each iteration runs once, where its schedule says.

use polygpu_ir::{EVEN_CHUNKS, ONE_CHUNK};
use polygpu_omp::device_runtime::names::Mode;

use crate::support::{ALL_MODES, Region, WITH_MAIN_THREAD};

/// Slot `i` gets 100 times the team, plus the thread.
const NOTE_OWNER: &str = "
    %team = call @omp_get_team_num(); %thread = call @omp_get_thread_num()
    %hundreds = mul %team, 100; %owner = add %hundreds, %thread
    call @put(%out, %i, %owner)";

#[test]
fn every_kind_of_counter_visits_each_value_once() {
    let cases: [(&str, &str, Vec<i64>); 9] = [
        ("i32 0 to 50", "add %i, 0", (0..50).collect()),
        ("i32 0 to -5", "add %i, 0", Vec::new()),
        ("i32 7 to 7", "add %i, 0", Vec::new()),
        ("i32 3 while sle 48 step 5", "add %i, 0", (3..=48).step_by(5).collect()),
        ("i64 49 while sgt -1 step -7", "trunc %i to i32", (0..50).step_by(7).collect()),
        ("i8 200 while uge 160 step -20", "zext %i to i32", vec![160, 180, 200]),
        ("i16 40 while ne 30 step -1", "sext %i to i32", (31..=40).collect()),
        ("i32 -2000000000 to 1000000001 step 1000000000", "lshr %i, 28", vec![8, 12, 0, 3]),
        ("i32 2147483600 to 2147483647", "and %i, 63", (16..63).collect()),
    ];
    for (header, slot, visited) in cases {
        let body = format!(
            "omp_parallel 0 {{ omp_for both %i = {header} {{ %slot = {slot}; call @count(%out, %slot, 1) }} }}"
        );
        let expected: Vec<i64> = (0..201).map(|slot| visited.contains(&slot).into()).collect();
        Region::new(ALL_MODES, "", &body).gives(1, 1, &expected).gives(3, 5, &expected).gives(2, 64, &expected);
    }
}

#[test]
fn schedules_say_who_runs_an_iteration() {
    type Owner = fn(i64) -> (i64, i64);
    let cases: [(&str, i64, i64, Owner); 9] = [
        ("threads", 0, 0, |i| (0, i % 4)),
        ("threads", 3, 0, |i| (0, i / 3 % 4)),
        ("threads", EVEN_CHUNKS, 0, |i| (0, i / 13)),
        ("threads", ONE_CHUNK, 0, |_| (0, 0)),
        ("both", 0, 0, |i| (i / 4 % 3, i % 4)),
        ("both", 2, 0, |i| (i / 8 % 3, i / 2 % 4)),
        ("both", 0, 7, |i| (i / 7 % 3, i % 7 % 4)),
        ("both", 2, EVEN_CHUNKS, |i| (i / 17, i % 17 / 2 % 4)),
        ("both", EVEN_CHUNKS, 0, |i| (i / 17, if i < 34 { i % 17 / 5 } else { i % 17 / 4 })),
    ];
    for (sharing, chunk, team_chunk, owner) in cases {
        let header = format!("omp_for {sharing} %i = i32 0 to 50 chunks {chunk}, {team_chunk}");
        let expected: Vec<i64> = (0..50).map(owner).map(|(team, thread)| team * 100 + thread).collect();
        let region = Region::new(ALL_MODES, "", &format!("omp_parallel 0 {{ {header} {{ {NOTE_OWNER} }} }}"));
        region.gives(if sharing == "both" { 3 } else { 1 }, 4, &expected);
    }
    let body = format!("omp_for teams %i = i32 0 to 20 chunks 0, 4 {{ {NOTE_OWNER} }}");
    Region::new(WITH_MAIN_THREAD, "", &body).gives(3, 8, &(0..20).map(|i| i / 4 % 3 * 100).collect::<Vec<_>>());
}

#[test]
fn collapsed_loops_are_dealt_out_together() {
    let body = format!(
        "omp_parallel 0 {{ omp_for threads %row = i32 0 to 2 {{ for.collapse %column = i32 0 to 5 {{
           %first = mul %row, 5; %i = add %first, %column; {NOTE_OWNER}
         }} }} }}"
    );
    Region::new(ALL_MODES, "", &body).gives(1, 16, &(0..10).collect::<Vec<_>>()).assembles();
}

#[test]
fn nests_of_any_shape_visit_each_point_and_know_the_last() {
    type Holds = fn(i64, i64, i64) -> bool;
    let cases: [([&str; 2], Holds); 5] = [
        (["i32 0 to 5", "i32 0 to 3"], |_, j, k| j < 5 && k < 3),
        (["%above to 6", "i32 0 to 2"], |i, j, k| j > i && k < 2),
        (["i32 0 to %i step 2", "%above to 4"], |i, j, k| j < i && j % 2 == 0 && k > i && k < 4),
        (["i32 0 to 6", "%i to %j"], |i, j, k| i <= k && k < j),
        (["%above to 6", "%j to 5"], |i, j, k| i < j && j <= k && k < 5),
    ];
    for ([middle, inner], holds) in cases {
        let body = format!(
            "omp_parallel 0 {{ omp_for both %i = i32 0 to 6 {{
               %above = add %i, 1
               for.collapse %j = {middle} {{ for.collapse %k = {inner} {{
                 %plane = mul %i, 36; %row = mul %j, 6; %first = add %plane, %row; %slot = add %first, %k
                 %is_last = omp_last; %amount = select %is_last, i32 9, 1
                 call @count(%out, %slot, %amount)
               }} }}
             }} }}"
        );
        let mut expected: Vec<i64> = (0..216).map(|slot| holds(slot / 36, slot / 6 % 6, slot % 6).into()).collect();
        *expected.iter_mut().rfind(|count| **count == 1).unwrap() = 9;
        Region::new(ALL_MODES, "", &body).gives(2, 7, &expected);
    }
}

#[test]
fn an_orphaned_loop_serves_whoever_calls_it() {
    let items = "export func @fill(%out: ptr) {
        omp_for threads %i = i32 0 to 40 { call @count(%out, %i, 1) }
        omp_barrier
    }";
    let body = "call @fill(%out); omp_parallel 3 { call @fill(%out); omp_parallel 0 { call @fill(%out) } }";
    Region::new(WITH_MAIN_THREAD, items, body).gives(1, 40, &[5; 40]);
}

#[test]
fn a_combined_loop_folds_to_a_bare_one() {
    let body = "omp_parallel 0 { omp_for both %i = i64 0 to 4096 { %place = index %out, %i, 8; store %place, %i } }";
    let (_, counters) = Region::new(&[Mode::Spmd], "", body).try_run(4, 256, 4096).pop().unwrap().unwrap();
    assert_eq!((counters.barriers, counters.shared_bytes), (0, 0));
    assert!(counters.thread_instructions <= 10 * 4096, "{counters:?}");
}
