//! Expressions: for their value, their truth or only their effects.

use polygpu_ir::{Atomic, Cast, Type, Unary, Value};

use super::access::Root;
use super::memory::Shaped;
use super::{Lowered, Lowering, unusable};
use crate::ast::{Expr, ExprKind, Obstacle, Operator, Place, Relation, Stmt, StmtKind};
use crate::types::{CType, Field};

impl Lowering<'_, '_> {
    /// The value of a scalar, the address of a struct's value, or nothing for `void`.
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Lowered<Option<Value>> {
        let at = expr.at;
        match (&expr.kind, &expr.operands[..]) {
            _ if let Some(value) = self.evaluated.get(expr) => Ok(Some(value)),
            (ExprKind::Call(_) | ExprKind::CallIndirect, _) if self.is_on_device() => self.device_call(expr),
            (ExprKind::Unsupported(reason), _) => Err(Obstacle::new(at, reason)),
            (&ExprKind::Call(callee), _) => self.call(callee, expr),
            (ExprKind::Statements(body), _) => self.statement_expression(body, expr),
            (ExprKind::Conditional, [condition, then, otherwise]) => {
                self.conditional(condition, [then, otherwise], expr)
            }
            (ExprKind::Comma, [first, second]) => {
                self.evaluate(first)?;
                self.evaluate(second)
            }
            (ExprKind::Convert, [operand]) if expr.ty == CType::Void => self.evaluate(operand).map(|_| None),
            (ExprKind::Assign, [target, source]) if target.ty.is_aggregate() => {
                self.assign_record(target, source).map(Some)
            }
            (
                ExprKind::Variable(_) | ExprKind::Deref | ExprKind::Member(_) | ExprKind::Literal | ExprKind::String(_),
                _,
            ) if expr.ty.is_aggregate() => {
                self.log(expr, false);
                self.address(expr).map(Some)
            }
            _ => self.scalar_operation(expr).map(Some),
        }
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Lowered<Value> {
        let value = self.evaluate(expr)?;
        self.scalar(&expr.ty, expr.at)?;
        value.ok_or_else(|| unusable(&expr.ty, expr.at))
    }

    pub(super) fn value_as(&mut self, expr: &Expr, ty: &CType) -> Lowered<Value> {
        let value = self.value(expr)?;
        self.convert(value, &expr.ty, ty, expr.at)
    }

    /// The address of a struct that is no lvalue.
    pub(super) fn record_value(&mut self, expr: &Expr) -> Lowered<Value> {
        self.evaluate(expr)?.filter(|_| expr.ty.is_aggregate()).ok_or_else(|| unusable(&expr.ty, expr.at))
    }

    fn load(&mut self, object: &Expr, address: Value) -> Lowered<Value> {
        let ty = self.scalar(&object.ty, object.at)?;
        self.log(object, false);
        let builder = self.at(object.at);
        let value = match object.place {
            Place::Plain => builder.load(ty, address),
            Place::Volatile => builder.atomic(Atomic::Load, ty, &[address]),
            Place::Bits(bits) => bits.load(builder, ty, address),
        };
        if matches!(object.kind, ExprKind::Member(_)) && !self.is_on_device() {
            let name = self.member_name(object).map(|name| (value, name.into()));
            self.builder.function.names.extend(name);
        }
        Ok(value)
    }

    /// `image->shape->rows` as `image.shape.rows`, which the IR's text form can spell. It names invariant loads.
    fn member_name(&self, object: &Expr) -> Option<String> {
        match (&object.kind, object.operands.first()) {
            (&ExprKind::Variable(variable), _) => Some(self.unit.variables[variable].name.clone()),
            (ExprKind::Deref, Some(pointer)) => self.member_name(pointer),
            (&ExprKind::Member(offset), Some(record @ Expr { ty: CType::Record { id, .. }, .. })) => {
                let is_member = |field: &&Field| field.offset == offset && field.ty == object.ty;
                Some(format!(
                    "{}.{}",
                    self.member_name(record)?,
                    self.unit.records[*id].fields.iter().find(is_member)?.name
                ))
            }
            _ => None,
        }
    }

    /// Gives the value that the object then has.
    pub(super) fn store(&mut self, object: &Expr, address: Value, value: Value) -> Value {
        self.log(object, true);
        let builder = self.at(object.at);
        match object.place {
            Place::Plain => builder.store(address, value),
            Place::Volatile => return builder.atomic(Atomic::Store, builder.ty(value), &[address, value]),
            Place::Bits(bits) => return bits.store(builder, address, value),
        }
        value
    }

    fn scalar_operation(&mut self, expr: &Expr) -> Lowered<Value> {
        let (at, start) = (expr.at, self.accesses.len());
        let constant = |this: &mut Self, bits| this.scalar(&expr.ty, at).map(|ty| this.at(at).int(ty, bits));
        match (&expr.kind, &expr.operands[..]) {
            (&ExprKind::Constant(bits), _) => constant(self, bits),
            (&ExprKind::Layout(bits, record), _) => {
                self.records.insert(record);
                constant(self, bits)
            }
            (&ExprKind::Variable(variable), _) if let Some(bits) = self.unit.variables[variable].constant => {
                constant(self, bits)
            }
            (ExprKind::Variable(_) | ExprKind::Deref | ExprKind::Member(_) | ExprKind::Literal, _) => {
                let address = self.address(expr)?;
                self.load(expr, address)
            }
            (ExprKind::AddressOf, [object]) => self.take_address(object),
            (ExprKind::Convert, [operand]) if expr.ty == CType::Bool => self.truth_as_number(operand, expr),
            (ExprKind::Convert, [operand]) => self.value_as(operand, &expr.ty),
            (ExprKind::Reshape, [pointer, lengths @ ..]) => {
                self.measure(Shaped::Cast(at), &expr.ty, lengths)?;
                self.unsequenced(start, at, |this| this.value(pointer))
            }
            (ExprKind::SizeOf, [array]) => {
                self.address(array)?;
                self.size(&array.ty, array)
            }
            (ExprKind::Negate, [operand]) => {
                let value = self.value_as(operand, &expr.ty)?;
                self.negate(value, expr)
            }
            (ExprKind::Complement, [operand]) => {
                let value = self.value_as(operand, &expr.ty)?;
                Ok(self.at(at).not(value))
            }
            (ExprKind::Not | ExprKind::Compare(_) | ExprKind::LogicalAnd | ExprKind::LogicalOr, _) => {
                self.truth_as_number(expr, expr)
            }
            (&ExprKind::Binary(operator), [left, right]) => {
                let values = self.values(&expr.operands, at)?;
                self.operate(operator, [(left, values[0]), (right, values[1])], &expr.ty, at)
            }
            (ExprKind::Assign, [target, source]) => {
                let value = self.value(source)?;
                let address = self.unsequenced(start, at, |this| this.address(target))?;
                let value = self.convert(value, &source.ty, &target.ty, at)?;
                Ok(self.store(target, address, value))
            }
            (&ExprKind::Update { operator, gives_old_value }, [target, operand]) => {
                let right = self.value(operand)?;
                let (address, old) = self.unsequenced(start, at, |this| {
                    let address = this.address(target)?;
                    Ok((address, this.load(target, address)?))
                })?;
                let new = self.operate(operator, [(target, old), (operand, right)], &target.ty, at)?;
                let new = self.store(target, address, new);
                Ok(if gives_old_value { old } else { new })
            }
            _ => Err(unusable(&expr.ty, at)),
        }
    }

    /// Minus a value of the type of `expr`.
    pub(super) fn negate(&mut self, value: Value, expr: &Expr) -> Lowered<Value> {
        let ty = self.builder.ty(value);
        if ty.is_float() {
            return Ok(self.at(expr.at).unary(Unary::FNeg, value));
        }
        let zero = self.at(expr.at).int(ty, 0);
        self.arithmetic(Operator::Subtract, &expr.ty, [zero, value], expr.at)
    }

    /// 1 or 0, with the type of `result`.
    fn truth_as_number(&mut self, condition: &Expr, result: &Expr) -> Lowered<Value> {
        let (truth, ty) = (self.truth(condition)?, self.scalar(&result.ty, result.at)?);
        Ok(self.at(result.at).cast(Cast::ZExt, truth, ty))
    }

    /// Whether a scalar is not zero, as a `bool`.
    pub(super) fn truth(&mut self, expr: &Expr) -> Lowered<Value> {
        let at = expr.at;
        if let Some(value) = self.evaluated.get(expr) {
            return Ok(self.is_nonzero(value, at));
        } else if let Some(truth) = self.library_truth(expr)? {
            return Ok(truth);
        }
        match (&expr.kind, &expr.operands[..]) {
            (ExprKind::Not, [operand]) => self.truth(operand).map(|truth| self.at(at).not(truth)),
            (ExprKind::Convert, [operand]) if expr.ty == CType::Bool || keeps_truth(&operand.ty, &expr.ty) => {
                self.truth(operand)
            }
            (ExprKind::Compare(relation @ (Relation::Equal | Relation::NotEqual)), [call, zero])
                if zero.is_zero() && matches!(call.kind, ExprKind::Call(_)) && call.ty == CType::INT =>
            {
                let truth = self.truth(call)?;
                Ok(if *relation == Relation::Equal { self.at(at).not(truth) } else { truth })
            }
            (&ExprKind::Compare(relation), [left, right]) => {
                let values = self.values(&expr.operands, at)?;
                let right = self.convert(values[1], &right.ty, &left.ty, at)?;
                Ok(self.compare(relation, &left.ty, [values[0], right], at))
            }
            (ExprKind::LogicalAnd | ExprKind::LogicalOr, [first, second]) => {
                let goes_on_if = matches!(expr.kind, ExprKind::LogicalAnd);
                let first = self.truth(first)?;
                let both = self.branch(first, Some(Type::Bool), at, |this, first| {
                    Ok(Some(if first == goes_on_if { this.truth(second)? } else { this.at(at).bool(first) }))
                })?;
                both.ok_or_else(|| unusable(&expr.ty, at))
            }
            _ => self.value(expr).map(|value| self.is_nonzero(value, at)),
        }
    }

    fn conditional(&mut self, condition: &Expr, [then, otherwise]: [&Expr; 2], expr: &Expr) -> Lowered<Option<Value>> {
        let truth = self.truth(condition)?;
        let temporary = expr.ty.is_aggregate().then(|| self.allocate(&expr.ty, expr.at)).transpose()?;
        let scalar = expr.ty.scalar();
        let value = self.branch(truth, scalar, expr.at, |this, truth| {
            let arm = if truth { then } else { otherwise };
            match (temporary, scalar) {
                (Some(temporary), _) => this.initialize(temporary, arm).map(|()| None),
                (None, Some(_)) => this.value_as(arm, &expr.ty).map(Some),
                (None, None) => this.evaluate(arm).map(|_| None),
            }
        })?;
        Ok(temporary.or(value))
    }

    fn assign_record(&mut self, target: &Expr, source: &Expr) -> Lowered<Value> {
        let start = self.accesses.len();
        let from = self.record_value(source)?;
        let to = self.unsequenced(start, target.at, |this| this.address(target))?;
        self.log(target, true);
        // Between objects in memory the host copies the padding too. A local's padding has no value to keep.
        let is_in_memory = |object: &Expr| match self.object_root(object) {
            Root::Variable(variable) => !self.locals.contains_key(&variable),
            _ => matches!(object.kind, ExprKind::Deref | ExprKind::Member(_)),
        };
        // C leaves those bytes open, so `--verify` must not compare them.
        let with_padding =
            self.is_range() && is_in_memory(target) && is_in_memory(source) && !self.translator.dialect.verifies;
        self.copy(to, from, &target.ty, with_padding, target.at)?;
        Ok(to)
    }

    fn statement_expression(&mut self, body: &Stmt, expr: &Expr) -> Lowered<Option<Value>> {
        let (statements, last) = match body.as_sequence() {
            [statements @ .., Stmt { kind: StmtKind::Expr(last), .. }] => (statements, Some(last)),
            statements => (statements, None),
        };
        let start = self.accesses.len();
        self.sequence(statements)?;
        if self.has_ended() {
            return Err(Obstacle::new(expr.at, "this statement expression always jumps away"));
        }
        let value = last.map_or(Ok(None), |last| self.evaluate(last))?;
        self.accesses[start..].iter_mut().for_each(|access| access.in_call = true);
        Ok(value)
    }
}

/// Whether a conversion turns no other value into zero.
fn keeps_truth(from: &CType, to: &CType) -> bool {
    matches!((from, to), (CType::Bool | CType::Int { .. }, CType::Int { .. })) && from.size() <= to.size()
}
