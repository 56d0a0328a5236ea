//! OpenMP's mapping table, and the transfers that it causes.

use std::cell::Cell;
use std::thread;

use polygpu_abi::openmp::map::*;
use serde_json::json;

use crate::construct::*;
use crate::process::{FORCED, in_process, in_processes, on_both_drivers};

#[test]
fn only_the_first_and_the_last_reference_copy() {
    on_both_drivers(json!({ "bytes_to_device": 8, "bytes_to_host": 8, "launches": 2 }), || {
        let a = cells([1, 2]);
        enter(&[item(TO, &a)]);
        a[0].set(50);
        enter(&[item(TO, &a)]);
        bump(item(TO | FROM, &a), 0);
        bump(pointer(&a), 1);
        exit(&[item(FROM, &a)]);
        assert_eq!((values(&a), is_present(&a)), (vec![50, 2], true));
        exit(&[item(FROM, &a)]);
        assert_eq!((values(&a), is_present(&a)), (vec![2, 3], false));
    });
}

#[test]
fn always_and_update_copy_and_delete_ends_every_reference() {
    on_both_drivers(json!({}), || {
        let a = cells([1, 2, 3]);
        (0..3).for_each(|_| enter(&[item(TO, &a)]));
        a[0].set(10);
        bump(item(ALWAYS | TO | FROM, &a[..1]), 0);
        a[1].set(20);
        update(&[item(TO, &a[1])]);
        a.iter().skip(1).for_each(|element| element.set(0));
        update(&[item(FROM, &a[1..])]);
        assert_eq!(values(&a), [11, 20, 3]);
        bump(pointer(&a), 2);
        exit(&[item(DELETE, &a[..0])]);
        // What is not present is skipped.
        update(&[item(FROM, &a)]);
        exit(&[item(FROM, &a)]);
        assert_eq!((values(&a), is_present(&a)), (vec![11, 20, 3], false));
    });
}

#[test]
fn a_section_is_reached_from_its_base() {
    on_both_drivers(json!({ "bytes_to_device": 8, "bytes_to_host": 8 }), || {
        let a = cells([0; 6]);
        let section = |flags| item(flags, &a[2..4]).based_at(&a);
        enter(&[section(TO)]);
        bump(pointer(&a), 2);
        bump(pointer(&a[3]), 0);
        bump(pointer(&a[4]), -1i32 as usize);
        bump(item(IMPLICIT | TO | FROM, &a), 3);
        assert_eq!([1, 2, 3, 4].map(|index| is_present(&a[index])), [false, true, true, false]);
        exit(&[section(FROM)]);
        assert_eq!(values(&a), [0, 0, 1, 3, 0, 0]);
    });
}

#[test]
fn items_that_alias_share_one_mapping() {
    on_both_drivers(json!({}), || {
        let a = cells([1, 2, 3]);
        let items = [item(ARGUMENT | FROM, &a[1..2]), literal(0), item(TO, &a)];
        assert!(construct(&items).launch(c"bump", |_, _| {}));
        assert_eq!((values(&a), is_present(&a)), (vec![1, 3, 3], false));
    });
}

#[repr(C, align(16))]
struct Record {
    tag: [u8; 3],
    flag: Cell<u8>,
    count: Cell<u32>,
    elements: Cell<usize>,
    last: Cell<u32>,
}

fn record(elements: &Elements) -> Record {
    Record { tag: [0; 3], flag: 1.into(), count: 5.into(), elements: address(elements).into(), last: 9.into() }
}

#[test]
fn members_share_a_block_and_stay_aligned() {
    on_both_drivers(json!({ "bytes_to_device": 5, "bytes_to_host": 4 }), || {
        let s = record(&[]);
        enter(&[item(MEMBER | TO, &s.last).based_at(&s), item(MEMBER | TO, &s.flag).based_at(&s)]);
        bump(item(IMPLICIT | TO | FROM, &s), 4);
        assert!(!is_present(&s.tag));
        exit(&[item(MEMBER, &s.flag).based_at(&s), item(MEMBER | FROM, &s.last).based_at(&s)]);
        assert_eq!((s.last.get(), is_present(&s.last)), (10, false));
    });
}

#[test]
fn an_attached_pointer_keeps_its_value_on_each_side() {
    on_both_drivers(json!({}), || {
        let a = cells([7, 8]);
        let s = record(&a);
        let pointee = |flags| item(ATTACH | flags, &a).based_at(&s.elements);
        enter(&[pointee(TO), item(TO, &s)]);
        s.count.set(6);
        update(&[item(TO, &s)]);
        assert!(construct(&[pointer(&s.elements)]).launch(c"bump_through", |_, _| {}));
        bump(pointee(0), 1);
        bump(pointer(&s), 1);
        bump(pointer(&s), 4);
        exit(&[item(FROM, &s), pointee(FROM)]);
        assert_eq!((values(&a), s.elements.get(), s.count.get(), s.last.get()), (vec![8, 9], address(&a), 7, 10));
    });
}

#[test]
fn private_copies_and_device_addresses_hold_no_reference() {
    on_both_drivers(json!({}), || {
        let (a, others) = (cells([1]), cells([1; 3]));
        let absent = &others[1..2];
        let wanted = |place: &Elements| Item { flags: RETURN_ADDRESS, ..pointer(place) };
        let mut data = construct(&[wanted(&a), wanted(absent), item(TO | FROM, &a)]);
        wait(data.issue_enter());
        assert_eq!(data.items[1].base, address(absent));
        bump(literal(data.items[0].base), 0);
        bump(item(PRIVATE | TO, &a), 0);
        wait(data.issue_exit());
        assert_eq!((values(&a), is_present(&a)), (vec![2], false));
    });
}

#[test]
fn declared_variables_are_always_present_unless_linked() {
    on_both_drivers(json!({}), || {
        let (table, linked) = (cells([0, 0]), cells([3, 4]));
        (0..2).for_each(|_| register(c"table", &table));
        register(c"linked", &linked);
        assert_eq!((is_present(&table), is_present(&linked)), (true, false));
        bump(item(TO | FROM, &table), 1);
        exit(&[item(DELETE, &table)]);
        assert_eq!(values(&table), [0, 0]);
        update(&[item(FROM, &table)]);
        bump(item(TO | FROM, &linked), 0);
        // Its memory outlives the mapping, since device code names it.
        linked[0].set(0);
        bump(item(FROM, &linked), 1);
        assert_eq!([values(&table), values(&linked)], [[10, 21], [4, 5]]);
    });
}

#[test]
fn a_missing_wait_shows_on_the_simulator() {
    let outcome = in_process(FORCED, || {
        let a = cells([1]);
        let ticket = construct(&[item(TO, &a)]).issue_enter();
        a[0].set(2);
        wait(ticket);
        a[0].set(3);
        let ticket = construct(&[item(FROM, &a)]).issue_exit();
        assert_eq!(values(&a), [3]);
        wait(ticket);
        assert_eq!(values(&a), [2]);
    });
    outcome.expect(json!({ "offloaded": 1, "bytes_to_device": 4, "bytes_to_host": 4 }));
}

#[test]
fn pending_transfers_keep_their_order() {
    on_both_drivers(json!({}), || {
        // The large one is copied by a thread of its own.
        let (large, small) = (vec![Cell::new(1u32); 2 << 20], cells([5]));
        let uploads = [item(TO, &large[..]), item(TO, &small)].map(|item| construct(&[item]).issue_enter());
        bump(pointer(&large[..]), large.len() - 1);
        uploads.into_iter().for_each(|ticket| wait(ticket));
        small[0].set(0);
        let downloads = [item(FROM, &large[..]), item(FROM, &small)].map(|item| construct(&[item]).issue_exit());
        downloads.into_iter().rev().for_each(|ticket| wait(ticket));
        assert_eq!((values(&large[large.len() - 2..]), values(&small)), (vec![1, 2], vec![5]));
    });
}

#[test]
fn a_copy_that_threads_share_waits_for_the_copies_before_it() {
    on_both_drivers(json!({}), || {
        let large = vec![Cell::new(1u32); 2 << 20];
        enter(&[item(TO, &large[..])]);
        large[0].set(5);
        let ticket = construct(&[item(TO, &large[0])]).issue_update();
        exit(&[item(FROM, &large[..])]);
        wait(ticket);
        assert_eq!(values(&large[..2]), [5, 1]);
    });
}

#[test]
fn threads_that_map_the_same_memory_lose_nothing() {
    on_both_drivers(json!({ "offloaded": 400 }), || {
        let a = cells([0; 8]);
        let shared = item(TO | FROM, &a);
        thread::scope(|scope| (0..8).for_each(|own| _ = scope.spawn(move || (0..50).for_each(|_| bump(shared, own)))));
        assert_eq!((values(&a), is_present(&a)), (vec![50; 8], false));
    });
}

#[test]
fn an_error_names_the_variable_and_the_line() {
    let small = format!("{FORCED} POLYGPU_SIM_MEMORY=1000");
    let outcomes = in_processes([FORCED, FORCED, FORCED, FORCED, FORCED, &small], |index| {
        let (a, s) = (cells([0; 300]), record(&[]));
        enter(&[item(TO, &a[..2]).named(c"a[:2]"), item(MEMBER, &s.count).based_at(&s).named(c"s.count")]);
        let members = [item(MEMBER, &s.flag), item(MEMBER, &s.last)].map(|member| member.based_at(&s));
        let wrong: [&[Item]; 6] = [
            &[item(TO, &a[1..3])],
            &[item(PRESENT, &a[5])],
            &[Item { bytes: -4, ..item(TO, &a) }],
            &[Item { base: 0, start: 8, ..item(TO, &a) }],
            &members,
            &[item(TO, &a[2..])],
        ];
        let items = wrong[index].iter().map(|item| item.named(c"wrong")).collect();
        Construct { line: 9, device: 0, items }.issue_enter();
    });
    let causes = [
        "overlaps the mapped `a[:2]`",
        "not present",
        "-4 bytes",
        "null pointer",
        "apart from `s.count`",
        "OUT_OF_MEMORY",
    ];
    for (outcome, cause) in outcomes.iter().zip(causes) {
        outcome.expect_stop(&["maps.c:9: in `work`: `wrong`", cause]);
    }
}
