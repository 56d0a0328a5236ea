//! The run-time checks of a SCoP's assumptions, in interval arithmetic that notices its own overflow.

use polygpu_ir::{Binary, Builder, Compare, Op, Type, Value};
use polygpu_poly::{Expr, Operator, Symbol};
use polygpu_scop::AssumptionKind;

use super::index::{Indices, floor_division};
use super::preload::Invariants;

/// The least and the greatest value.
type Interval = [Value; 2];

/// Whether an assumption does not hold.
pub fn violation(builder: &mut Builder, invariants: &mut Invariants, assumption: &AssumptionKind) -> Value {
    let (counters, value, range) = match assumption {
        AssumptionKind::Never(condition) => return invariants.expr(builder, condition),
        AssumptionKind::Fits { counters, value, range } => (counters, value, range),
    };
    let has_points = invariants.expr(builder, &counters.present());
    let ranges =
        (0..counters.dimensions).map(|counter| counters.range(counter).map(|end| invariants.expr(builder, &end)));
    let ranges: Vec<Interval> = ranges.collect();
    invariants.prepare(builder, value);
    let mut checked = Checked::new(builder);
    let [least, greatest] = checked.interval(builder, &invariants.indices, value, &ranges);
    let (is_below, is_above) =
        (builder.compare_int(Compare::SLt, least, range[0]), builder.compare_int(Compare::SGt, greatest, range[1]));
    let is_outside = builder.binary(Binary::Or, is_below, is_above);
    let is_wrong = builder.binary(Binary::Or, is_outside, checked.overflowed);
    builder.binary(Binary::And, has_points, is_wrong)
}

pub struct Checked {
    /// Whether any operation so far has overflowed.
    pub overflowed: Value,
}

impl Checked {
    pub fn new(builder: &mut Builder) -> Checked {
        Checked { overflowed: builder.bool(false) }
    }

    fn operate(&mut self, builder: &mut Builder, op: Binary, left: Value, right: Value) -> Value {
        let overflows = builder.value(Op::Overflows(op), &[left, right], Type::Bool);
        self.overflowed = builder.binary(Binary::Or, self.overflowed, overflows);
        builder.binary(op, left, right)
    }

    /// An interval that holds `expr` while each counter is in its own.
    pub fn interval(
        &mut self,
        builder: &mut Builder,
        parameters: &Indices,
        expr: &Expr,
        counters: &[Interval],
    ) -> Interval {
        let mut operand = |position: usize| self.interval(builder, parameters, &expr.operands()[position], counters);
        let (operator, left, right) = match expr {
            Expr::Int(value) => return [builder.int(Type::I64, *value); 2],
            Expr::Symbol(Symbol::Counter(depth)) => return counters[*depth as usize],
            Expr::Symbol(symbol) => return [parameters.bound(*symbol).expect("its parameters have been prepared"); 2],
            Expr::Select(_) => {
                let ends = [operand(1), operand(2)].concat();
                return hull(builder, &ends);
            }
            Expr::Binary(operator, _) => (*operator, operand(0), operand(1)),
            Expr::Bool(_) => unreachable!("a condition is no number"),
        };
        match operator {
            Operator::Add => [0, 1].map(|side| self.operate(builder, Binary::Add, left[side], right[side])),
            Operator::Sub => [0, 1].map(|side| self.operate(builder, Binary::Sub, left[side], right[1 - side])),
            Operator::Mul => {
                let corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
                    .map(|(one, other)| self.operate(builder, Binary::Mul, left[one], right[other]));
                hull(builder, &corners)
            }
            Operator::Min => [0, 1].map(|side| builder.binary(Binary::SMin, left[side], right[side])),
            Operator::Max => [0, 1].map(|side| builder.binary(Binary::SMax, left[side], right[side])),
            Operator::FloorDiv => left.map(|end| floor_division(builder, end, right[0]).0),
            Operator::Div => left.map(|end| builder.binary(Binary::SDiv, end, right[0])),
            _ => {
                let (zero, greatest) = (builder.int(Type::I64, 0), builder.binary_int(Binary::Sub, right[0], 1));
                let may_be_negative = if operator == Operator::Rem {
                    builder.compare(Compare::SLt, left[0], zero)
                } else {
                    builder.bool(false)
                };
                let negative = builder.binary(Binary::Sub, zero, greatest);
                [builder.select(may_be_negative, negative, zero), greatest]
            }
        }
    }
}

fn hull(builder: &mut Builder, values: &[Value]) -> Interval {
    [Binary::SMin, Binary::SMax]
        .map(|op| values[1..].iter().fold(values[0], |extreme, &value| builder.binary(op, extreme, value)))
}
