//! The constructs inside device code. Tasks run at once, and `simd` loops in order.

use polygpu_ir::{Compare, Counter, Flags, Omp, Op, Sharing, Type, Value};

use super::super::{Lowered, Lowering, Returns};
use super::sharing::Privates;
use crate::ast::{Expr, ExprKind, Obstacle, Stmt};
use crate::openmp::{Binding, Capture, ClauseKind, Construct, Leaf, Nest, check_items};
use crate::source::{Offset, Span};
use crate::types::CType;

/// How a construct runs, whichever way it is spelled.
#[derive(Clone, Copy)]
pub struct Plan {
    pub forks: bool,
    /// None where each thread that gets there does all the work.
    pub sharing: Option<Sharing>,
}

fn section(statement: &Stmt) -> Option<&Construct> {
    statement.construct().filter(|construct| construct.directive.has(Leaf::Section))
}

impl Lowering<'_, '_> {
    pub(in super::super) fn construct(&mut self, construct: &Construct) -> Lowered<()> {
        let (directive, at) = (&construct.directive, construct.directive.span.start);
        let is_outermost =
            self.enclosing.region.and_then(Construct::teams).is_some_and(|teams| std::ptr::eq(teams, construct));
        let refuse = |why: &str| Err(Obstacle::new(at, format!("`{}` {why}", directive.name)));
        match directive.leaves[0] {
            _ if directive.is_for_device() => return refuse("cannot run on the device"),
            Leaf::Teams if !is_outermost => return refuse("must be the only statement of a `target` construct"),
            Leaf::Section => return refuse("must stand directly in a `sections` construct"),
            Leaf::Barrier => self.at(at).omp_barrier(),
            Leaf::Flush => _ = self.at(at).inst(Op::Fence, &[], &[]),
            _ if directive.stands_alone() => {}
            _ => check_items(construct, self.unit).and_then(|()| self.combined(construct))?,
        }
        Ok(())
    }

    fn plan(&self, construct: &Construct, nest: Option<&Nest>) -> Plan {
        let directive = &construct.directive;
        let forks = directive.has(Leaf::Parallel);
        let sharing = match (directive.has(Leaf::Distribute), directive.has(Leaf::For) || directive.has(Leaf::Sections))
        {
            (true, true) => Some(Sharing::Both),
            (true, false) => Some(Sharing::Teams),
            (false, is_shared) => is_shared.then_some(Sharing::Threads),
        };
        if !directive.has(Leaf::Loop) {
            return Plan { forks, sharing };
        }
        let bound = directive
            .clauses
            .iter()
            .find_map(|clause| if let ClauseKind::Bind(to) = clause.kind { Some(to) } else { None });
        let around = directive.leaves.iter().rev().nth(1).copied().or(self.enclosing.innermost);
        match (bound, around) {
            (Some(Binding::Teams), _) | (None, Some(Leaf::Teams)) => {
                // Only a team's initial thread may be meant to use the team's own variables.
                let forks = !self.modifies_locals(construct, nest) && !self.may_reach_loop_of_threads(construct);
                Plan { forks, sharing: Some(if forks { Sharing::Both } else { Sharing::Teams }) }
            }
            (Some(Binding::Parallel), _) | (None, Some(Leaf::Parallel)) => {
                Plan { forks, sharing: Some(Sharing::Threads) }
            }
            _ => Plan { forks, sharing: None },
        }
    }

    /// Whether an iteration may reach a `loop bind(parallel)`, which would be split among threads that are at others.
    fn may_reach_loop_of_threads(&self, construct: &Construct) -> bool {
        let is_bound = |inner: &Construct| {
            !inner.directive.has(Leaf::Parallel)
                && inner.directive.clause(&ClauseKind::Bind(Binding::Parallel)).is_some()
        };
        let is_own_call = |part: &Expr| match part.kind {
            ExprKind::Call(callee) => !self.unit.functions[callee].is_from_system,
            _ => matches!(part.kind, ExprKind::CallIndirect),
        };
        let functions = self.unit.on_device.iter().filter_map(|&(id, _)| self.unit.functions[id].imported());
        construct.body.iter().flat_map(Stmt::constructs).any(is_bound)
            || construct.body.iter().flat_map(Stmt::parts).any(is_own_call)
                && functions.flat_map(|function| function.body.constructs()).any(is_bound)
    }

    /// A construct with a statement. Its clauses take effect once, for the threads that do the work.
    pub(super) fn combined(&mut self, construct: &Construct) -> Lowered<()> {
        let (directive, at) = (&construct.directive, construct.directive.span.start);
        let Some(body) = &construct.body else { return Ok(()) };
        let nest = directive.governs_loops().then(|| Nest::new(construct, self.unit)).transpose()?;
        let plan = self.plan(construct, nest.as_ref());
        let jumps = (
            std::mem::take(&mut self.break_targets),
            std::mem::take(&mut self.continue_targets),
            std::mem::take(&mut self.labels),
            std::mem::replace(&mut self.returns, Returns::Never),
        );
        let outer = self.enclosing.clone();
        if plan.forks {
            let threads = self.thread_count(construct)?;
            let parallel = self.at(at).inst(Op::Omp(Omp::Parallel), &[threads], &[]);
            self.nested(parallel, at, |this| {
                this.enclosing.shared = Some(this.locals.clone());
                this.work(construct, body, nest.as_ref(), plan)?;
                // The threads are joined anyway.
                let function = &mut *this.builder.function;
                let last = function.insts(this.builder.block).last().copied();
                last.filter(|&last| function[last].op == Op::Omp(Omp::Barrier))
                    .into_iter()
                    .for_each(|last| function.remove(last));
                Ok(None)
            })?;
        } else {
            if directive.has(Leaf::Teams) {
                self.enclosing.shared = Some(self.locals.clone());
            }
            self.work(construct, body, nest.as_ref(), plan)?;
            let joins = plan.sharing == Some(Sharing::Threads) || directive.has(Leaf::Single);
            if joins && directive.clause(&ClauseKind::Nowait).is_none() {
                self.at(at).omp_barrier();
            }
        }
        self.enclosing = outer;
        (self.break_targets, self.continue_targets, self.labels, self.returns) = jumps;
        Ok(())
    }

    /// The value of a clause's expression, or for a condition 1 or 0, as an `i64`.
    pub(super) fn clause_value(&mut self, construct: &Construct, span: &Span, is_condition: bool) -> Lowered<Value> {
        let expr = construct.expr(span);
        if construct.directive.has(Leaf::Target) && expr.integer(self.unit).is_none() {
            let value = self.stand_in(Type::I64);
            let capture = if is_condition { Capture::Condition } else { Capture::Integer };
            self.evaluated.on_host.push((capture(span.start, span.end), value));
            return Ok(value);
        } else if !is_condition {
            return self.value_as(expr, &CType::LONG);
        }
        let truth = self.truth(expr)?;
        Ok(self.builder.resize(truth, Type::I64, false))
    }

    fn thread_count(&mut self, construct: &Construct) -> Lowered<Value> {
        let directive = &construct.directive;
        let mut threads = match directive.expression(&ClauseKind::NumThreads) {
            Some(span) => self.clause_value(construct, span, false)?,
            None => self.at(directive.span.start).int(Type::I64, 0),
        };
        // A plain `if` on a `target` holds wherever the device runs.
        let condition = match directive.has(Leaf::Target) {
            true => directive.expression(&ClauseKind::If(Some(Leaf::Parallel))),
            false => directive.condition(Leaf::Parallel),
        };
        if let Some(span) = condition {
            let condition = self.clause_value(construct, span, true)?;
            let (holds, one) = (self.is_nonzero(condition, span.start), self.builder.int(Type::I64, 1));
            threads = self.builder.select(holds, threads, one);
        }
        Ok(self.builder.resize(threads, Type::I32, true))
    }

    /// What each thread or team does.
    fn work(&mut self, construct: &Construct, body: &Stmt, nest: Option<&Nest>, plan: Plan) -> Lowered<()> {
        let (directive, at) = (&construct.directive, construct.directive.span.start);
        self.evaluate_ignored(construct)?;
        let space =
            nest.zip(plan.sharing).map(|(nest, sharing)| self.iteration_space(construct, nest, sharing)).transpose()?;
        let chosen = if directive.has(Leaf::Master) || directive.has(Leaf::Single) {
            let filter =
                directive.expression(&ClauseKind::Filter).map(|span| self.value_as(construct.expr(span), &CType::INT));
            let wanted = filter.unwrap_or_else(|| Ok(self.at(at).int(Type::I32, 0)))?;
            let number = self.call_import("omp_get_thread_num", &[], &[Type::I32], at)?[0];
            Some(self.builder.compare(Compare::Eq, number, wanted))
        } else {
            None
        };
        // The copies of `parallel master` are every thread's, and those of `single` only the chosen one's.
        let (outer, inner) = if directive.has(Leaf::Single) { (chosen, None) } else { (None, chosen) };
        self.if_chosen(outer, at, |this| {
            let privates = this.privatize(construct, nest, plan)?;
            this.enclosing.innermost = directive.leaves.last().copied();
            this.if_chosen(inner, at, |this| match (nest.zip(space), directive.leaves[0]) {
                (Some((nest, space)), _) => this.shared_loop(nest, space, &privates),
                _ if directive.has(Leaf::Sections) => this.sections(body, &privates, at),
                (_, Leaf::Atomic) => this.atomic(construct, body),
                (_, Leaf::Critical) => {
                    let name = directive.clauses.iter().find_map(|clause| {
                        if let ClauseKind::Name(name) = &clause.kind { Some(name.as_str()) } else { None }
                    });
                    this.critical(name.unwrap_or_default(), at, |this| this.statement(body))
                }
                _ => this.statement(body).and_then(|()| this.copy_out(&privates, at)),
            })?;
            this.end_privatization(privates, at)
        })?;
        for (_, item) in directive.items().filter(|(clause, _)| clause.kind == ClauseKind::Copyprivate) {
            let object = construct.expr(&item.span);
            let arguments = [self.address(object)?, self.size(&object.ty, object)?];
            self.call_import("__omp_copyprivate", &arguments, &[], at)?;
        }
        Ok(())
    }

    fn if_chosen(
        &mut self,
        chosen: Option<Value>,
        at: Offset,
        run: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        match chosen {
            Some(chosen) => self.when(chosen, at, run),
            None => run(self),
        }
    }

    pub(super) fn critical(
        &mut self,
        name: &str,
        at: Offset,
        run: impl FnOnce(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        let critical = self.at(at).inst(Op::Omp(Omp::Critical(name.into())), &[], &[]);
        self.nested(critical, at, |this| run(this).map(|()| None))
    }

    /// Evaluates the clauses that mean nothing here, for their effects.
    fn evaluate_ignored(&mut self, construct: &Construct) -> Lowered<()> {
        let directive = &construct.directive;
        let is_ignored = |kind: &ClauseKind| match kind {
            ClauseKind::If(Some(leaf)) => *leaf != Leaf::Parallel,
            ClauseKind::If(None) => !directive.has(Leaf::Parallel),
            kind => *kind == ClauseKind::Ignored,
        };
        let ignored =
            directive.clauses.iter().filter(|clause| is_ignored(&clause.kind) && !directive.has(Leaf::Target));
        let expressions = ignored.flat_map(|clause| &clause.expression).map(|span| construct.expr(span));
        expressions.filter(|expr| Expr::has_effects(expr)).try_for_each(|expr| self.evaluate(expr).map(|_| ()))
    }

    fn sections(&mut self, body: &Stmt, privates: &Privates, at: Offset) -> Lowered<()> {
        let sections: Vec<&[Stmt]> = body.as_sequence().chunk_by(|_, next| section(next).is_none()).collect();
        let [start, bound] = [0, sections.len()].map(|count| self.at(at).int(Type::I32, count as i64));
        let any_schedule = self.builder.int(Type::I64, 0);
        let counter = Counter { start, compare: Compare::SLt, bound, step: 1, flags: Flags::NO_WRAP };
        self.counted(counter, Some((Sharing::Threads, [any_schedule; 2])), at, |this, number| {
            for (position, statements) in sections.iter().enumerate() {
                let is_chosen = this.at(at).compare_int(Compare::Eq, number, position as i64);
                this.when(is_chosen, at, |this| {
                    let first = section(&statements[0]).and_then(|section| section.body.as_ref());
                    first.map_or(Ok(()), |first| this.statement(first))?;
                    this.sequence(&statements[first.iter().len()..])?;
                    if position + 1 == sections.len() { this.copy_out(privates, at) } else { Ok(()) }
                })?;
            }
            Ok(())
        })
    }
}
