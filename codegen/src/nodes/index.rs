//! Expressions and loops of the model as integer code that cannot overflow.
//!
//! Kernels want 32-bit indices. So each value is bounded by `slope * P + offset`, where `P` bounds the parameters
//! that it depends on. That gives each parameter a limit, which the host checks before anything runs.

use polygpu_ir::{Binary, Builder, Compare, Counter, Flags, Type, Value};
use polygpu_poly::{Ast, Bounds, Expr, Operator, Symbol};
use polygpu_scop::Product;
use rustc_hash::FxHashMap;

use super::idioms::both_ways;
use super::symbols::FIRST_NAME;

#[derive(Clone, Copy, Debug, Default)]
pub struct Magnitude {
    slope: f64,
    offset: f64,
    /// One bit for each parameter.
    parameters: u64,
}

impl Magnitude {
    pub fn constant(value: i64) -> Magnitude {
        Magnitude { offset: value.unsigned_abs() as f64, ..Magnitude::default() }
    }

    pub fn parameter(index: usize) -> Magnitude {
        Magnitude { slope: 1.0, offset: 0.0, parameters: 1 << index }
    }

    fn combine(self, other: Magnitude, operation: fn(f64, f64) -> f64) -> Magnitude {
        let (slope, offset) = (operation(self.slope, other.slope), operation(self.offset, other.offset));
        Magnitude { slope, offset, parameters: self.parameters | other.parameters }
    }

    pub fn plus(self, other: Magnitude) -> Magnitude {
        self.combine(other, |left, right| left + right)
    }

    fn or(self, other: Magnitude) -> Magnitude {
        self.combine(other, f64::max)
    }

    fn times(self, factor: f64) -> Magnitude {
        Magnitude { slope: self.slope * factor, offset: self.offset * factor, ..self }
    }
}

/// The greatest absolute value that each parameter may have.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub parameters: FxHashMap<usize, f64>,
    /// Some value is too large whatever the parameters are.
    pub unattainable: bool,
}

impl Limits {
    pub fn tighten(&mut self, parameter: usize, limit: f64) {
        let known = self.parameters.entry(parameter).or_insert(limit);
        *known = known.min(limit);
    }

    pub fn include(&mut self, other: &Limits) {
        self.unattainable |= other.unattainable;
        other.parameters.iter().for_each(|(&parameter, &limit)| self.tighten(parameter, limit));
    }
}

/// Runs for each instance of an AST.
pub type Visit<'a> = dyn FnMut(&mut Builder, &mut Indices, usize, &[Expr]) + 'a;

pub struct Indices {
    pub ty: Type,
    pub limits: Limits,
    values: FxHashMap<Symbol, Value>,
    magnitudes: FxHashMap<Symbol, Magnitude>,
    next_name: u32,
}

impl Indices {
    pub fn new(ty: Type) -> Indices {
        Indices {
            ty,
            limits: Limits::default(),
            values: FxHashMap::default(),
            magnitudes: FxHashMap::default(),
            next_name: FIRST_NAME,
        }
    }

    pub fn bind(&mut self, symbol: Symbol, value: Value, magnitude: Magnitude) {
        self.values.insert(symbol, value);
        self.magnitudes.insert(symbol, magnitude);
    }

    /// Gives `symbol` the value of `expr`.
    pub fn define(&mut self, builder: &mut Builder, symbol: Symbol, expr: &Expr) {
        let magnitude = self.magnitude(expr);
        self.bind(symbol, self.emit(builder, expr), magnitude);
    }

    /// A new symbol for `value`.
    pub fn name(&mut self, value: Value, magnitude: Magnitude) -> Expr {
        let symbol = Symbol::Time(self.next_name);
        self.next_name += 1;
        self.bind(symbol, value, magnitude);
        Expr::Symbol(symbol)
    }

    /// A new symbol for the value of `expr`, which is computed here and once.
    pub fn compute_once(&mut self, builder: &mut Builder, expr: &Expr) -> Expr {
        let magnitude = self.magnitude(expr);
        self.name(self.emit(builder, expr), magnitude)
    }

    pub fn bound(&self, symbol: Symbol) -> Option<Value> {
        self.values.get(&symbol).copied()
    }

    /// Bounds `expr`, and makes it and every part of it fit the type.
    pub fn magnitude(&mut self, expr: &Expr) -> Magnitude {
        expr.bottom_up(|part, operands| self.magnitude_from(part, operands))
    }

    fn magnitude_from(&mut self, expr: &Expr, operands: &[Magnitude]) -> Magnitude {
        let magnitude = match (expr, operands) {
            (Expr::Int(value), _) => Magnitude::constant(*value),
            (Expr::Symbol(symbol), _) => self.magnitudes[symbol],
            (Expr::Select(_), &[_, if_true, if_false]) => if_true.or(if_false),
            (Expr::Binary(operator, _), &[left, right]) => match operator {
                Operator::Add | Operator::Sub => left.plus(right),
                Operator::Mul if left.parameters == 0 => right.times(left.offset),
                Operator::Mul => left.times(right.offset),
                Operator::FloorDiv | Operator::Div => left.times(right.offset.recip()).plus(Magnitude::constant(1)),
                Operator::FloorRem | Operator::Rem => right,
                Operator::Min | Operator::Max => left.or(right),
                Operator::Equal | Operator::AtMost | Operator::And | Operator::Or => Magnitude::default(),
            },
            _ => Magnitude::default(),
        };
        self.fit(magnitude)
    }

    /// Bounds the values of one dimension.
    pub fn magnitude_of(&mut self, bounds: &Bounds, dimension: usize) -> Magnitude {
        let ends = bounds.pieces.iter().flat_map(|piece| &piece.ranges[dimension]);
        ends.fold(Magnitude::constant(1), |all, end| all.or(self.magnitude(end)))
    }

    /// Bounds a loop's counter, which takes one step past its last value.
    pub fn counter_magnitude(&mut self, first: &Expr, last: &Expr, step: i64) -> Magnitude {
        let magnitude = self.magnitude(first).or(self.magnitude(last)).plus(Magnitude::constant(step));
        self.fit(magnitude)
    }

    fn fit(&mut self, magnitude: Magnitude) -> Magnitude {
        // Below the largest number by more than rounding errors here can make up.
        let room = 0.999 * 2f64.powi(self.ty.bits() as i32 - 1) - magnitude.offset;
        self.limits.unattainable |= room < 0.0;
        for parameter in (0..u64::BITS as usize).filter(|parameter| magnitude.parameters >> parameter & 1 == 1) {
            self.limits.tighten(parameter, room / magnitude.slope.max(1.0));
        }
        magnitude
    }

    /// A number of the index type, or a `bool` for a condition.
    pub fn value(&mut self, builder: &mut Builder, expr: &Expr) -> Value {
        self.magnitude(expr);
        self.emit(builder, expr)
    }

    /// A source counter, where the model's are `counters`. Products wrap in its own type, as they did in the source.
    pub fn sum_of_products(
        &mut self,
        builder: &mut Builder,
        products: &[Product],
        counters: &[Expr],
        ty: Type,
    ) -> Value {
        let mut sum = builder.int(ty, 0);
        for factors in products {
            let mut product = builder.int(ty, 1);
            for factor in factors {
                let factor = self.value(builder, &factor.at(counters));
                let factor = builder.resize(factor, ty, true);
                product = builder.binary(Binary::Mul, factor, product);
            }
            sum = builder.binary(Binary::Add, product, sum);
        }
        sum
    }

    fn emit(&self, builder: &mut Builder, expr: &Expr) -> Value {
        expr.bottom_up(|part, operands| self.emit_from(builder, part, operands))
    }

    fn emit_from(&self, builder: &mut Builder, expr: &Expr, operands: &[Value]) -> Value {
        let (operator, left, right) = match expr {
            Expr::Int(value) => return builder.int(self.ty, *value),
            Expr::Bool(truth) => return builder.bool(*truth),
            Expr::Symbol(symbol) => return self.values[symbol],
            Expr::Select(_) => return builder.select(operands[0], operands[1], operands[2]),
            Expr::Binary(operator, _) => (*operator, operands[0], operands[1]),
        };
        let binary = match operator {
            Operator::Add => Binary::Add,
            Operator::Sub => Binary::Sub,
            Operator::Mul => Binary::Mul,
            Operator::Div => Binary::SDiv,
            Operator::Rem => Binary::SRem,
            Operator::Min => Binary::SMin,
            Operator::Max => Binary::SMax,
            Operator::And => Binary::And,
            Operator::Or => Binary::Or,
            Operator::Equal => return builder.compare(Compare::Eq, left, right),
            Operator::AtMost => return builder.compare(Compare::SLe, left, right),
            Operator::FloorDiv => return floor_division(builder, left, right).0,
            Operator::FloorRem => return floor_division(builder, left, right).1,
        };
        builder.binary(binary, left, right)
    }

    /// `for (iterator = first; iterator <= last; iterator += step) body`
    pub fn for_each(
        &mut self,
        builder: &mut Builder,
        iterator: Symbol,
        [first, last]: &[Expr; 2],
        step: i64,
        body: impl FnOnce(&mut Builder, &mut Indices),
    ) {
        let magnitude = self.counter_magnitude(first, last, step);
        let (start, bound) = (self.emit(builder, first), self.emit(builder, last));
        builder.for_(
            Counter { start, compare: Compare::SLe, bound, step, flags: Flags::NO_WRAP },
            &[],
            |builder, counter, _| {
                self.bind(iterator, counter, magnitude);
                body(builder, self);
                Vec::new()
            },
        );
    }

    /// The same from 0, as a loop that ptxas does not unroll.
    pub fn rolled(
        &mut self,
        builder: &mut Builder,
        iterator: Symbol,
        last: Expr,
        step: u32,
        body: impl FnOnce(&mut Builder, &mut Indices),
    ) {
        self.for_each(builder, iterator, &[Expr::Int(0), last], step.into(), |builder, indices| {
            let owner = builder.function.owner(builder.block).expect("this is the loop's block");
            builder.function[owner].flags |= Flags::ROLLED;
            body(builder, indices);
        });
    }

    /// `if (condition) body`
    pub fn when(&mut self, builder: &mut Builder, condition: &Expr, body: impl FnOnce(&mut Builder, &mut Indices)) {
        match condition {
            Expr::Bool(true) => body(builder, self),
            Expr::Bool(false) => {}
            _ => {
                let condition = self.value(builder, condition);
                builder.if_then(condition, |builder| body(builder, self));
            }
        }
    }

    /// `if (condition) body(true) else body(false)`
    pub fn either(
        &mut self,
        builder: &mut Builder,
        condition: Value,
        mut body: impl FnMut(&mut Builder, &mut Indices, bool),
    ) {
        if let Some(truth) = builder.function.constant(condition) {
            return body(builder, self, truth != 0);
        }
        both_ways(builder, condition, |builder, holds| body(builder, self, holds));
    }

    pub fn ast(&mut self, builder: &mut Builder, ast: &Ast, visit: &mut Visit) {
        match ast {
            Ast::For { iterator, first, last, step, body } => {
                let range = [first.clone(), last.clone()];
                self.for_each(builder, *iterator, &range, *step, |builder, indices| indices.ast(builder, body, visit));
            }
            Ast::If { condition, then, otherwise } => {
                let condition = self.value(builder, condition);
                self.either(builder, condition, |builder, indices, holds| {
                    indices.ast(builder, if holds { then } else { otherwise }, visit)
                });
            }
            Ast::Block(parts) => parts.iter().for_each(|part| self.ast(builder, part, visit)),
            Ast::Instance { statement, counters } => visit(builder, self, *statement, counters),
        }
    }
}

/// The quotient, rounded down, and the remainder of a division by a positive constant.
pub fn floor_division(builder: &mut Builder, dividend: Value, divisor: Value) -> (Value, Value) {
    if let Some(power) = builder.function.constant(divisor).filter(|divisor| divisor.count_ones() == 1) {
        let quotient = builder.binary_int(Binary::AShr, dividend, power.trailing_zeros().into());
        return (quotient, builder.binary_int(Binary::And, dividend, power - 1));
    }
    let (quotient, remainder) =
        (builder.binary(Binary::SDiv, dividend, divisor), builder.binary(Binary::SRem, dividend, divisor));
    let is_negative = builder.compare_int(Compare::SLt, remainder, 0);
    let (lower, larger) =
        (builder.binary_int(Binary::Sub, quotient, 1), builder.binary(Binary::Add, remainder, divisor));
    (builder.select(is_negative, lower, quotient), builder.select(is_negative, larger, remainder))
}
