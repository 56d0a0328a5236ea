//! `#pragma omp atomic`, in all its forms.

use polygpu_ir::{Atomic, Binary, Op, Value};

use super::super::{Lowered, Lowering};
use crate::ast::{Expr, ExprKind, Obstacle, Operator, Place, Stmt, StmtKind};
use crate::openmp::{AtomicForm, ClauseKind, Construct};
use crate::types::CType;

/// Whether two expressions are written alike.
pub fn is_same(left: &Expr, right: &Expr) -> bool {
    left.kind.is_same_as(&right.kind)
        && left.ty == right.ty
        && left.operands.len() == right.operands.len()
        && left.operands.iter().zip(&right.operands).all(|(left, right)| is_same(left, right))
}

/// For `result = value`: both sides, the second without its conversions.
fn assignment(expr: &Expr) -> Option<(&Expr, &Expr)> {
    matches!(expr.kind, ExprKind::Assign).then(|| (&expr.operands[0], expr.operands[1].unconverted()))
}

fn reads_its_target(change: &Expr) -> bool {
    let is_target = |part: &Expr| is_same(part, &change.operands[0]);
    matches!(change.kind, ExprKind::Update { .. }) || change.operands[1].walk().any(is_target)
}

/// The operation and the other operand of a change that hardware makes in one step.
fn single_step(change: &Expr) -> Option<(Binary, &Expr)> {
    let [target, value] = &change.operands[..] else { return None };
    let is_target = |operand: &Expr| is_same(operand.unconverted(), target) && operand.ty == value.unconverted().ty;
    let (operator, operand) = match (&change.kind, &value.unconverted().kind, &value.unconverted().operands[..]) {
        (&ExprKind::Update { operator, .. }, ..) => (operator, value),
        (_, &ExprKind::Binary(operator), [left, right]) if is_target(left) => (operator, right),
        (_, &ExprKind::Binary(operator), [left, right]) if is_target(right) && operator != Operator::Subtract => {
            (operator, left)
        }
        _ => return None,
    };
    let op = match (operator, &target.ty, &operand.ty) {
        _ if operand.walk().any(|part| is_same(part, target)) => return None,
        (Operator::Add, CType::Float(_), _) if target.ty.common(&operand.ty) == target.ty => Binary::FAdd,
        (Operator::Subtract, CType::Float(_), _) if target.ty.common(&operand.ty) == target.ty => Binary::FSub,
        (_, CType::Int { .. }, CType::Int { .. } | CType::Bool) => match operator {
            Operator::Add => Binary::Add,
            Operator::Subtract => Binary::Sub,
            Operator::And => Binary::And,
            Operator::Or => Binary::Or,
            Operator::Xor => Binary::Xor,
            _ => return None,
        },
        _ => return None,
    };
    Some((op, operand))
}

impl Lowering<'_, '_> {
    pub(super) fn atomic(&mut self, construct: &Construct, body: &Stmt) -> Lowered<()> {
        let (directive, at) = (&construct.directive, body.span.start);
        let form = directive.clauses.iter().filter_map(|clause| match clause.kind {
            ClauseKind::Atomic(form) => Some(form),
            _ => None,
        });
        let form = form.max_by_key(|&form| form == AtomicForm::Capture).unwrap_or(AtomicForm::Update);
        let directives = self.translator.device().directives;
        let is_ordered = directive.clause(&ClauseKind::Ordering).is_some() || directives.orders_atomics;
        let statements = body.unbraced().as_sequence().iter();
        let expressions =
            statements.map(|statement| if let StmtKind::Expr(expr) = &statement.kind { Some(expr) } else { None });
        let expressions: Vec<&Expr> = expressions.collect::<Option<_>>().unwrap_or_default();
        let fence = |this: &mut Self| is_ordered.then(|| this.at(at).inst(Op::Fence, &[], &[]));

        fence(self);
        // What is assigned the value, the shared object, and the value.
        let is_change_of = |change: &Expr, object| change.target().is_some_and(|target| is_same(target, object));
        let captured = match (form, &expressions[..]) {
            (AtomicForm::Read, [read])
                if let Some((result, object)) = assignment(read)
                    && object.is_lvalue() =>
            {
                let (address, ty) = (self.atomic_address(object)?, self.scalar(&object.ty, at)?);
                Some((result, object, self.at(at).atomic(Atomic::Load, ty, &[address])))
            }
            (AtomicForm::Write, [write]) if let Some((object, _)) = assignment(write) => {
                let (value, address) = (self.value_as(&write.operands[1], &object.ty)?, self.atomic_address(object)?);
                let ty = self.builder.ty(value);
                self.at(at).atomic(Atomic::Store, ty, &[address, value]);
                None
            }
            (AtomicForm::Update, [change]) if change.target().is_some() && reads_its_target(change) => {
                self.atomic_change(change).map(|_| None)?
            }
            (AtomicForm::Capture, [both])
                if let Some((result, change)) = assignment(both)
                    && let Some(object) = change.target() =>
            {
                let (old, new) = self.atomic_change(change)?;
                Some((
                    result,
                    object,
                    if let ExprKind::Update { gives_old_value: true, .. } = change.kind { old } else { new },
                ))
            }
            (AtomicForm::Capture, [read, change])
                if let Some((result, object)) = assignment(read)
                    && is_change_of(change, object) =>
            {
                Some((result, object, self.atomic_change(change)?.0))
            }
            (AtomicForm::Capture, [change, read])
                if let Some((result, object)) = assignment(read)
                    && is_change_of(change, object) =>
            {
                Some((result, object, self.atomic_change(change)?.1))
            }
            _ => return Err(Obstacle::new(at, "this statement has no form that this `atomic` directive takes")),
        };
        fence(self);
        if let Some((result, object, value)) = captured {
            let (value, address) = (self.convert(value, &object.ty, &result.ty, at)?, self.address(result)?);
            self.store(result, address, value);
        }
        Ok(())
    }

    fn atomic_address(&mut self, object: &Expr) -> Lowered<Value> {
        if let Place::Bits(_) = object.place {
            return Err(Obstacle::new(object.at, "an atomic access to a bit-field is not supported"));
        }
        self.address(object)
    }

    /// Makes an assignment or an update indivisibly. Gives the old value and the new.
    pub(super) fn atomic_change(&mut self, change: &Expr) -> Lowered<(Value, Value)> {
        let (target, value, at) = (&change.operands[0], &change.operands[1], change.at);
        let (ty, address) = (self.scalar(&target.ty, at)?, self.atomic_address(target)?);
        if !reads_its_target(change) {
            let new = self.value_as(value, &target.ty)?;
            return Ok((self.at(at).atomic(Atomic::Exchange, ty, &[address, new]), new));
        } else if let Some((op, operand)) = single_step(change) {
            let operand = self.value_as(operand, &target.ty)?;
            let old = self.at(at).atomic(Atomic::Update(op), ty, &[address, operand]);
            return Ok((old, self.builder.binary(op, old, operand)));
        }
        // The computation is lowered here, then moved into the loop that retries it.
        let (old, block) = (self.stand_in(ty), self.builder.block);
        for read in self.evaluate_ahead(value, &|part| is_same(part, target))? {
            self.evaluated.set(read, old);
        }
        let first = self.builder.function.insts(block).len();
        let new = match change.kind {
            ExprKind::Update { operator, .. } => {
                let right = self.value(value)?;
                self.operate(operator, [(target, old), (value, right)], &target.ty, at)?
            }
            _ => self.value_as(value, &target.ty)?,
        };
        let computation = self.builder.function.insts(block)[first..].to_vec();
        computation.iter().for_each(|&inst| self.builder.function.remove(inst));
        Ok(self.at(at).atomic_modify(ty, address, |builder, found| {
            for inst in computation {
                builder.function.append(builder.block, inst);
                for inner in builder.function.walk_inst(inst) {
                    builder.function[inner].args.iter_mut().filter(|arg| **arg == old).for_each(|arg| *arg = found);
                }
            }
            if new == old { found } else { new }
        }))
    }
}
