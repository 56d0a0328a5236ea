//! Conditions over a whole box of values, by interval arithmetic.

use crate::{Expr, Operator, Symbol};

/// The least and the greatest value of some symbols.
pub type Intervals = [(Symbol, [Expr; 2])];

impl Expr {
    /// A condition which implies that this one holds all over the intervals. It is exact for a convex condition.
    pub fn throughout(&self, intervals: &Intervals) -> Expr {
        match (self, self.operands()) {
            _ if self.is_fixed_in(intervals) => self.clone(),
            (Expr::Binary(operator @ (Operator::And | Operator::Or), _), [left, right]) => {
                left.throughout(intervals).apply(*operator, right.throughout(intervals))
            }
            (Expr::Binary(Operator::AtMost, _), [left, right]) => (left.clone() - right.clone())
                .end(intervals, 1)
                .map_or(Expr::Bool(false), |excess| excess.normal().at_most(Expr::Int(0))),
            _ => Expr::Bool(false),
        }
    }

    /// A bound from above, all over the intervals.
    pub fn greatest(&self, intervals: &Intervals) -> Option<Expr> {
        self.end(intervals, 1)
    }

    /// The same value, with like terms gathered if it is linear.
    pub fn normal(self) -> Expr {
        self.linear().map_or(self, |linear| linear.expr())
    }

    fn is_fixed_in(&self, intervals: &Intervals) -> bool {
        !intervals.iter().any(|(symbol, _)| self.uses(*symbol))
    }

    /// A bound from below (side 0) or from above (side 1).
    fn end(&self, intervals: &Intervals, side: usize) -> Option<Expr> {
        if self.is_fixed_in(intervals) {
            return Some(self.clone());
        }
        let side_for = |factor: i64| side ^ usize::from(factor < 0);
        if let Some(linear) = self.linear() {
            return Some(linear.expr().substitute(&|symbol| {
                let (_, ends) = intervals.iter().find(|(own, _)| *own == symbol)?;
                Some(ends[side_for(linear.coefficient(symbol))].clone())
            }));
        }
        let Expr::Binary(operator, operands) = self else { return None };
        let sides = match (operator, &**operands) {
            (Operator::Add | Operator::Min | Operator::Max | Operator::FloorDiv | Operator::Div, _) => [side; 2],
            (Operator::Sub, _) => [side, 1 - side],
            (Operator::Mul, [Expr::Int(factor), _] | [_, Expr::Int(factor)]) => [side_for(*factor); 2],
            _ => return None,
        };
        Some(operands[0].end(intervals, sides[0])?.apply(*operator, operands[1].end(intervals, sides[1])?))
    }
}
