//! Expressions that can leave the compiler's thread.

use std::{fmt, ops};

use polygpu_poly::{self as poly, Operator, Symbol};

/// An integer or a condition, on unbounded integers. It prints with `c0`, `c1`, ... for counters and `p0`, `p1`, ... for
/// parameters.
///
/// ```
/// use polygpu::model::Expr;
///
/// let tile = (Expr::Counter(0) * 2 + Expr::Counter(1)).floor_div(32);
/// assert_eq!(tile.to_string(), "floor_div(c0 * 2 + c1, 32)");
/// assert_eq!(tile.evaluate(&[10, 50], &[]), Some(2));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Int(i64),
    Bool(bool),
    /// The counter of a statement's loop at this depth. It goes up by one: where the source's counter does not, this
    /// one numbers the iterations, and its name ends with `'`.
    Counter(usize),
    /// One of [`Scop::parameters`](super::Scop::parameters).
    Parameter(usize),
    /// A part of a subscript that is not affine, such as an index from another array. Equal numbers are equal values.
    Data(usize),
    Binary(Operator, Box<[Expr; 2]>),
    /// A condition, the value where it holds, and the value elsewhere.
    Select(Box<[Expr; 3]>),
}

impl Expr {
    /// Rounds down. The divisor must be positive.
    pub fn floor_div(self, divisor: i64) -> Expr {
        Expr::Binary(Operator::FloorDiv, Box::new([self, Expr::Int(divisor)]))
    }

    /// Its value at a point, with 0 and 1 for a condition. `None` if a value is missing or does not fit.
    pub fn evaluate(&self, counters: &[i64], parameters: &[i64]) -> Option<i64> {
        let value = |symbol| match symbol {
            Symbol::Counter(depth) => counters.get(depth as usize),
            Symbol::Parameter(index) => parameters.get(index as usize),
            Symbol::Time(_) | Symbol::Data(_) => None,
        };
        match self.to_poly().substitute(&|symbol| value(symbol).copied().map(poly::Expr::Int)) {
            poly::Expr::Int(value) => Some(value),
            poly::Expr::Bool(truth) => Some(truth.into()),
            _ => None,
        }
    }

    pub(super) fn of(expr: &poly::Expr) -> Expr {
        match expr {
            &poly::Expr::Int(value) => Expr::Int(value),
            &poly::Expr::Bool(truth) => Expr::Bool(truth),
            &poly::Expr::Symbol(Symbol::Counter(depth)) => Expr::Counter(depth as usize),
            &poly::Expr::Symbol(Symbol::Parameter(index)) => Expr::Parameter(index as usize),
            &poly::Expr::Symbol(Symbol::Data(number)) => Expr::Data(number as usize),
            poly::Expr::Symbol(Symbol::Time(_)) => unreachable!("only kernels have coordinates"),
            poly::Expr::Binary(operator, operands) => Expr::Binary(*operator, operands.each_ref().map(Expr::of).into()),
            poly::Expr::Select(operands) => Expr::Select(operands.each_ref().map(Expr::of).into()),
        }
    }

    pub(super) fn to_poly(&self) -> poly::Expr {
        let narrow = |index: usize| u32::try_from(index).unwrap_or(u32::MAX);
        match self {
            &Expr::Int(value) => poly::Expr::Int(value),
            &Expr::Bool(truth) => poly::Expr::Bool(truth),
            &Expr::Counter(depth) => poly::Expr::Symbol(Symbol::Counter(narrow(depth))),
            &Expr::Parameter(index) => poly::Expr::Symbol(Symbol::Parameter(narrow(index))),
            &Expr::Data(number) => poly::Expr::Symbol(Symbol::Data(narrow(number))),
            Expr::Binary(operator, operands) => operands[0].to_poly().apply(*operator, operands[1].to_poly()),
            Expr::Select(operands) => operands[0].to_poly().select(operands[1].to_poly(), operands[2].to_poly()),
        }
    }
}

impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr::Int(value)
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<Right: Into<Expr>> ops::$operator<Right> for Expr {
            type Output = Expr;

            fn $method(self, right: Right) -> Expr {
                Expr::Binary(Operator::$operator, Box::new([self, right.into()]))
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul);

impl ops::Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        Expr::Int(0) - self
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.to_poly().describe(&|symbol| match symbol {
            Symbol::Counter(depth) | Symbol::Time(depth) => format!("c{depth}"),
            Symbol::Parameter(index) => format!("p{index}"),
            Symbol::Data(number) => format!("d{number}"),
        }))
    }
}
