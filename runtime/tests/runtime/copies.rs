//! Copies touch exactly the bytes that they must, whatever the shape.

use std::slice;

use libc::{PROT_NONE, PROT_READ};
use polygpu_abi::ArrayKind;
use polygpu_runtime::RUNTIME;
use serde_json::json;

use crate::process::on_both_drivers;
use crate::region::{Operand, Region, counting, matrix, page, pages, small_region_is_offloaded};

const WRITABLE: i32 = PROT_READ | libc::PROT_WRITE;
const STATUS_BYTES: usize = 8;

#[test]
fn kernels_find_each_element_where_the_pitches_say() {
    on_both_drivers(json!({ "offloaded": 6, "launches": 6 }), || {
        for (columns, stride) in [(1, 3), (7, 7), (33, 40), (200, 200), (200, -250), (5, -5)] {
            let (from, mut to) = (counting(8000), vec![0; 8000]);
            let shape = [(-2..=9, stride), (3..=columns + 2, 1)];
            let operands = [Operand::output(&raw mut to[4000], &shape), Operand::input(&raw const from[4000], &shape)];
            assert!(Region::new(&operands).increment());
            let mut expected = vec![0; 8000];
            for index in (-2..=9).flat_map(|row| (3..columns + 3).map(move |column| 4000 + row * stride + column)) {
                expected[index as usize] = from[index as usize] + 1;
            }
            assert!(to == expected, "{columns} columns at a stride of {stride}");
        }
    });
}

#[test]
fn the_first_element_and_wide_rows_are_aligned() {
    on_both_drivers(json!({ "bytes_to_device": 0, "bytes_to_host": 0 }), || {
        let scratch = |columns| {
            Operand::input(std::ptr::null(), &[(1..=4, 0), (1..=columns, 1)])
                .with(|info| info.kind = ArrayKind::Scratch)
        };
        assert!(Region::new(&[3, 33, 1000].map(scratch)).run(|run| {
            let pitches: Vec<_> = run.arrays.iter().map(|array| array.dimensions[0].pitch as u64).collect();
            assert_eq!(pitches, [12, 160, 4096]);
            assert!(run.arrays.iter().zip(pitches).all(|(array, pitch)| (array.origin + pitch + 4) % 256 == 0));
        }));
    });
}

type Subscripts = [(i64, i64, i64); 3];

/// Copies a box in and clears the host's memory, so that what is there afterwards is what was copied back.
fn check_round_trip(counts: [i64; 3], strides: [i64; 2], boxes: &[Subscripts]) {
    let reach = |index: usize| (counts[index] - 1) * strides[index];
    let base = -reach(0).min(0) - reach(1).min(0);
    let original = counting((reach(0).abs() + reach(1).abs() + counts[2]) as usize);
    let mut memory = original.clone();
    let start = memory.as_mut_ptr();
    let shape = [(0..=counts[0] - 1, strides[0]), (0..=counts[1] - 1, strides[1]), (0..=counts[2] - 1, 1)];
    assert!(Region::new(&[Operand::input(start.wrapping_add(base as usize), &shape).updated()]).run(|run| {
        run.await_copies();
        // SAFETY: these are the vector's elements.
        unsafe { start.write_bytes(0, original.len()) };
        boxes.iter().for_each(|subscripts| run.written(0, subscripts));
    }));
    let mut expected = vec![0; original.len()];
    for subscripts in boxes {
        let [planes, rows, columns] = subscripts.map(|(first, last, step)| (first..=last).step_by(step as usize));
        for row in planes.flat_map(|plane| rows.clone().map(move |row| base + plane * strides[0] + row * strides[1])) {
            columns.clone().for_each(|column| expected[(row + column) as usize] = original[(row + column) as usize]);
        }
    }
    assert!(memory == expected, "{counts:?} at strides of {strides:?}: {:?}", &boxes[..boxes.len().min(5)]);
}

#[test]
fn only_written_boxes_come_back() {
    on_both_drivers(json!({ "offloaded": 300 }), || {
        let mut state = 1u64;
        let mut below = |limit: i64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as i64 % limit
        };
        for _ in 0..300 {
            let width = [4, 40, 400][below(3) as usize];
            let counts = [1 + below(5), 1 + below(30), 1 + below(width)];
            let inner = counts[2] + below(2) * 3;
            let (rows, planes) = (inner * counts[1] + below(2), inner * counts[0]);
            let strides = [[rows, inner], [inner, planes]][below(2) as usize].map(|stride| stride * (1 - 2 * below(2)));
            let boxes: Vec<_> = (0..below(4))
                .map(|_| {
                    counts
                        .map(|count| [(0, count - 1, 1), (below(count), below(count), 1 + below(3))][below(2) as usize])
                })
                .collect();
            check_round_trip(counts, strides, &boxes);
        }
    });
}

#[test]
fn boxes_may_be_larger_than_the_staging_buffer() {
    on_both_drivers(json!({ "offloaded": 5 }), || {
        let only = (0, 0, 1);
        check_round_trip([1, 1, 1_200_000], [0, 0], &[[only, only, (1, 1_199_999, 7)]]);
        check_round_trip([1, 12_000, 100], [0, -101], &[[only, (0, 11_999, 1), (1, 98, 1)]]);
        check_round_trip([1, 3, 600_000], [0, -600_000], &[[only, (0, 2, 1), (1, 599_999, 1)]]);
        check_round_trip([1, 2000, 600], [0, 600], &[[only, (0, 1999, 1), (7, 7, 1)]]);
        let columns: Vec<_> = (0..1000).map(|column| [only, (column, 999, 1), (column, column, 1)]).collect();
        check_round_trip([1, 1000, 1000], [0, 1000], &columns);
    });
}

#[test]
fn a_triangle_is_fetched_as_one_hull() {
    on_both_drivers(json!({ "bytes_to_device": 128 * 128 * 4, "bytes_to_host": 128 * 128 * 4 + STATUS_BYTES }), || {
        let rows: Vec<_> = (0..128).map(|row| [(0, 0, 1), (row, row, 1), (0, row, 1)]).collect();
        check_round_trip([1, 128, 128], [0, 128], &rows);
    });
}

#[test]
fn a_column_of_a_wide_matrix_is_fetched_alone() {
    on_both_drivers(json!({ "bytes_to_host": 400 + STATUS_BYTES }), || {
        check_round_trip([1, 100, 1000], [0, 1000], &[[(0, 0, 1), (0, 99, 1), (5, 5, 1)]])
    });
}

#[test]
fn pages_between_rows_are_left_alone() {
    on_both_drivers(json!({ "offloaded": 2 }), || {
        let start =
            pages(&[PROT_NONE, WRITABLE, PROT_NONE, WRITABLE, PROT_READ, WRITABLE, PROT_NONE]).wrapping_add(page());
        for columns in [page() as i64, 3] {
            let operand = Operand::input(start, &matrix(3, columns, 2 * page() as i64)).updated();
            assert!(Region::new(&[operand.with(|info| info.conditional_reads = true)]).increment());
        }
        // SAFETY: the row is readable.
        let last_row = unsafe { slice::from_raw_parts(start.add(4 * page()), 4) };
        let added: Vec<_> =
            last_row.iter().zip(&counting(6 * page())[5 * page()..]).map(|(new, old)| new - old).collect();
        assert_eq!(added, [2, 2, 2, 1]);
    });
}

#[test]
fn unreadable_pages_are_skipped() {
    on_both_drivers(json!({ "bytes_to_device": 4 * (4 * page() - 5) }), || {
        let start = pages(&[PROT_READ, PROT_READ, PROT_NONE, PROT_READ, PROT_NONE, PROT_READ, PROT_NONE]);
        let (length, mut to) = (page() as i64, vec![0; 2 * page() - 5]);
        let from = Operand::input(start.wrapping_add(5), &matrix(2, 3 * length, 3 * length));
        let output = Operand::output(to.as_mut_ptr(), &matrix(1, to.len() as i64, 0));
        assert!(Region::new(&[output, from]).increment());
        assert!(to == counting(2 * page() + 1)[6..]);
    });
}

#[test]
fn conditional_reads_need_every_page() {
    on_both_drivers(json!({ "last_decline": "memory that the region might read is unreadable" }), || {
        let start = pages(&[PROT_READ, PROT_NONE]);
        for (length, expected) in [(page(), true), (page() + 1, false)] {
            let operand =
                Operand::input(start, &matrix(1, length as i64, 0)).with(|info| info.conditional_reads = true);
            assert_eq!(Region::new(&[operand]).run(|_| {}), expected);
        }
    });
}

#[test]
fn a_declined_run_leaves_no_copy_in_flight() {
    on_both_drivers(json!({}), || {
        let (first, second) = (pages(&[PROT_READ]), pages(&[PROT_NONE]));
        let input = |start| Operand::input(start, &matrix(1, 100, 0)).with(|info| info.conditional_reads = true);
        assert!(!Region::new(&[input(first), input(second)]).run(|_| {}));
        // SAFETY: the page is the test's own, and it does not use it again.
        assert_eq!(unsafe { libc::mprotect(first.cast(), page() * 4, PROT_NONE) }, 0);
        assert!(small_region_is_offloaded(|region| region.image.line += 1));
    });
}

#[test]
fn only_flagged_elements_come_back() {
    on_both_drivers(json!({ "offloaded": 1 }), || {
        // The box is larger than the staging buffer, and the kernel writes only in its first page.
        let to = pages(&[WRITABLE, PROT_READ, PROT_NONE]);
        let from: Vec<u32> = (0..400).map(|index| index / 3).collect();
        let output = Operand::output(to.wrapping_add(150 - 2), &[(-1..=5000, 150), (2..=101, 1)]);
        let operands = [output.with(|info| info.masked = true), Operand::input(from.as_ptr(), &matrix(4, 100, 100))];
        assert!(Region::new(&operands).run(|run| run.increment(4, 100)));
        let mut expected = counting(page());
        for (index, value) in from.iter().enumerate().filter(|(_, value)| *value % 2 == 1) {
            expected[index / 100 * 150 + index % 100] = value + 1;
        }
        // SAFETY: the page is readable.
        assert!(unsafe { slice::from_raw_parts(to, page()) } == expected);
    });
}

#[test]
fn speculative_reads_never_fault() {
    let start = pages(&[PROT_READ, PROT_NONE]);
    let read = |from: *const u32| {
        let mut value = [0u32; 2];
        // SAFETY: there is room for eight bytes.
        (unsafe { (RUNTIME.try_read)(value.as_mut_ptr().cast(), from.cast(), 8) } == 1).then_some(value)
    };
    assert_eq!(read(start.wrapping_add(1)), Some([0x0101_0001, 0x0101_0002]));
    assert_eq!(read(start.wrapping_add(page() - 1)), None);
    for address in [0, 1 << 60, usize::MAX - 3] {
        assert_eq!(read(std::ptr::without_provenance(address)), None);
    }
}
