//! The loops that a directive governs, in OpenMP's canonical form.

use super::{ClauseKind, Construct};
use crate::ast::{Declarator, Expr, ExprKind, Loop, Obstacle, Operator, Relation, Stmt, StmtKind, Unit, VariableId};
use crate::source::Offset;
use crate::types::CType;

/// `for (counter = start; counter relation bound; counter += amount)`
pub struct Canonical<'u> {
    pub at: Offset,
    pub counter: VariableId,
    /// Where the loop declares its counter.
    pub declarator: Option<&'u Declarator>,
    pub start: &'u Expr,
    /// Never `Equal` or `NotEqual`.
    pub relation: Relation,
    pub bound: &'u Expr,
    pub amount: &'u Expr,
    /// The step is `-=`.
    pub subtracts: bool,
    /// The whole third part of the loop.
    pub increment: &'u Expr,
    pub body: &'u Stmt,
}

pub struct Nest<'u> {
    /// Those that are perfectly nested, outermost first. Never empty.
    pub loops: Vec<Canonical<'u>>,
    /// The counters of all collapsed loops. Those after intervening code run in order, on one thread.
    pub counters: Vec<VariableId>,
}

fn initialization(parts: &Loop) -> Option<(VariableId, Option<&Declarator>, &Expr)> {
    match &parts.start.as_ref()?.kind {
        StmtKind::Declare { variables, .. } if variables.len() == 1 => {
            Some((variables[0].variable, Some(&variables[0]), variables[0].initializer.as_ref()?))
        }
        StmtKind::Expr(Expr { kind: ExprKind::Assign, operands, .. }) => {
            Some((operands[0].variable()?, None, &operands[1]))
        }
        _ => None,
    }
}

fn test(condition: &Expr, is_counter: impl Fn(&Expr) -> bool) -> Option<(Relation, &Expr)> {
    use Relation::*;
    match (&condition.kind, &condition.operands[..]) {
        (ExprKind::Compare(Equal), _) => None,
        (_, [left, _]) if matches!(left.ty, CType::Float(_)) => None,
        (&ExprKind::Compare(relation), [left, right]) if is_counter(left) => Some((relation, right)),
        (&ExprKind::Compare(relation), [left, right]) if is_counter(right) => {
            let mirrored =
                [(Less, Greater), (LessOrEqual, GreaterOrEqual), (Greater, Less), (GreaterOrEqual, LessOrEqual)];
            Some((mirrored.into_iter().find(|pair| pair.0 == relation).map_or(relation, |pair| pair.1), left))
        }
        _ => None,
    }
}

/// The amount, and whether it is subtracted.
fn step(increment: &Expr, is_counter: impl Fn(&Expr) -> bool) -> Option<(&Expr, bool)> {
    increment.target().filter(|target| is_counter(target))?;
    let value = increment.operands[1].unconverted();
    let (operator, amount) = match (&increment.kind, &value.kind, &value.operands[..]) {
        (&ExprKind::Update { operator, .. }, ..) => (operator, &increment.operands[1]),
        (_, &ExprKind::Binary(operator), [left, right]) if is_counter(left) => (operator, right),
        (_, ExprKind::Binary(Operator::Add), [left, right]) if is_counter(right) => (Operator::Add, left),
        _ => return None,
    };
    let is_valid = matches!(operator, Operator::Add | Operator::Subtract) && !matches!(amount.ty, CType::Float(_));
    is_valid.then_some((amount, operator == Operator::Subtract))
}

impl<'u> Canonical<'u> {
    fn new(statement: &'u Stmt, parts: &'u Loop, unit: &Unit) -> Result<Canonical<'u>, Obstacle> {
        let at = statement.span.start;
        let expected = |what: &str| Obstacle::new(at, format!("a loop that OpenMP governs must {what}"));
        let (counter, declarator, start) = (initialization(parts))
            .filter(|&(counter, ..)| matches!(unit.variables[counter].ty, CType::Int { .. } | CType::Pointer(_)))
            .ok_or_else(|| expected("start by setting one integer or pointer"))?;
        let is_counter = |expr: &Expr| expr.unconverted().variable() == Some(counter);
        let (relation, bound) = (parts.condition.as_ref().and_then(|condition| test(condition, is_counter)))
            .filter(|(_, bound)| !bound.mentions(counter))
            .ok_or_else(|| expected("compare its counter with a bound"))?;
        let (increment, (amount, subtracts)) = (parts.step.as_ref())
            .and_then(|increment| Some((increment, step(increment, is_counter)?)))
            .filter(|(_, (amount, _))| !amount.mentions(counter))
            .ok_or_else(|| expected("add to its counter or subtract from it"))?;
        let body = &parts.body;
        let mut canonical =
            Canonical { at, counter, declarator, start, relation, bound, amount, subtracts, increment, body };
        let step = canonical.constant_step(unit);
        canonical.relation = match (relation, step) {
            (Relation::NotEqual, Some(1)) => Relation::Less,
            (Relation::NotEqual, Some(-1)) => Relation::Greater,
            (Relation::NotEqual, _) => return Err(expected("step by 1 or -1 to use `!=`")),
            _ => relation,
        };
        if step.is_some_and(|step| step.signum() != if canonical.counts_down() { -1 } else { 1 }) {
            return Err(expected("step towards its bound"));
        }
        Ok(canonical)
    }

    pub fn counts_down(&self) -> bool {
        matches!(self.relation, Relation::Greater | Relation::GreaterOrEqual)
    }

    pub fn constant_step(&self, unit: &Unit) -> Option<i64> {
        let amount = self.amount.widened_integer(unit)?;
        let ty = unit.variables[self.counter].ty.promoted().scalar()?;
        Some(ty.wrap(if self.subtracts { amount.wrapping_neg() } else { amount }))
    }
}

impl<'u> Nest<'u> {
    pub fn new(construct: &'u Construct, unit: &Unit) -> Result<Nest<'u>, Obstacle> {
        let directive = &construct.directive;
        let depth = match directive.expression(&ClauseKind::Collapse) {
            Some(span) => (construct.expr(span).widened_integer(unit).filter(|&depth| depth > 0))
                .ok_or_else(|| Obstacle::new(span.start, "`collapse` needs a positive constant"))?,
            None => 1,
        };
        let mut nest = Nest { loops: Vec::new(), counters: Vec::new() };
        let (mut next, mut is_perfect) = (construct.body.as_ref(), true);
        for level in 0..depth {
            let statements = next.map_or(&[][..], |body| body.unbraced().as_sequence());
            is_perfect &= statements.len() == 1;
            let mut loops = statements.iter().map(Stmt::unbraced).filter_map(|statement| match &statement.kind {
                StmtKind::Loop(parts) => Some(Canonical::new(statement, parts, unit)),
                _ => None,
            });
            let canonical = match (loops.next(), loops.next()) {
                (Some(canonical), None) if is_perfect || level > 0 => canonical?,
                _ => {
                    let what = if depth == 1 { "a `for` loop".into() } else { format!("{depth} nested `for` loops") };
                    return Err(Obstacle::new(directive.span.start, format!("`{}` needs {what}", directive.name)));
                }
            };
            next = Some(canonical.body);
            nest.counters.push(canonical.counter);
            nest.loops.extend(is_perfect.then_some(canonical));
        }
        Ok(nest)
    }

    pub fn depends_on_counters(&self, expr: &Expr) -> bool {
        self.counters.iter().any(|&counter| expr.mentions(counter))
    }
}
