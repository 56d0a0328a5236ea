//! The host's part: how the steps are cut. That depends on nothing but the sizes, so every run sums in one order.

use polygpu_ir::{Binary, Builder, Type, Value};
use polygpu_schedule::{Reduction, Role};
use rustc_hash::FxHashMap;

use super::bins::count_bins;
use super::extent;
use crate::nodes::index::{Indices, Magnitude};
use crate::nodes::memory::Argument;
use crate::nodes::symbols::{PART_STEPS, PARTS, STEPS};
use crate::nodes::windows::WindowPart;

fn quotient_up(builder: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let sum = builder.binary(Binary::Add, dividend, divisor);
    let sum = builder.binary_int(Binary::Sub, sum, 1);
    builder.binary(Binary::UDiv, sum, divisor)
}

/// `dividend / divisor`, and at least 1.
fn each(builder: &mut Builder, dividend: u32, divisor: Value) -> Value {
    let (dividend, divisor) = (builder.int(Type::I64, dividend.into()), builder.binary_int(Binary::SMax, divisor, 1));
    let quotient = builder.binary(Binary::UDiv, dividend, divisor);
    builder.binary_int(Binary::SMax, quotient, 1)
}

/// The grid of a launch. Binds the symbols that its kernel takes. `given` has the other arguments.
pub fn blocks(
    builder: &mut Builder,
    indices: &mut Indices,
    reduction: &Reduction,
    given: &FxHashMap<Argument, Value>,
) -> [Value; 3] {
    let (one, sharers) = (builder.int(Type::I64, 1), i64::from(reduction.threads / reduction.lanes));
    let (mut steps, mut rows) = (one, [one; 2]);
    for dimension in 0..reduction.steps.dimensions {
        let length = indices.value(builder, &extent(&reduction.steps, dimension));
        steps = builder.binary(Binary::Mul, steps, length);
    }
    for (dimension, count) in rows.iter_mut().enumerate().take(reduction.rows.dimensions) {
        *count = indices.value(builder, &extent(&reduction.rows, dimension));
    }
    let [lanes, least, round] = [reduction.lanes.into(), sharers * i64::from(reduction.least_steps), sharers]
        .map(|number| builder.int(Type::I64, number));
    rows[0] = quotient_up(builder, rows[0], lanes);
    let tiles = builder.binary(Binary::Mul, rows[0], rows[1]);
    let (wanted, most) = (quotient_up(builder, steps, least), each(builder, reduction.most_blocks, tiles));
    let (mut parts, mut counts) = (builder.binary(Binary::SMin, wanted, most), Vec::new());
    for table in &reduction.tables {
        let extent = |dimension| Argument::Window { array: table.array, part: WindowPart::Count(dimension) };
        counts.push(count_bins(builder, table, |_, dimension| given[&extent(dimension)]));
        if !table.is_direct() {
            let room = each(builder, Reduction::TABLE_SLOTS, counts[counts.len() - 1]);
            parts = builder.binary(Binary::SMin, parts, room);
        }
    }

    // Whole rounds of a block keep every warp's loads aligned as the first one's are.
    let round_of_all = builder.binary(Binary::Mul, parts, round);
    let round_of_all = builder.binary(Binary::SMax, round_of_all, one);
    let rounds = quotient_up(builder, steps, round_of_all);
    let part_steps = builder.binary(Binary::Mul, rounds, round);
    for (symbol, value) in [(STEPS, steps), (PART_STEPS, part_steps), (PARTS, parts)] {
        indices.bind(symbol, value, Magnitude::default());
    }
    match reduction.role {
        Role::Accumulate(_) => [parts, rows[0], rows[1]],
        Role::Gather(table) => {
            let warp_size = builder.int(Type::I64, reduction.warp_size.into());
            [quotient_up(builder, counts[table], warp_size), one, one]
        }
        Role::Finish(_) => [one, rows[0], rows[1]],
    }
}
