//! Row lengths that have two names. Swapped grids each have a `width` of their own, or a `sizeof` of a row.
//!
//! An array that is reached with one stride here and another there has two dimensions for its rows, and always seems to
//! overlap itself. So the two are taken to be equal, and that is checked.

use polygpu_ir::Value;
use polygpu_poly::{Expr, Symbol};

use crate::affine::Analysis;
use crate::{Assumption, AssumptionKind, ParameterSource, Scop};

/// Two invariants that are likely to be equal, the earlier first.
pub fn find(scop: &Scop) -> Option<[Value; 2]> {
    let written = (0..scop.arrays.len()).filter(|&array| scop.is_written(array));
    let mut pairs = written.flat_map(|array| {
        (0..scop.arrays[array].rank()).flat_map(move |one| (0..one).map(move |other| (array, [one, other])))
    });
    pairs.find_map(|(array, dimensions)| {
        let strides = dimensions.map(|dimension| &scop.arrays[array].strides[dimension]);
        let [one, other] = strides.map(Expr::symbols);
        let (own, others) = (*one.difference(&other).next()?, *other.difference(&one).next()?);
        let renamed = strides[1].substitute(&|symbol| (symbol == others).then_some(Expr::Symbol(own)));
        let uses_both = |subscripts: &[Expr]| dimensions.iter().all(|&dimension| subscripts[dimension] != Expr::Int(0));
        let is_alike = renamed == *strides[0] || one.len() > 1 && one.len() == other.len();
        if !is_alike || scop.accesses_to(array).any(|(_, access)| uses_both(&access.subscripts)) {
            return None;
        }
        let value = |symbol| match symbol {
            Symbol::Parameter(index) if let ParameterSource::Value(value) = scop.parameters[index as usize].source => {
                Some(value)
            }
            _ => None,
        };
        let mut values = [value(own)?, value(others)?];
        values.sort_by_key(|&value| scop.function.def_inst(value).map(|inst| scop.function.position(inst)));
        Some(values)
    })
}

/// Has the model use the first of each pair for both.
pub fn assume(analysis: &mut Analysis, pairs: &[[Value; 2]]) {
    for &pair in pairs {
        let [first, second] =
            pair.map(|value| Expr::parameter(analysis.parameter(ParameterSource::Value(value)) as usize));
        let kind = AssumptionKind::Never(first.equals(second).negated());
        analysis.assumptions.push(Assumption { loc: analysis.function.loc, kind });
    }
    for &[first, second] in pairs.iter().rev() {
        let same = analysis.affine(first);
        analysis.values.insert(second, same);
    }
}
