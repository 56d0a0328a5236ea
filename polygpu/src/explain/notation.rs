//! The model's expressions as a person would write them.

use std::cmp::Ordering;

use polygpu_poly::{Bounds, Expr, Operator, Symbol};
use polygpu_scop::Scop;

/// A longer expression says nothing to a reader.
const LONGEST: usize = 64;
/// It stands for one, and for a range that is found at run time.
pub const ELLIPSIS: &str = "…";

/// How `left` compares with `right` once all parameters are large, if that is settled.
fn compare_when_large(left: &Expr, right: &Expr) -> Option<Ordering> {
    let difference = (left.clone() - right.clone()).linear()?;
    let growth = |(symbol, factor): (&Symbol, &i64)| matches!(symbol, Symbol::Parameter(_)).then(|| factor.cmp(&0));
    let mut growths = difference.coefficients.iter().map(growth);
    match growths.next() {
        None => Some(difference.constant.cmp(&0)),
        Some(first) => first.filter(|_| growths.all(|other| other == first)),
    }
}

/// `expr` without the cases that only arise for tiny sizes.
pub fn when_large(expr: &Expr) -> Expr {
    let operands: Vec<Expr> = expr.operands().iter().map(when_large).collect();
    match (expr, &operands[..]) {
        (&Expr::Binary(operator, _), [left, right]) => match (operator, compare_when_large(left, right)) {
            (Operator::Min | Operator::Max, _) => extreme(operator, &[left.clone(), right.clone()]),
            (Operator::AtMost, Some(order)) => Expr::Bool(order.is_le()),
            (Operator::Equal, Some(order)) => Expr::Bool(order.is_eq()),
            _ => left.clone().apply(operator, right.clone()),
        },
        (Expr::Select(_), [condition, then, otherwise]) => condition.clone().select(then.clone(), otherwise.clone()),
        _ => expr.clone(),
    }
}

/// The least or the greatest of some values, without those that cannot be it.
fn extreme(operator: Operator, values: &[Expr]) -> Expr {
    let beats = |one: &Expr, other: &Expr| {
        compare_when_large(one, other).is_some_and(if operator == Operator::Min {
            Ordering::is_le
        } else {
            Ordering::is_ge
        })
    };
    let (mut pending, mut kept) = (values.to_vec(), Vec::new());
    while let Some(value) = pending.pop() {
        if matches!(value, Expr::Binary(own, _) if own == operator) {
            pending.extend_from_slice(value.operands());
        } else if !kept.iter().any(|known| beats(known, &value)) {
            kept.retain(|known| !beats(&value, known));
            kept.insert(0, value);
        }
    }
    kept.into_iter().reduce(|all, next| all.apply(operator, next)).expect("a value is dropped only for another")
}

/// `text`, or an ellipsis if it is too long to read.
pub fn brief(text: String) -> String {
    if text.len() > LONGEST { ELLIPSIS.to_owned() } else { text }
}

/// `a[0 .. n - 1][1 .. m]`, or none for no elements.
pub fn section(scop: &Scop, array: usize, bounds: &Bounds) -> Option<String> {
    let mut usual = bounds.clone();
    usual.pieces.retain(|piece| when_large(&piece.present) != Expr::Bool(false));
    let usual = [&usual, bounds].into_iter().find(|bounds| !bounds.pieces.is_empty())?;
    let windowed = scop.windowed_dimensions(array);
    let range = |dimension| {
        let [first, last] = usual.widest_range(dimension).map(|end| brief(scop.describe(&when_large(&end), None)));
        match first == last {
            _ if windowed.contains(&dimension) => format!("[{ELLIPSIS}]"),
            true => format!("[{first}]"),
            false => format!("[{first} .. {last}]"),
        }
    };
    let ranges: String = (0..usual.dimensions).map(range).collect();
    Some(format!("{}{}", scop.arrays[array].source_name(), if scop.is_variable(array) { "" } else { &ranges }))
}

/// `128 x 16`
pub fn shape(extents: impl IntoIterator<Item = u32>) -> String {
    extents.into_iter().map(|extent| extent.to_string()).collect::<Vec<_>>().join(" x ")
}
