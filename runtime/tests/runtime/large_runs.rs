//! Copies that several threads share, and launches that are replayed from a graph.

use serde_json::json;

use crate::process::on_both_drivers;
use crate::region::{Operand, Region, counting, matrix};

#[test]
fn large_copies_arrive_whole_and_leave_the_gaps_alone() {
    on_both_drivers(json!({ "offloaded": 3, "launches": 3 }), || {
        // One long row, rows that fill a piece unevenly, and rows that go backwards.
        for (rows, columns, stride) in [(1, 2_300_001, 0), (750, 3001, 3100), (750, 3001, -3100i64)] {
            let length = ((rows - 1) * stride.abs() + columns) as usize;
            let first = ((rows - 1) * (-stride).max(0)) as usize;
            let (from, mut to) = (counting(length), vec![0; length]);
            let shape = matrix(rows, columns, stride);
            let operands =
                [Operand::output(&raw mut to[first], &shape), Operand::input(&raw const from[first], &shape)];
            assert!(Region::new(&operands).increment());
            let is_written = |index: usize| rows == 1 || (index as i64 % stride.abs()) < columns;
            let wrong = (0..length).find(|&index| to[index] != if is_written(index) { from[index] + 1 } else { 0 });
            assert_eq!(wrong, None, "{rows} rows at a stride of {stride}");
        }
    });
}

#[test]
fn repeated_launches_all_run_in_their_order() {
    on_both_drivers(json!({ "offloaded": 1, "launches": 2 * 333 + 1 + 250 }), || {
        let mut elements = vec![0; 8];
        assert!(Region::in_place(&mut elements).run(|run| {
            // A period of two, which breaks in the middle of a graph, and then a period of one.
            for _ in 0..333 {
                run.increment(1, 8);
                run.increment(1, 4);
            }
            run.increment(1, 2);
            (0..250).for_each(|_| run.increment(1, 1));
            run.written(0, &[(0, 0, 1), (0, 7, 1)]);
        }));
        assert_eq!(elements, [917, 667, 666, 666, 333, 333, 333, 333]);
    });
}
