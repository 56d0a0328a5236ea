//! Expressions on unbounded integers. Conditions are expressions too.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Add, Mul, Neg, Sub};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    /// A value that is fixed during one run of a region.
    Parameter(u32),
    /// A dimension of the set at hand: the source loop at this depth, or this subscript of an array.
    Counter(u32),
    /// A coordinate of the schedule: a host loop, a thread's position, or a generated loop.
    Time(u32),
    /// A value in a subscript that is not affine. No set or relation holds one.
    Data(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    /// The four divisions take a positive constant. This one rounds down.
    FloorDiv,
    FloorRem,
    /// Rounds towards zero, as C does.
    Div,
    Rem,
    Min,
    Max,
    Equal,
    AtMost,
    And,
    Or,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Expr {
    Int(i64),
    Bool(bool),
    Symbol(Symbol),
    Binary(Operator, Rc<[Expr; 2]>),
    /// A condition, the value where it holds, and the value elsewhere.
    Select(Rc<[Expr; 3]>),
}

/// A normal form in which equal linear expressions compare equal. No coefficient is zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linear {
    pub coefficients: BTreeMap<Symbol, i64>,
    pub constant: i64,
}

impl Linear {
    pub fn coefficient(&self, symbol: Symbol) -> i64 {
        self.coefficients.get(&symbol).copied().unwrap_or(0)
    }

    pub fn expr(&self) -> Expr {
        Expr::sum(
            self.coefficients.iter().map(|(&symbol, &coefficient)| (coefficient, Expr::Symbol(symbol))),
            self.constant,
        )
    }
}

impl Expr {
    pub fn counter(depth: usize) -> Expr {
        Expr::Symbol(Symbol::Counter(depth as u32))
    }

    pub fn time(depth: usize) -> Expr {
        Expr::Symbol(Symbol::Time(depth as u32))
    }

    pub fn parameter(index: usize) -> Expr {
        Expr::Symbol(Symbol::Parameter(index as u32))
    }

    /// `self operator right`, with constants and identities folded.
    pub fn apply(self, operator: Operator, right: Expr) -> Expr {
        use Expr::{Bool, Int};
        use Operator::*;
        if let (&Int(left), &Int(right)) = (&self, &right)
            && let Some(folded) = fold(operator, left, right)
        {
            return folded;
        }
        match (operator, self, right) {
            (Add | Sub, only, Int(0)) | (Add, Int(0), only) => only,
            (Mul | FloorDiv | Div, only, Int(1)) | (Mul, Int(1), only) => only,
            (Mul, Int(0), _) | (Mul, _, Int(0)) | (FloorRem | Rem, _, Int(1)) => Int(0),
            (And, Bool(true), only) | (And, only, Bool(true)) | (Or, Bool(false), only) | (Or, only, Bool(false)) => {
                only
            }
            (And, Bool(false), _) | (And, _, Bool(false)) => Bool(false),
            (Or, Bool(true), _) | (Or, _, Bool(true)) => Bool(true),
            (Min | Max | And | Or, left, right) if left == right => left,
            (_, left, right) => Expr::Binary(operator, Rc::new([left, right])),
        }
    }

    pub fn select(self, if_true: Expr, if_false: Expr) -> Expr {
        match self {
            Expr::Bool(false) => if_false,
            _ if self == Expr::Bool(true) || if_true == if_false => if_true,
            condition => Expr::Select(Rc::new([condition, if_true, if_false])),
        }
    }

    pub fn at_most(self, other: Expr) -> Expr {
        self.apply(Operator::AtMost, other)
    }

    pub fn below(self, other: Expr) -> Expr {
        self.at_most(other - Expr::Int(1))
    }

    pub fn equals(self, other: Expr) -> Expr {
        self.apply(Operator::Equal, other)
    }

    pub fn and(self, other: Expr) -> Expr {
        self.apply(Operator::And, other)
    }

    pub fn or(self, other: Expr) -> Expr {
        self.apply(Operator::Or, other)
    }

    pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
        conditions.into_iter().fold(Expr::Bool(true), Expr::and)
    }

    /// The opposite of a condition.
    pub fn negated(&self) -> Expr {
        match self {
            Expr::Bool(truth) => Expr::Bool(!truth),
            Expr::Binary(operator, operands) => {
                let [left, right] = (**operands).clone();
                match operator {
                    Operator::AtMost => right.below(left),
                    Operator::Equal => left.clone().below(right.clone()).or(right.below(left)),
                    Operator::And => left.negated().or(right.negated()),
                    Operator::Or => left.negated().and(right.negated()),
                    _ => unreachable!("a number is no condition"),
                }
            }
            _ => unreachable!("a number is no condition"),
        }
    }

    pub fn operands(&self) -> &[Expr] {
        match self {
            Expr::Binary(_, operands) => &operands[..],
            Expr::Select(operands) => &operands[..],
            _ => &[],
        }
    }

    pub fn symbols(&self) -> BTreeSet<Symbol> {
        let mut symbols = BTreeSet::new();
        self.bottom_up(|part, _| {
            if let Expr::Symbol(symbol) = part {
                symbols.insert(*symbol);
            }
        });
        symbols
    }

    /// Gives each part a value, from those of its operands. A part that is shared is visited once: written out, the
    /// ends of a union's box grow with the square of its pieces.
    pub fn bottom_up<T: Copy>(&self, mut value_of: impl FnMut(&Expr, &[T]) -> T) -> T {
        self.bottom_up_from(&mut value_of, &mut BTreeMap::new())
    }

    fn bottom_up_from<T: Copy>(
        &self,
        value_of: &mut impl FnMut(&Expr, &[T]) -> T,
        known: &mut BTreeMap<*const Expr, T>,
    ) -> T {
        let is_shared = match self {
            Expr::Binary(_, operands) => Rc::strong_count(operands) > 1,
            Expr::Select(operands) => Rc::strong_count(operands) > 1,
            _ => return value_of(self, &[]),
        };
        // Operands are shared only by copies of one expression, so their address stands for it.
        let address = self.operands().as_ptr();
        if let Some(&value) = known.get(&address) {
            return value;
        }
        let operands: Vec<T> = self.operands().iter().map(|operand| operand.bottom_up_from(value_of, known)).collect();
        let value = value_of(self, &operands);
        known.extend(is_shared.then_some((address, value)));
        value
    }

    pub fn uses(&self, symbol: Symbol) -> bool {
        *self == Expr::Symbol(symbol) || self.operands().iter().any(|operand| operand.uses(symbol))
    }

    /// Data counts too, since it may change with any counter.
    pub fn uses_counters(&self) -> bool {
        matches!(self, Expr::Symbol(Symbol::Counter(_) | Symbol::Data(_)))
            || self.operands().iter().any(Expr::uses_counters)
    }

    pub fn uses_data(&self) -> bool {
        matches!(self, Expr::Symbol(Symbol::Data(_))) || self.operands().iter().any(Expr::uses_data)
    }

    pub fn divides(&self) -> bool {
        use Operator::*;
        matches!(self, Expr::Binary(FloorDiv | FloorRem | Div | Rem, _)) || self.operands().iter().any(Expr::divides)
    }

    /// How much the value grows when `symbol` grows by one, if that is a constant.
    pub fn coefficient(&self, symbol: Symbol) -> Option<i64> {
        let of = |operand: &Expr| operand.coefficient(symbol);
        match (self, self.operands()) {
            (Expr::Symbol(own), _) => Some((*own == symbol).into()),
            (Expr::Binary(Operator::Add, _), [left, right]) => of(left)?.checked_add(of(right)?),
            (Expr::Binary(Operator::Sub, _), [left, right]) => of(left)?.checked_sub(of(right)?),
            (Expr::Binary(Operator::Mul, _), [Expr::Int(factor), other] | [other, Expr::Int(factor)]) => {
                of(other)?.checked_mul(*factor)
            }
            _ => (!self.uses(symbol)).then_some(0),
        }
    }

    /// The expression as a constant plus multiples of symbols, if it is one.
    pub fn linear(&self) -> Option<Linear> {
        let terms = self.symbols().into_iter().map(|symbol| Some((symbol, self.coefficient(symbol)?)));
        let mut coefficients: BTreeMap<Symbol, i64> = terms.collect::<Option<_>>()?;
        coefficients.retain(|_, coefficient| *coefficient != 0);
        match self.substitute(&|_| Some(Expr::Int(0))) {
            Expr::Int(constant) => Some(Linear { coefficients, constant }),
            _ => None,
        }
    }

    /// This expression with each symbol for which `replacement` gives one replaced.
    pub fn substitute(&self, replacement: &impl Fn(Symbol) -> Option<Expr>) -> Expr {
        let operand = |position: usize| self.operands()[position].substitute(replacement);
        match self {
            Expr::Symbol(symbol) => replacement(*symbol).unwrap_or_else(|| self.clone()),
            Expr::Binary(operator, _) => operand(0).apply(*operator, operand(1)),
            Expr::Select(_) => operand(0).select(operand(1), operand(2)),
            _ => self.clone(),
        }
    }

    /// This expression at the point whose counters are `values`.
    pub fn at(&self, values: &[Expr]) -> Expr {
        self.substitute(&|symbol| match symbol {
            Symbol::Counter(depth) => values.get(depth as usize).cloned(),
            _ => None,
        })
    }

    /// The expression in C-like text.
    pub fn describe(&self, name: &dyn Fn(Symbol) -> String) -> String {
        self.describe_within(0, name)
    }

    fn describe_within(&self, outer_precedence: u8, name: &dyn Fn(Symbol) -> String) -> String {
        let operand = |position: usize, precedence| self.operands()[position].describe_within(precedence, name);
        let call = |function: &str| (format!("{function}({}, {})", operand(0, 0), operand(1, 0)), u8::MAX);
        let infix = |sign: &str, level| (format!("{} {sign} {}", operand(0, level), operand(1, level + 1)), level);
        let (text, precedence) = match self {
            Expr::Int(value) => return value.to_string(),
            Expr::Bool(truth) => return truth.to_string(),
            Expr::Symbol(symbol) => return name(*symbol),
            Expr::Select(_) => (format!("{} ? {} : {}", operand(0, 1), operand(1, 1), operand(2, 0)), 0),
            Expr::Binary(operator, operands) => match operator {
                Operator::Sub if operands[0] == Expr::Int(0) => (format!("-{}", operand(1, 6)), 5),
                Operator::Or => infix("or", 1),
                Operator::And => infix("and", 2),
                Operator::Equal => infix("=", 3),
                Operator::AtMost => infix("<=", 3),
                Operator::Add => infix("+", 4),
                Operator::Sub => infix("-", 4),
                Operator::Mul => infix("*", 5),
                Operator::Div => infix("/", 5),
                Operator::Rem => infix("%", 5),
                Operator::FloorDiv => call("floor_div"),
                Operator::FloorRem => call("mod"),
                Operator::Min => call("min"),
                Operator::Max => call("max"),
            },
        };
        if precedence < outer_precedence { format!("({text})") } else { text }
    }

    /// The sum of `coefficient * term` and `constant`, with additions before subtractions.
    pub fn sum(terms: impl IntoIterator<Item = (i64, Expr)>, constant: i64) -> Expr {
        let mut terms: Vec<_> = terms.into_iter().chain([(constant, Expr::Int(1))]).collect();
        terms.sort_by_key(|&(coefficient, _)| coefficient < 0);
        terms.into_iter().fold(Expr::Int(0), |sum, (coefficient, term)| match coefficient.checked_neg() {
            Some(negated) if negated > 0 => sum - Expr::Int(negated) * term,
            _ => sum + Expr::Int(coefficient) * term,
        })
    }
}

fn fold(operator: Operator, left: i64, right: i64) -> Option<Expr> {
    Some(Expr::Int(match operator {
        Operator::Add => left.checked_add(right)?,
        Operator::Sub => left.checked_sub(right)?,
        Operator::Mul => left.checked_mul(right)?,
        Operator::FloorDiv => left.checked_div_euclid(right)?,
        Operator::FloorRem => left.checked_rem_euclid(right)?,
        Operator::Div => left.checked_div(right)?,
        Operator::Rem => left.checked_rem(right)?,
        Operator::Min => left.min(right),
        Operator::Max => left.max(right),
        Operator::Equal => return Some(Expr::Bool(left == right)),
        Operator::AtMost => return Some(Expr::Bool(left <= right)),
        Operator::And | Operator::Or => return None,
    }))
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Expr {
            type Output = Expr;

            fn $method(self, right: Expr) -> Expr {
                self.apply(Operator::$operator, right)
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul);

impl Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        Expr::Int(0) - self
    }
}
