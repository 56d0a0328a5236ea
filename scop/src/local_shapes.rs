//! The dimensions of a local array. The runtime never sees its bytes, and so cannot check that different subscripts
//! are different ones.

use polygpu_ir::Loc;
use polygpu_poly::Expr;

use crate::affine::Analysis;
use crate::delinearize::Shape;
use crate::paths::Path;
use crate::{Result, obstacle};

/// Assumes that each subscript stays in its row. If one never does, as in a walk over all rows, the array has just one.
///
/// Each access comes with its domain.
pub fn confirm(analysis: &mut Analysis, shape: &mut Shape, accesses: &[(&Path, usize)], loc: Loc) -> Result<()> {
    let unit = i64::from(shape.unit);
    let in_units = |stride: &Expr| match *stride {
        Expr::Int(bytes) if bytes % unit == 0 => Some(bytes / unit),
        _ => None,
    };
    let Some(strides) = shape.strides.iter().map(in_units).collect::<Option<Vec<i64>>>() else {
        return obstacle(loc, "an access to a local array may be misaligned");
    };
    let last = strides.len() - 1;
    if last == 0 {
        return Ok(());
    }
    // The place of a member in its struct is part of the last subscript.
    let member = accesses.iter().map(|(path, _)| path.offset / unit).min().unwrap_or(0);
    let mut conditions = Vec::new();
    for (subscripts, &(path, domain)) in shape.subscripts.iter().zip(accesses) {
        let is_in_row = |dimension: usize| {
            let (first, width) = if dimension == last { (member, i64::from(path.ty.bytes()) / unit) } else { (0, 1) };
            let (length, place) =
                ((strides[dimension - 1] / strides[dimension]).abs(), subscripts[dimension].clone() - Expr::Int(first));
            Expr::Int(0).at_most(place.clone()).and(place.at_most(Expr::Int(length - width)))
        };
        let (condition, points) = (Expr::all((1..=last).map(is_in_row)), &analysis.domains[domain].set);
        let leaves_row = points.such_that(&condition.negated()).params();
        if !leaves_row.is_empty()? && points.params().is_subset(&leaves_row)? {
            for subscripts in &mut shape.subscripts {
                *subscripts = vec![Expr::sum(strides.iter().copied().zip(subscripts.drain(..)), 0)];
            }
            shape.strides = vec![Expr::Int(unit)];
            return Ok(());
        }
        conditions.push((domain, condition));
    }
    conditions.iter().try_for_each(|(domain, condition)| analysis.assume_condition(*domain, condition, loc))
}
