//! OpenMP's rules for how a variable gets into a target region.

use super::*;
use crate::ast::{Expr, ExprKind, Obstacle, Stmt};
use crate::source::Offset;
use crate::types::CType;

/// How a variable that the region names at `at`, and that is declared outside it, is passed.
pub fn capture(region: &Construct, unit: &Unit, id: VariableId, at: Offset) -> Result<Capture, Obstacle> {
    let variable = &unit.variables[id];
    let is_in = |matches: fn(&ClauseKind) -> bool| region.clauses_naming(id).any(|(clause, _)| matches(&clause.kind));
    let mapped = |mapping: Mapping| {
        // A constant may lie in memory that cannot be written.
        let is_read_only = variable.is_const && matches!(mapping.ty, MapType::From | MapType::ToFrom);
        Capture::Address(id, Some(if is_read_only { Mapping { ty: MapType::To, ..mapping } } else { mapping }))
    };
    let both_ways = mapped(Mapping::plain(MapType::ToFrom));
    // Each team would have its own copy of a value, and teams can talk through a variable only by atomics.
    let is_talked_through = || region.teams().is_some() && is_atomic_operand(region, id);
    let copied =
        || if variable.ty.scalar().is_none() || is_talked_through() { Capture::Copy(id) } else { Capture::Value(id) };

    let items: Vec<&Item> = (region.clauses_naming(id))
        .filter_map(|(clause, item)| matches!(clause.kind, ClauseKind::Map(_)).then_some(item))
        .collect();
    let is_own_storage = |item: &&Item| region.selections(item).iter().all(|part| part.storage() == Some(id));
    if items.iter().any(is_own_storage) {
        return Ok(Capture::Address(id, None));
    } else if !items.is_empty() && variable.ty.is_pointer() {
        return Ok(Capture::Pointer(id));
    } else if !items.is_empty() && !uses_other_members(region, id, &items) {
        return Ok(Capture::Address(id, None));
    } else if is_in(|kind| matches!(kind, ClauseKind::IsDevicePtr | ClauseKind::HasDeviceAddr)) {
        return Ok(if variable.ty.is_pointer() { Capture::Value(id) } else { Capture::DeviceAddress(id) });
    } else if is_in(|kind| matches!(kind, ClauseKind::Reduction(..) | ClauseKind::Lastprivate | ClauseKind::Linear))
        || unit.statics.get(&id).is_some_and(|found| found.declared == Some(Declared::Link))
    {
        return Ok(both_ways);
    } else if is_in(|kind| *kind == ClauseKind::Firstprivate) {
        return Ok(copied());
    }

    let category = match variable.ty {
        CType::Pointer(_) => Category::Pointer,
        CType::Array(..) | CType::Record { .. } => Category::Aggregate,
        _ => Category::Scalar,
    };
    let rule = region.directive.clauses.iter().find_map(|clause| match clause.kind {
        ClauseKind::Defaultmap(rule, chosen) if chosen.is_none_or(|chosen| chosen == category) => Some(rule),
        _ => None,
    });
    let refuse = |why: &str| Err(Obstacle::new(at, format!("`{}` needs a `map` clause, since {why}", variable.name)));
    match (rule.unwrap_or(ImplicitRule::Default), category) {
        (ImplicitRule::None, _) if !is_in(|kind| *kind == ClauseKind::Shared) => refuse("`defaultmap` is `none`"),
        _ if matches!(variable.ty, CType::Array(_, crate::types::Length::Unknown)) => refuse("its size is not known"),
        (ImplicitRule::Map(mapping), _) => Ok(mapped(mapping)),
        (ImplicitRule::Firstprivate, _) | (_, Category::Scalar) => Ok(copied()),
        (_, Category::Pointer) => Ok(Capture::Pointer(id)),
        (_, Category::Aggregate) => Ok(both_ways),
    }
}

fn is_atomic_operand(region: &Construct, variable: VariableId) -> bool {
    let constructs = region.body.iter().flat_map(Stmt::constructs);
    let atomics = constructs.filter(|construct| construct.directive.has(Leaf::Atomic));
    let targets = atomics.flat_map(|atomic| &atomic.body).flat_map(Stmt::parts).filter_map(Expr::target);
    let is_privatized =
        |construct: &Construct| construct.clauses_naming(variable).any(|(clause, _)| clause.kind != ClauseKind::Shared);
    targets.filter_map(Expr::variable).any(|target| target == variable) && !region.teams().is_some_and(is_privatized)
}

/// Whether the region uses more of a struct than the pointers through which these items are reached.
fn uses_other_members(region: &Construct, variable: VariableId, items: &[&Item]) -> bool {
    let member = |expr: &Expr| match expr.kind {
        ExprKind::Member(offset) if expr.operands[0].variable() == Some(variable) => Some(offset),
        _ => None,
    };
    let bases: Vec<i64> = items.iter().filter_map(|item| member(region.selections(item)[1])).collect();
    let parts = || region.body.iter().flat_map(Stmt::parts);
    let through_bases = parts().filter_map(member).filter(|offset| bases.contains(offset)).count();
    !bases.is_empty() && through_bases < parts().filter(|part| part.variable() == Some(variable)).count()
}
