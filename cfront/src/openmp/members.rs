//! The members that a target region uses of a struct whose other members its clauses map.
//!
//! OpenMP leaves these without storage on the device, but programs rely on them: `map(s.sum)` with `i < s.count`.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{ClauseKind, Construct};
use crate::ast::{Expr, ExprKind, Place, Stmt, VariableId};

/// Where an lvalue lies in the struct that a variable is or points to.
fn offset_in(lvalue: &Expr, variable: VariableId) -> Option<i64> {
    match lvalue.kind {
        ExprKind::Member(offset) => Some(offset_in(&lvalue.operands[0], variable)? + offset),
        ExprKind::Deref => (lvalue.operands[0].variable() == Some(variable)).then_some(0),
        _ => (lvalue.variable() == Some(variable)).then_some(0),
    }
}

/// The bytes of a member of that struct. A flexible array has no end.
fn member_bytes(lvalue: &Expr, variable: VariableId) -> Option<Range<i64>> {
    let start = offset_in(lvalue, variable).filter(|_| matches!(lvalue.kind, ExprKind::Member(_)))?;
    let size = match lvalue.place {
        Place::Bits(bits) => Some((bits.shift + bits.width + 7) / 8),
        Place::Plain | Place::Volatile => lvalue.ty.size(),
    };
    Some(start..size.map_or(i64::MAX, |size| start + size))
}

/// The bytes of each member that the region names, and that none of its `map` clauses does.
pub fn unlisted_members(region: &Construct, variable: VariableId) -> Vec<Range<i64>> {
    let maps = region.clauses_naming(variable).filter(|(clause, _)| matches!(clause.kind, ClauseKind::Map(_)));
    let items = maps.map(|(_, item)| item).filter(|item| !region.is_behind_inner_pointer(item));
    let innermost_member = |item| region.selections(item).iter().rev().find_map(|part| member_bytes(part, variable));
    // An item that is no member is the whole struct.
    let Some(listed) = items.map(innermost_member).collect::<Option<Vec<_>>>() else {
        return Vec::new();
    };
    let members = || region.body.iter().flat_map(Stmt::parts).filter(|part| matches!(part.kind, ExprKind::Member(_)));
    let narrowed: FxHashSet<*const Expr> = members().map(|member| &raw const member.operands[0]).collect();
    let used = members().filter(|&member| !narrowed.contains(&std::ptr::from_ref(member)));
    let mut unlisted: Vec<Range<i64>> = (used.filter_map(|member| member_bytes(member, variable)))
        .filter(|used| used.end < i64::MAX && listed.iter().all(|it| it.end <= used.start || used.end <= it.start))
        .collect();
    unlisted.sort_by_key(|bytes| (bytes.start, bytes.end));
    unlisted.dedup();
    unlisted
}
