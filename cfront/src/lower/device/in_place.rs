//! Array reductions with no private copies: each statement that combines a value with an element does so atomically.

use polygpu_ir::Reduction;

use super::super::{Lowered, Lowering};
use super::atomic::is_same;
use crate::ast::{Expr, ExprKind, Operator, Relation, Stmt, StmtKind, Unit, VariableId};
use crate::openmp::{Clause, ClauseKind};

enum Form<'e> {
    /// `a[k] += x` or `a[k] = a[k] + x`, as a whole.
    Arithmetic(Operator, &'e Expr),
    /// The element becomes the greater or the lesser of itself and a value.
    Extreme { is_greater: bool, value: &'e Expr },
}

struct Combination<'e> {
    element: &'e Expr,
    form: Form<'e>,
    /// How often the element is written out.
    mentions: usize,
}

/// Of two operands, the one that is not `element`, if the other is.
fn other<'e>(element: &Expr, operands: &'e [Expr]) -> Option<&'e Expr> {
    let [left, right] = operands else { return None };
    let mut orders = [(left, right), (right, left)].into_iter();
    orders.find(|(own, _)| is_same(own.unconverted(), element)).map(|(_, other)| other)
}

/// Whether `element` is a term of `value` under this operator alone, as in `x + a[k] - y`, and is not subtracted.
fn is_term(element: &Expr, value: &Expr, operator: Operator) -> bool {
    let value = value.unconverted();
    let as_sum = |operator| if operator == Operator::Subtract { Operator::Add } else { operator };
    match (&value.kind, &value.operands[..]) {
        (&ExprKind::Binary(own), [left, right]) if as_sum(own) == as_sum(operator) => {
            is_term(element, left, operator) || own != Operator::Subtract && is_term(element, right, operator)
        }
        _ => is_same(value, element),
    }
}

/// For `element = test ? then : otherwise`.
fn choice<'e>(element: &Expr, test: &'e Expr, [then, otherwise]: [&Expr; 2]) -> Option<Form<'e>> {
    let test = test.unconverted();
    let (ExprKind::Compare(relation), [left, right]) = (&test.kind, &test.operands[..]) else { return None };
    let is_left_greater = match relation {
        Relation::Greater | Relation::GreaterOrEqual => true,
        Relation::Less | Relation::LessOrEqual => false,
        Relation::Equal | Relation::NotEqual => return None,
    };
    let value = other(element, &test.operands).filter(|value| value.ty == element.ty && !value.has_effects())?;
    let is_taken = |one: &Expr, taken: &Expr| is_same(one.unconverted(), taken.unconverted());
    let takes = |first, second| is_taken(first, then) && is_taken(second, otherwise);
    let takes_left = takes(left, right);
    (takes_left || takes(right, left)).then_some(Form::Extreme { is_greater: takes_left == is_left_greater, value })
}

fn assignment(statement: &Stmt) -> Option<&[Expr]> {
    let StmtKind::Expr(expr) = &statement.kind else { return None };
    matches!(expr.kind, ExprKind::Assign).then_some(&expr.operands)
}

impl<'e> Combination<'e> {
    fn of(statement: &'e Stmt, unit: &Unit) -> Option<Combination<'e>> {
        let change = match &statement.kind {
            StmtKind::If(test, then, None) => {
                let [element, value] = assignment(then.unbraced())? else { return None };
                return Some(Combination { element, form: choice(element, test, [value, element])?, mentions: 2 });
            }
            StmtKind::Expr(change) => change,
            _ => return None,
        };
        let (element, value) = (change.target()?, change.operands[1].unconverted());
        let (form, mentions) = match (&change.kind, &value.kind, &value.operands[..]) {
            (&ExprKind::Update { operator, .. }, ..) => (Form::Arithmetic(operator, change), 1),
            (_, &ExprKind::Binary(operator), _) if is_term(element, value, operator) => {
                (Form::Arithmetic(operator, change), 2)
            }
            (_, ExprKind::Conditional, [test, then, otherwise]) => (choice(element, test, [then, otherwise])?, 3),
            (_, &ExprKind::Call(callee), operands) if unit.functions[callee].definition.is_none() => {
                let is_greater = match unit.functions[callee].name.as_str() {
                    "fmax" | "fmaxf" => true,
                    "fmin" | "fminf" => false,
                    _ => return None,
                };
                let value = other(element, operands).filter(|value| value.ty == element.ty)?;
                (Form::Extreme { is_greater, value }, 2)
            }
            _ => return None,
        };
        Some(Combination { element, form, mentions })
    }

    /// The array or pointer that the element belongs to.
    fn array(&self) -> Option<VariableId> {
        let mut base = Some(self.element).filter(|element| matches!(element.kind, ExprKind::Deref))?;
        while matches!(base.kind, ExprKind::Deref | ExprKind::AddressOf)
            || base.same_object().is_some() && base.target().is_none()
        {
            base = &base.operands[0];
        }
        base.variable()
    }

    fn is_step_of(&self, array: VariableId, reduction: Reduction) -> bool {
        use Reduction::*;
        let has_operator = match self.form {
            Form::Arithmetic(Operator::Add | Operator::Subtract, _) => reduction == Add,
            Form::Arithmetic(Operator::Multiply, _) => reduction == Mul,
            Form::Arithmetic(Operator::And, _) => reduction == And,
            Form::Arithmetic(Operator::Or, _) => reduction == Or,
            Form::Arithmetic(Operator::Xor, _) => reduction == Xor,
            Form::Arithmetic(..) => false,
            Form::Extreme { is_greater: true, .. } => matches!(reduction, SMax | UMax | FMax),
            Form::Extreme { is_greater: false, .. } => matches!(reduction, SMin | UMin | FMin),
        };
        has_operator && self.array() == Some(array) && (self.mentions == 1 || !self.element.has_effects())
    }
}

/// Whether all that a statement does with an array is to combine values with its elements, as the reduction of
/// `clause` does. Constructs inside it may repeat that clause, or share the array.
pub fn only_combines(body: &Stmt, unit: &Unit, array: VariableId, clause: &Clause, reduction: Reduction) -> bool {
    let combinations = body.walk().filter_map(|statement| Combination::of(statement, unit));
    let mentions: usize = combinations.filter(|it| it.is_step_of(array, reduction)).map(|it| it.mentions).sum();
    let inner_clauses = body.constructs().flat_map(|inner| inner.clauses_naming(array));
    let passed_on =
        inner_clauses.filter(|(inner, _)| [&clause.kind, &ClauseKind::Shared].contains(&&inner.kind)).count();
    let has_values = body
        .parts()
        .any(|part| matches!(&part.kind, ExprKind::Statements(inner) if inner.variables().any(|found| found == array)));
    !has_values && mentions + passed_on == body.variables().filter(|&found| found == array).count()
}

impl Lowering<'_, '_> {
    /// Lowers a statement if it changes an array that is being reduced in place, and gives whether it does.
    pub(in super::super) fn combine_in_place(&mut self, statement: &Stmt) -> Lowered<bool> {
        let step = self.enclosing.reduced_in_place.iter().find_map(|&(array, reduction)| {
            Some((Combination::of(statement, self.unit).filter(|it| it.is_step_of(array, reduction))?, reduction))
        });
        let Some((Combination { element, form, .. }, reduction)) = step else { return Ok(false) };
        match form {
            Form::Arithmetic(_, change) => _ = self.atomic_change(change)?,
            Form::Extreme { value, .. } => {
                let (value, address) = (self.value(value)?, self.address(element)?);
                self.at(element.at).combine_atomically(reduction, address, value);
            }
        }
        Ok(true)
    }
}
