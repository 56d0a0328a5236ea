//! The directive that stays in the text, with a false `if` clause. So the host compiler checks it, and a `target`
//! region that does not go to a device runs under the host's own OpenMP.

use std::collections::BTreeSet;

use polygpu_abi::openmp::HOST_DEVICE;

use super::Host;
use super::text::own;
use crate::openmp::{Clause, ClauseKind, Construct, Item, Leaf, Selector};

/// Whether an item of a `map` clause is hidden from the host compiler: one that is a member behind a pointer, or that a
/// member or an element points to. Maps mean nothing on the host, and gcc 12 crashes on some of these and miscompiles
/// others: under `map(p->second)` its region takes the member's address for `p`.
fn is_hidden(construct: &Construct, item: &Item) -> bool {
    construct.is_behind_inner_pointer(item)
        || construct.selected_types(item)[0].is_pointer() && item.selectors.iter().any(Selector::is_member)
}

impl Host<'_> {
    /// The directive as it was written, but for the host.
    pub(super) fn on_host(&self, number: usize) -> String {
        let construct = self.program.constructs[number].construct;
        let directive = &construct.directive;
        let mut words = directive.name.clone();
        for clause in &directive.clauses {
            match clause.kind {
                // The condition has been evaluated, and has chosen the device.
                ClauseKind::If(None) if directive.has(Leaf::Parallel) => {
                    let device = own("device", number);
                    words += &format!(" firstprivate({device}) if(parallel: {device} != {HOST_DEVICE})");
                }
                ClauseKind::If(leaf) if leaf.is_none_or(|leaf| leaf == directive.leaves[0]) => {}
                // A task may run at once. gcc 12 crashes on some that it defers, and copies arrays late for others.
                ClauseKind::Nowait if directive.clause(&ClauseKind::Depend).is_none() => {}
                ClauseKind::Map(_) if !clause.span.is_empty() => words += &self.map_on_host(number, clause),
                _ => words += &format!(" {}", self.text(&clause.span)),
            }
        }
        if directive.clauses.iter().any(|clause| matches!(clause.kind, ClauseKind::Defaultmap(..))) {
            words += &self.stand_ins(construct);
        }
        let modifier = if directive.has(Leaf::Target) { "target: " } else { "" };
        self.pragma(number, &format!("{words} if({modifier}0)"))
    }

    /// A `map` clause without its hidden items.
    fn map_on_host(&self, number: usize, clause: &Clause) -> String {
        let construct = self.program.constructs[number].construct;
        let directive = &construct.directive;
        let shown = clause.items.iter().filter(|item| !is_hidden(construct, item));
        let mut items: Vec<String> = shown.map(|item| self.text(&item.span)).collect();
        let first = directive.clauses.iter().find(|other| matches!(other.kind, ClauseKind::Map(_)));
        if items.is_empty() && !directive.has(Leaf::Target) && first.is_some_and(|first| first.span == clause.span) {
            // A data construct must have an item.
            items.push(own("device", number));
        }
        let opening = self.text(&(clause.span.start..clause.items[0].span.start));
        if items.is_empty() { String::new() } else { format!(" {opening}{})", items.join(", ")) }
    }

    /// Clauses for the variables that only hidden items name, since `defaultmap` must not apply to them.
    fn stand_ins(&self, construct: &Construct) -> String {
        let is_hidden_map =
            |(clause, item): &(&Clause, &Item)| matches!(clause.kind, ClauseKind::Map(_)) && is_hidden(construct, item);
        let hidden = construct.directive.items().filter(is_hidden_map).map(|(_, item)| construct.variable(item));
        let is_unnamed = |&variable: &_| {
            construct.clauses_naming(variable).all(|named| named.0.kind == ClauseKind::Shared || is_hidden_map(&named))
        };
        let stand_in = |id| {
            let variable = &self.program.unit.variables[id];
            format!(" map(alloc: {}{})", variable.name, if variable.ty.inner().is_some() { "[:0]" } else { "" })
        };
        hidden.filter(is_unnamed).collect::<BTreeSet<_>>().into_iter().map(stand_in).collect()
    }
}
