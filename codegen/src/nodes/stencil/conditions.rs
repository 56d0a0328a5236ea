//! The tests of a block at a boundary, in a form that leaves little to do in each row.

use polygpu_ir::{Binary, Builder, Compare, Type, Value};
use polygpu_poly::{Expr, Operator};

use super::Place;
use crate::nodes::index::Indices;
use crate::nodes::symbols::FRONT;

/// Each takes one bit of a mask.
const MAX_CLAUSES: usize = 31;

/// The value of a condition on a cell and a step.
///
/// In each clause, the terms on the row and the step are the same for a thread's points, and the others are the same
/// for its rows and stages. So each kind makes a mask that is shared or hoisted, and one operation joins the two.
pub fn test(builder: &mut Builder, indices: &mut Indices, place: &Place, condition: &Expr) -> Value {
    let Some(clauses) = clauses(condition) else {
        return indices.value(builder, condition);
    };
    let (time, mut parts) = (place.time.symbols(), Vec::<[Expr; 2]>::new());
    for clause in clauses {
        let (moving, fixed): (Vec<Expr>, Vec<Expr>) =
            clause.into_iter().partition(|term| term.uses(FRONT) || !term.symbols().is_disjoint(&time));
        let (moving, fixed) = (Expr::all(moving), Expr::all(fixed));
        match parts.iter_mut().find(|[known, _]| *known == moving) {
            Some([_, known]) => *known = known.clone().or(fixed),
            None => parts.push([moving, fixed]),
        }
    }
    if let [[moving, fixed]] = &parts[..] {
        return indices.value(builder, &moving.clone().and(fixed.clone()));
    }
    let [moving, fixed] = [0, 1].map(|kind| {
        let none = builder.int(Type::I32, 0);
        parts.iter().enumerate().fold(none, |mask, (bit, part)| {
            let (holds, bit) = (indices.value(builder, &part[kind]), builder.int(Type::I32, 1 << bit));
            let bit = builder.select(holds, bit, none);
            builder.binary(Binary::Or, mask, bit)
        })
    });
    let both = builder.binary(Binary::And, moving, fixed);
    builder.compare_int(Compare::Ne, both, 0)
}

/// The condition as alternatives that each list their terms, unless they are too many.
fn clauses(condition: &Expr) -> Option<Vec<Vec<Expr>>> {
    let clauses = match condition {
        Expr::Binary(Operator::Or, operands) => [clauses(&operands[0])?, clauses(&operands[1])?].concat(),
        Expr::Binary(Operator::And, operands) => {
            let (left, right) = (clauses(&operands[0])?, clauses(&operands[1])?);
            left.iter().flat_map(|left| right.iter().map(move |right| [&left[..], right].concat())).collect()
        }
        term => vec![vec![term.clone()]],
    };
    (clauses.len() <= MAX_CLAUSES).then_some(clauses)
}
