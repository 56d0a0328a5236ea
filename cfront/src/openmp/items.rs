//! Checks that the items of a construct's clauses have types and shapes that the clauses can take.

use super::{ClauseKind, Construct, Item, Leaf, SelectorKind};
use crate::ast::{Obstacle, Place, Unit};
use crate::types::{CType, Length};

pub fn check(construct: &Construct, unit: &Unit) -> Result<(), Obstacle> {
    for (clause, item) in construct.directive.items() {
        let variable = &unit.variables[construct.variable(item)];
        let takes_pointer = matches!(clause.kind, ClauseKind::IsDevicePtr | ClauseKind::UseDevicePtr);
        let is_kept_apart = |kind: &ClauseKind| {
            let is_target_only = construct.directive.leaves == [Leaf::Target];
            is_target_only && matches!(kind, ClauseKind::Private | ClauseKind::Firstprivate | ClauseKind::IsDevicePtr)
        };
        let is_mapped = || {
            construct
                .clauses_naming(construct.variable(item))
                .any(|(other, named)| matches!(other.kind, ClauseKind::Map(_)) && named.selectors.is_empty())
        };
        let naming = construct.clauses_naming(construct.variable(item));
        let reductions = naming.filter(|(other, _)| matches!(other.kind, ClauseKind::Reduction(..)));
        let problem = if takes_pointer && variable.ty.inner().is_none() {
            Some("is no pointer")
        } else if is_kept_apart(&clause.kind) && is_mapped() {
            Some("is in a `map` clause too")
        } else if reductions.count() > 1 {
            Some("is in more than one reduction")
        } else {
            shape_problem(construct, item, unit)
        };
        if let Some(problem) = problem {
            return Err(Obstacle::new(item.span.start, format!("in `{}`, `{}` {problem}", clause.name, variable.name)));
        }
    }
    Ok(())
}

fn shape_problem(construct: &Construct, item: &Item, unit: &Unit) -> Option<&'static str> {
    let selections = construct.selections(item);
    if selections.iter().any(|selected| matches!(selected.place, Place::Bits(_))) {
        return Some("has a bit-field selected, which has no address");
    }
    // Whether an earlier section may have more than one element, and whether it surely has.
    let (mut may_be_long, mut is_long) = (false, false);
    for ((selector, base), [lower, length]) in item.selectors.iter().zip(selections).zip(construct.bounds(item)) {
        let is_section = matches!(selector.kind, SelectorKind::Section { .. });
        let is_open = is_section && length.is_none();
        let (lower, length) = (
            lower.map_or(Some(0), |lower| lower.widened_integer(unit)),
            length.and_then(|length| length.widened_integer(unit)),
        );
        let length = if is_section { length } else { Some(1) };
        let is_partial = match base.ty {
            CType::Array(_, Length::Fixed(size)) => length.is_some_and(|length| length != size),
            _ => false,
        } || lower.is_some_and(|lower| lower != 0);
        let is_subscript = is_section || matches!(selector.kind, SelectorKind::Element);
        match base.ty {
            CType::Pointer(_) | CType::Array(_, Length::Unknown) if is_open => {
                return Some("has a section whose length must be given");
            }
            _ if length.is_some_and(|length| length < 0) => return Some("has a section of negative length"),
            _ if may_be_long && (base.ty.is_pointer() || !is_subscript) || is_long && is_partial => {
                return Some("has a section that is not contiguous");
            }
            _ => {}
        }
        may_be_long |= length != Some(1);
        is_long |= length.is_some_and(|length| length > 1);
    }
    None
}
