//! The data-sharing clauses: private copies, their first values, and their last.

use std::collections::{BTreeMap, BTreeSet};

use polygpu_ir::{Sharing, Type, Value};

use super::super::{Lowered, Lowering};
use super::construct::Plan;
use super::library::{fill, load_element, word};
use super::reduction::Partial;
use crate::ast::{Expr, ExprKind, Stmt, StmtKind, VariableId};
use crate::openmp::{Capture, Clause, ClauseKind, Construct, Leaf, Nest, capture};
use crate::source::Offset;
use crate::types::CType;

/// What a private copy has to do with its original.
#[derive(Clone, Copy, Default)]
struct Ties {
    first: bool,
    last: bool,
}

/// A variable that is its first value plus a stride for each iteration.
struct Linear {
    address: Value,
    first: Value,
    stride: Value,
}

/// The private copies of one construct.
#[derive(Default)]
pub struct Privates<'u> {
    /// What each variable was before, if it was a local.
    hidden: Vec<(VariableId, Option<Value>)>,
    /// Each variable with the addresses of its original and its copy.
    last: Vec<(VariableId, [Value; 2])>,
    linear: Vec<Linear>,
    partials: Vec<Partial<'u>>,
}

impl Privates<'_> {
    pub fn has_last(&self) -> bool {
        !self.last.is_empty()
    }

    pub fn has_linear(&self) -> bool {
        !self.linear.is_empty()
    }
}

/// The variables that a statement names and does not declare.
fn outer_variables(body: &Stmt) -> BTreeSet<VariableId> {
    let mut named: BTreeSet<VariableId> = body.variables().collect();
    for statement in body.walk() {
        if let StmtKind::Declare { variables, .. } = &statement.kind {
            variables.iter().for_each(|declarator| _ = named.remove(&declarator.variable));
        }
    }
    named
}

/// Whether a statement may write a variable or a part of it. Each subscript of it uses up one of its addresses.
fn may_modify(body: &Stmt, variable: VariableId) -> bool {
    let is_inside = |object: &Expr| object.storage() == Some(variable);
    let addresses =
        body.parts().filter(|part| matches!(part.kind, ExprKind::AddressOf) && is_inside(&part.operands[0]));
    let subscripts = body.parts().filter(|part| matches!(part.kind, ExprKind::Deref) && is_inside(part));
    body.parts().filter_map(Expr::target).any(is_inside) || addresses.count() > subscripts.count()
}

impl<'a> Lowering<'_, 'a> {
    /// Whether a loop may write a variable of the code around it that it has no copy of.
    pub(super) fn modifies_locals(&self, construct: &Construct, nest: Option<&Nest>) -> bool {
        let is_copied = |variable| {
            construct.clauses_naming(variable).next().is_some()
                || nest.is_some_and(|nest| nest.counters.contains(&variable))
        };
        construct.body.iter().any(|body| {
            let mut locals = outer_variables(body).into_iter().filter(|variable| self.locals.contains_key(variable));
            locals.any(|variable| !is_copied(variable) && may_modify(body, variable))
        })
    }

    /// Whether a task that says nothing about a variable shares it.
    fn is_shared_with_tasks(&self, variable: VariableId, at: Offset) -> bool {
        match (&self.enclosing.shared, self.locals.get(&variable), self.enclosing.region) {
            (Some(shared), address, _) => shared.get(&variable) == address,
            (None, Some(_), _) => false,
            (None, None, Some(region)) if !self.is_static_here(variable) => {
                matches!(capture(region, self.unit, variable, at), Ok(Capture::Address(..) | Capture::DeviceAddress(_)))
            }
            (None, None, _) => true,
        }
    }

    /// The variables of which the construct's threads have copies, but for reductions.
    fn copies(&self, construct: &Construct, nest: Option<&Nest>, plan: Plan) -> BTreeMap<VariableId, Ties> {
        let (directive, mut copies) = (&construct.directive, BTreeMap::<VariableId, Ties>::new());
        let Some(body) = &construct.body else { return copies };
        let is_counter = |variable| nest.is_some_and(|nest| nest.counters.contains(&variable));
        for (clause, item) in directive.items() {
            let variable = construct.variable(item);
            let ties = match clause.kind {
                ClauseKind::Private => Ties::default(),
                ClauseKind::Firstprivate => Ties { first: true, last: false },
                // A loop that runs in order may have no iterations, and then copies out what it has copied in.
                ClauseKind::Lastprivate => Ties { first: plan.sharing.is_none(), last: true },
                ClauseKind::Linear => Ties { first: !is_counter(variable), last: true },
                _ => continue,
            };
            let known = copies.entry(variable).or_default();
            *known = Ties { first: known.first || ties.first, last: known.last || ties.last };
        }
        if directive.has(Leaf::Target) {
            // The host has made a copy for the region, and that one does for all who only read it.
            let needs_no_more = |variable| {
                matches!(capture(construct, self.unit, variable, 0), Ok(Capture::Copy(_)))
                    && (directive.leaves.len() == 1 || !may_modify(body, variable))
            };
            copies.retain(|&variable, ties| ties.last || !ties.first || !needs_no_more(variable));
        }
        let is_named =
            |variable| construct.clauses_naming(variable).any(|(clause, _)| !matches!(clause.kind, ClauseKind::Map(_)));
        let default = directive.clauses.iter().find_map(|clause| match clause.kind {
            ClauseKind::Default { is_initialized } => Some(is_initialized),
            _ => None,
        });
        let is_task = (directive.has(Leaf::Task) || directive.has(Leaf::Taskloop))
            && directive.clause(&ClauseKind::DefaultShared).is_none();
        if nest.is_none() && default.is_none() && !is_task {
            return copies;
        }
        for variable in outer_variables(body) {
            if is_counter(variable) {
                let is_kept = (directive.has(Leaf::Simd) || directive.has(Leaf::Loop)) && self.is_read_later(variable);
                copies.entry(variable).or_insert(Ties { first: false, last: is_kept });
            } else if !is_named(variable)
                && (default.is_some() || is_task && !self.is_shared_with_tasks(variable, body.span.start))
            {
                copies.insert(variable, Ties { first: default.unwrap_or(true), last: false });
            }
        }
        copies
    }

    /// Whether anything may read the value that a loop leaves in its counter.
    fn is_read_later(&self, counter: VariableId) -> bool {
        let region = self.enclosing.region;
        let is_mapped = |region| matches!(capture(region, self.unit, counter, 0), Ok(Capture::Address(..)));
        let is_used = match region {
            Some(region) => self.uses_beyond_counting(region, counter),
            None => self.mentions_beyond_counting(&self.definition.body, counter),
        };
        is_used
            || !self.locals.contains_key(&counter) && (self.is_static_here(counter) || region.is_some_and(is_mapped))
    }

    fn uses_beyond_counting(&self, construct: &Construct, counter: VariableId) -> bool {
        let nest = construct.directive.governs_loops().then(|| Nest::new(construct, self.unit).ok()).flatten();
        let is_copied_out =
            |(clause, _): (&Clause, _)| !matches!(clause.kind, ClauseKind::Private | ClauseKind::Shared);
        construct.clauses_naming(counter).any(is_copied_out)
            || !nest.is_some_and(|nest| nest.counters.contains(&counter))
                && construct.body.iter().any(|body| self.mentions_beyond_counting(body, counter))
    }

    fn mentions_beyond_counting(&self, statement: &Stmt, counter: VariableId) -> bool {
        if let Some(construct) = statement.construct() {
            return self.uses_beyond_counting(construct, counter);
        }
        let mut inner = statement.children().into_iter().chain(statement.statements_in_expressions());
        statement.expressions().iter().any(|expr| expr.mentions(counter))
            || inner.any(|inner| self.mentions_beyond_counting(inner, counter))
    }

    /// Until the construct ends, the variable is at `address`.
    pub(super) fn rebind(&mut self, privates: &mut Privates, variable: VariableId, address: Value) {
        self.name(address, variable);
        privates.hidden.push((variable, self.locals.insert(variable, address)));
    }

    pub(super) fn privatize(
        &mut self,
        construct: &Construct,
        nest: Option<&Nest>,
        plan: Plan,
    ) -> Lowered<Privates<'a>> {
        let (directive, at) = (&construct.directive, construct.directive.span.start);
        let mut privates = Privates::default();
        let mut strides = BTreeMap::new();
        for (clause, item) in
            directive.items().filter(|(clause, _)| clause.kind == ClauseKind::Linear && plan.sharing.is_some())
        {
            let step = clause.expression.as_ref().map(|span| self.clause_value(construct, span, false));
            let step = step.unwrap_or_else(|| Ok(self.at(at).int(Type::I64, 1)))?;
            strides.insert(construct.variable(item), self.scaled(step, construct.expr(&item.span))?);
        }
        let is_collective = plan.sharing.is_some() || plan.forks || directive.has(Leaf::Teams);
        for (clause, item) in directive.items().filter(|_| is_collective && !directive.has(Leaf::Taskloop)) {
            if let ClauseKind::Reduction(..) = clause.kind {
                let partial = self.begin_reduction(construct, (clause, item), &mut privates)?;
                privates.partials.extend(partial);
            }
        }
        let copies = self.copies(construct, nest, plan);
        for (&variable, ties) in &copies {
            let original = (ties.first || ties.last).then(|| self.variable_address(variable, Some(at)));
            let copy = self.allocate_like(variable, at)?;
            self.rebind(&mut privates, variable, copy);
            let Some(original) = original else { continue };
            if ties.first {
                self.copy_variable(variable, [copy, original], at)?;
            }
            privates.last.extend(ties.last.then_some((variable, [original, copy])));
            if let Some(&stride) = strides.get(&variable).filter(|_| ties.first) {
                let ty = self.scalar(&self.unit.variables[variable].ty, at)?;
                privates.linear.push(Linear { address: copy, first: self.builder.load(ty, copy), stride });
            }
        }
        // Nobody may copy out before all have copied in.
        if matches!(plan.sharing, Some(Sharing::Threads | Sharing::Both))
            && copies.values().any(|ties| ties.first && ties.last)
        {
            self.at(at).omp_barrier();
        }
        Ok(privates)
    }

    pub(in super::super) fn allocate_like(&mut self, id: VariableId, at: Offset) -> Lowered<Value> {
        let variable = &self.unit.variables[id];
        if !variable.ty.is_variable_array() {
            return self.allocate(&variable.ty, at);
        }
        let bytes = self.size(&variable.ty, &Expr::of_variable(id, self.unit, at))?;
        self.room(&variable.name, &variable.ty, bytes, variable.known_bytes, at)
    }

    fn copy_variable(&mut self, id: VariableId, [target, source]: [Value; 2], at: Offset) -> Lowered<()> {
        let ty: &CType = &self.unit.variables[id].ty;
        if !ty.is_variable_array() {
            return self.copy(target, source, ty, false, at);
        }
        let (bytes, word) = (self.size(ty, &Expr::of_variable(id, self.unit, at))?, word(ty.align()));
        fill(self.at(at), word, [target, bytes], None, |builder, index| load_element(builder, word, source, index));
        Ok(())
    }

    /// Gives the `linear` variables their values for the iteration with this number.
    pub(super) fn set_linear(&mut self, privates: &Privates, number: Value) {
        for linear in &privates.linear {
            let value = self.advance(linear.first, number, linear.stride);
            self.builder.store(linear.address, value);
        }
    }

    pub(super) fn copy_out(&mut self, privates: &Privates, at: Offset) -> Lowered<()> {
        privates.last.iter().try_for_each(|&(variable, addresses)| self.copy_variable(variable, addresses, at))
    }

    pub(super) fn end_privatization(&mut self, privates: Privates, at: Offset) -> Lowered<()> {
        privates.partials.iter().try_for_each(|partial| self.end_reduction(partial, at))?;
        for (variable, hidden) in privates.hidden.into_iter().rev() {
            self.locals.remove(&variable);
            self.locals.extend(hidden.map(|address| (variable, address)));
        }
        Ok(())
    }
}
