//! Statements and structured jumps.

use polygpu_ir::{Flags, Inst, Op};

use super::host_call::is_time_loop;
use super::{Lowered, Lowering, Returns};
use crate::ast::{Expr, ExprKind, Label, Loop, Obstacle, Stmt, StmtKind};
use crate::pragmas::on_loop;
use crate::source::Offset;

impl Lowering<'_, '_> {
    pub(super) fn statement(&mut self, statement: &Stmt) -> Lowered<()> {
        let at = statement.span.start;
        if self.combine_in_place(statement)? || self.host_statement(statement)? {
            return Ok(());
        }
        match &statement.kind {
            StmtKind::Expr(expr) | StmtKind::Opaque(expr) => self.evaluate(expr).map(|_| ()),
            StmtKind::Declare { typedef_lengths: Some(lengths), .. } => self.evaluate(lengths).map(|_| ()),
            StmtKind::Declare { variables, .. } => variables.iter().try_for_each(|variable| self.declare(variable)),
            StmtKind::Block(statements) => self.sequence(statements),
            StmtKind::If(condition, then, otherwise) => {
                let truth = self.truth(condition)?;
                let arm = |this: &mut Self, truth| {
                    let taken = if truth { Some(then) } else { otherwise.as_ref() };
                    taken.map_or(Ok(()), |taken| this.arm(condition, taken)).map(|()| None)
                };
                self.branch(truth, None, at, arm).map(|_| ())
            }
            StmtKind::Loop(parts) => self.loop_(parts, at),
            StmtKind::Once(body) => self.scope(at, |this, scope| this.body(body, scope, scope)),
            StmtKind::Switch(value, body) => self.switch(value, body, at),
            StmtKind::Case(_) => Err(Obstacle::new(at, "a `switch` jumps into a nested statement")),
            // A jump from outside lands in the original code.
            StmtKind::Label(_) => Ok(()),
            StmtKind::Goto(label) => {
                let target = self.labels.iter().find(|(ahead, _)| ahead == label).map(|&(_, scope)| scope);
                let why = match self.is_on_device() {
                    true => "a `goto` leaves an OpenMP construct, or jumps into a block or a loop",
                    false => "a `goto` leaves the loop, or jumps backwards or into a block",
                };
                self.jump(target, at, why)
            }
            StmtKind::Break => {
                self.jump(self.break_targets.last().copied(), at, "a `break` leaves the enclosing statement")
            }
            StmtKind::Continue => {
                self.jump(self.continue_targets.last().copied(), at, "a `continue` goes on with the enclosing loop")
            }
            StmtKind::Return(value) => self.return_(value.as_ref(), at),
            StmtKind::Directive(construct) => self.construct(construct),
        }
    }

    fn jump(&mut self, target: Option<Inst>, at: Offset, otherwise: &str) -> Lowered<()> {
        let target = target.ok_or_else(|| Obstacle::new(at, otherwise))?;
        self.at(at).break_(target, &[]);
        Ok(())
    }

    /// Also ends a function that runs off its end, where the result has no value.
    pub(super) fn return_(&mut self, value: Option<&Expr>, at: Offset) -> Lowered<()> {
        if self.return_early(value, at)? {
            return Ok(());
        }
        let result = &self.definition.result;
        let returned = match (self.returns, value, result.scalar()) {
            (Returns::Never, ..) if self.is_on_device() => {
                return Err(Obstacle::new(at, "a `return` leaves an OpenMP construct"));
            }
            (Returns::Never, ..) => return Err(Obstacle::new(at, "a `return` leaves the loop")),
            (Returns::Through(target), Some(value), _) => self.initialize(target, value).map(|()| None)?,
            (_, Some(value), Some(_)) => Some(self.value_as(value, result)?),
            (_, Some(value), None) => self.evaluate(value).map(|_| None)?,
            (_, None, ty) => ty.map(|ty| self.at(at).int(ty, 0)),
        };
        self.at(at).return_(returned.as_slice());
        Ok(())
    }

    pub(super) fn scope(&mut self, at: Offset, fill: impl FnOnce(&mut Self, Inst) -> Lowered<()>) -> Lowered<()> {
        let scope = self.at(at).inst(Op::Scope, &[], &[]);
        self.nested(scope, at, |this| fill(this, scope).map(|()| None))
    }

    /// The statements of a block. Those before a label go in a scope, which a `goto` to the label leaves.
    pub(super) fn sequence(&mut self, statements: &[Stmt]) -> Lowered<()> {
        if let Some(position) = first_label_behind(statements).filter(|_| self.is_on_device()) {
            return self.go_back_to(position, statements);
        }
        let last_label = statements.iter().enumerate().rev().find_map(|(position, statement)| match statement.kind {
            StmtKind::Label(label) => Some((position, label)),
            _ => None,
        });
        let mut rest = statements;
        if let Some((position, label)) = last_label {
            self.reserve_early(&statements[..position])?;
            self.scope(label, |this, scope| {
                this.labels.push((label, scope));
                this.sequence(&statements[..position])?;
                this.labels.pop();
                Ok(())
            })?;
            rest = &statements[position + 1..];
        }
        for statement in rest {
            if self.has_ended() {
                break;
            }
            self.statement(statement)?;
        }
        Ok(())
    }

    /// The statements after a label that later ones jump back to are a loop, which their end leaves.
    fn go_back_to(&mut self, position: usize, statements: &[Stmt]) -> Lowered<()> {
        let ((before, after), label) = (statements.split_at(position + 1), statements[position].span.start);
        self.sequence(before)?;
        self.reserve_early(after)?;
        let again = self.at(label).inst(Op::Loop, &[], &[]);
        self.nested(again, label, |this| {
            this.scope(label, |this, scope| {
                this.labels.push((label, scope));
                this.sequence(after)?;
                this.labels.pop();
                if !this.has_ended() {
                    this.builder.break_(again, &[]);
                }
                Ok(())
            })?;
            Ok(None)
        })
    }

    /// Makes room for variables that stay in scope after the IR block that will hold their declarations.
    pub(super) fn reserve_early(&mut self, statements: &[Stmt]) -> Lowered<()> {
        for statement in statements {
            let StmtKind::Declare { variables, .. } = &statement.kind else { continue };
            for declarator in variables {
                if self.is_on_device() && !self.unit.variables[declarator.variable].is_automatic() {
                    continue;
                } else if !declarator.lengths.is_empty() {
                    return Err(Obstacle::new(
                        declarator.at,
                        "a label is in the scope of a variable-length array type",
                    ));
                }
                self.reserve(declarator)?;
            }
        }
        Ok(())
    }

    fn body(&mut self, body: &Stmt, break_target: Inst, continue_target: Inst) -> Lowered<()> {
        self.break_targets.push(break_target);
        self.continue_targets.push(continue_target);
        self.statement(body)?;
        self.break_targets.pop();
        self.continue_targets.pop();
        Ok(())
    }

    fn loop_(&mut self, parts: &Loop, at: Offset) -> Lowered<()> {
        if !self.is_on_device() {
            self.refuse_repetition(parts)?;
        }
        self.loop_depth += 1;
        parts.start.iter().try_for_each(|start| self.statement(start))?;
        let inst = self.at(at).inst(Op::Loop, &[], &[]);
        if !self.is_on_device() && on_loop(self.translator.source, at, "independent").is_some() {
            self.builder.function[inst].flags = Flags::INDEPENDENT;
        }
        let allowed_host_calls = self.host.are_allowed;
        self.host.are_allowed = allowed_host_calls && is_time_loop(self.unit, parts);
        let counters = parts.step.iter().flat_map(Expr::walk).filter_map(Expr::variable).collect();
        let outer_counters = std::mem::replace(&mut self.counters, counters);
        self.nested(inst, at, |this| {
            // Compilers differ on what a `break` in a statement expression in the header means.
            let outer = (std::mem::take(&mut this.break_targets), std::mem::take(&mut this.continue_targets));
            if parts.tests_first {
                this.test(parts, inst, at)?;
            }
            this.scope(at, |this, scope| this.body(&parts.body, inst, scope))?;
            parts.step.iter().try_for_each(|step| this.evaluate(step).map(|_| ()))?;
            if !parts.tests_first {
                this.test(parts, inst, at)?;
            }
            (this.break_targets, this.continue_targets) = outer;
            Ok(None)
        })?;
        self.loop_depth -= 1;
        self.counters = outer_counters;
        self.host.are_allowed = allowed_host_calls;
        Ok(())
    }

    fn test(&mut self, parts: &Loop, loop_: Inst, at: Offset) -> Lowered<()> {
        let Some(condition) = &parts.condition else { return Ok(()) };
        let truth = self.truth(condition)?;
        self.at(at).if_else(
            truth,
            |_| Vec::new(),
            |builder| {
                builder.break_(loop_, &[]);
                Vec::new()
            },
        );
        Ok(())
    }

    /// A loop that calls one exported function again and again with the same arguments is a harness. The function's
    /// own regions are what its author wants to run and count.
    fn refuse_repetition(&mut self, parts: &Loop) -> Lowered<()> {
        let [Stmt { kind: StmtKind::Expr(call), .. }] = parts.body.as_sequence() else { return Ok(()) };
        let ExprKind::Call(callee) = call.kind else { return Ok(()) };
        let function = &self.unit.functions[callee];
        let header = parts.condition.iter().chain(&parts.step).chain([call]).flat_map(Expr::walk);
        let counters: Vec<_> = header.filter_map(|expr| expr.target()?.variable()).collect();
        if function.imported().is_some_and(|definition| definition.is_exported && definition.body.has_loop)
            && !call.walk().filter_map(Expr::variable).any(|variable| counters.contains(&variable))
        {
            let message =
                format!("it only repeats a call to `{}`, whose loops are considered on their own", function.name);
            return Err(Obstacle::new(call.at, message));
        }
        Ok(())
    }
}

/// If a jump goes back from after the last label, the position of the first label that any jump goes back to.
fn first_label_behind(statements: &[Stmt]) -> Option<usize> {
    let labels = statements.iter().enumerate().filter(|(_, statement)| matches!(statement.kind, StmtKind::Label(_)));
    let labels: Vec<(usize, Label)> = labels.map(|(position, label)| (position, label.span.start)).collect();
    let jumps = |from: usize, label: Label| {
        statements[from..]
            .iter()
            .flat_map(Stmt::walk)
            .any(|inner| matches!(inner.kind, StmtKind::Goto(to) if to == label))
    };
    labels.last().filter(|&&(last, _)| labels.iter().any(|&(_, label)| jumps(last, label)))?;
    labels.iter().find(|&&(position, label)| jumps(position, label)).map(|&(position, _)| position)
}
