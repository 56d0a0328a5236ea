//! `switch`, as a chain of `if`s.

use polygpu_ir::{Binary, Value};

use super::{Lowered, Lowering};
use crate::ast::{Expr, Relation, Stmt, StmtKind};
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
    /// There is an `if` for each run of arms that fall through to each other.
    pub(super) fn switch(&mut self, value: &Expr, body: &Stmt, at: Offset) -> Lowered<()> {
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
