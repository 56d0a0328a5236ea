//! Statements and structured jumps.

use polygpu_ir::{Binary, Flags, Inst, Op, Value};

use super::host_call::is_time_loop;
use super::{Lowered, Lowering, Returns};
use crate::ast::{Expr, ExprKind, Label, Loop, Obstacle, Relation, Stmt, StmtKind};
use crate::pragmas::on_loop;
use crate::source::Offset;
use crate::types::CType;

/// A longer `switch` is several chains, since each link nests one level deeper.
const MAX_CHAINED_RUNS: usize = 24;

/// The statements after a run of `case` labels, with whether the switch jumps there; none for `default`.
struct Arm<'s> {
    matches: Option<Value>,
    statements: &'s [Stmt],
}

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
    fn reserve_early(&mut self, statements: &[Stmt]) -> Lowered<()> {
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
        let variable = |part: &Expr| if let ExprKind::Variable(id) = part.kind { Some(id) } else { None };
        let counters = parts.step.iter().flat_map(Expr::walk).filter_map(variable).collect();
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
        if matches!(&function.definition, Some(Ok(definition)) if definition.is_exported && definition.body.has_loop)
            && !call.walk().filter_map(Expr::variable).any(|variable| counters.contains(&variable))
        {
            let message =
                format!("it only repeats a call to `{}`, whose loops are considered on their own", function.name);
            return Err(Obstacle::new(call.at, message));
        }
        Ok(())
    }

    /// A `switch` is a chain of `if`s, one for each run of arms that fall through to each other.
    fn switch(&mut self, value: &Expr, body: &Stmt, at: Offset) -> Lowered<()> {
        let statements = body.as_sequence();
        let is_case = |statement: &Stmt| matches!(statement.kind, StmtKind::Case(_));
        if let Some(nested) = statements.iter().filter(|statement| !is_case(statement)).find_map(nested_case) {
            return self.statement(nested);
        }
        let ty = value.ty.promoted();
        let value = self.value_as(value, &ty)?;
        self.reserve_early(statements)?;
        let mut runs: Vec<Vec<Arm>> = vec![Vec::new()];
        let mut any_case = self.at(at).bool(false);
        let arms = statements.chunk_by(|left, right| is_case(left) || !is_case(right));
        for arm in arms.filter(|arm| is_case(&arm[0])) {
            let (cases, statements) = arm.split_at(arm.iter().take_while(|statement| is_case(statement)).count());
            let matches = self.matches(value, &ty, cases);
            any_case = matches.map_or(any_case, |matches| self.builder.binary(Binary::Or, any_case, matches));
            let (statements, falls_through) = match statements {
                [statements @ .., Stmt { kind: StmtKind::Break, .. }] => (statements, false),
                _ => (statements, !statements.last().is_some_and(always_jumps)),
            };
            runs.last_mut().into_iter().for_each(|run| run.push(Arm { matches, statements }));
            runs.extend((!falls_through).then(Vec::new));
        }
        runs.retain(|run| !run.is_empty());
        runs.sort_by_key(|run| run.iter().any(|arm| arm.matches.is_none()));
        let no_case = self.builder.not(any_case);
        self.scope(at, |this, scope| {
            this.break_targets.push(scope);
            for group in runs.chunks(MAX_CHAINED_RUNS) {
                this.runs(group, no_case, runs.len() > MAX_CHAINED_RUNS, at)?;
            }
            this.break_targets.pop();
            Ok(())
        })
    }

    /// Whether `value` is among `cases`; none if one of them is `default`.
    fn matches(&mut self, value: Value, ty: &CType, cases: &[Stmt]) -> Option<Value> {
        let mut any = None;
        for case in cases {
            let (StmtKind::Case(Some((least, greatest))), at) = (&case.kind, case.span.start) else { return None };
            let mut compare = |relation, bound| {
                let bound = self.builder.int(self.builder.ty(value), bound);
                self.compare(relation, ty, [value, bound], at)
            };
            let matches = if least == greatest {
                compare(Relation::Equal, *least)
            } else {
                let (above, below) =
                    (compare(Relation::GreaterOrEqual, *least), compare(Relation::LessOrEqual, *greatest));
                self.builder.binary(Binary::And, above, below)
            };
            any = Some(any.map_or(matches, |any| self.builder.binary(Binary::Or, any, matches)));
        }
        any
    }

    /// The run with `default` is the last, and needs no test. Where other chains follow, each run `breaks`.
    fn runs(&mut self, runs: &[Vec<Arm>], no_case: Value, breaks: bool, at: Offset) -> Lowered<()> {
        let Some((run, others)) = runs.split_first() else { return Ok(()) };
        // For each arm, whether the switch jumps to it or to an earlier one of the run.
        let mut reached: Vec<Value> = Vec::new();
        for matches in run.iter().map(|arm| arm.matches.unwrap_or(no_case)) {
            reached.push(reached.last().map_or(matches, |&earlier| self.at(at).binary(Binary::Or, earlier, matches)));
        }
        let lower_run = |this: &mut Self| {
            for (arm, &is_reached) in run.iter().zip(&reached).take(run.len() - 1) {
                let statements = |is_reached| if is_reached { arm.statements } else { &[] };
                this.branch(is_reached, None, at, |this, is_reached| {
                    this.sequence(statements(is_reached)).map(|()| None)
                })?;
            }
            this.sequence(run[run.len() - 1].statements)?;
            if let Some(&switch) = this.break_targets.last().filter(|_| breaks && !this.has_ended()) {
                this.builder.break_(switch, &[]);
            }
            Ok(())
        };
        if run.iter().any(|arm| arm.matches.is_none()) {
            return lower_run(self);
        }
        let arm =
            |this: &mut Self, is_taken| if is_taken { lower_run(this) } else { this.runs(others, no_case, breaks, at) };
        self.branch(reached[run.len() - 1], None, at, |this, is_taken| arm(this, is_taken).map(|()| None)).map(|_| ())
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

/// A `case` in this statement that belongs to a `switch` around it.
fn nested_case(statement: &Stmt) -> Option<&Stmt> {
    match statement.kind {
        StmtKind::Case(_) => Some(statement),
        StmtKind::Switch(..) => None,
        _ => statement.children().into_iter().find_map(nested_case),
    }
}

fn always_jumps(statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Block(statements) => statements.last().is_some_and(always_jumps),
        kind => matches!(kind, StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) | StmtKind::Goto(_)),
    }
}
