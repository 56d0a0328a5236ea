//! Numbers of about twice the precision, as unevaluated sums (Dekker, 1971).

use std::ops::{Add, Div, Mul};

use super::{Bool, Float, Numbers};

/// `high + low`. Operations leave `low` as it falls; the smaller it is beside `high`, the more precise the next one.
#[derive(Clone, Copy)]
pub struct Pair<'c> {
    pub high: Float<'c>,
    pub low: Float<'c>,
}

impl<'c> Pair<'c> {
    /// The first two words of a constant, in the type of `like`.
    pub fn constant(words: &Numbers, like: Float<'c>) -> Self {
        let words = words.of(like.ty);
        Pair { high: like.constant(words[0]), low: like.constant(words[1]) }
    }

    /// The exact sum.
    pub fn sum(left: Float<'c>, right: Float<'c>) -> Self {
        let high = left + right;
        let from_right = high - left;
        Pair { high, low: (left - (high - from_right)) + (right - from_right) }
    }

    /// The exact sum in half the operations, where `larger` is zero or at least as large in magnitude.
    pub fn ordered_sum(larger: Float<'c>, smaller: Float<'c>) -> Self {
        let high = larger + smaller;
        Pair { high, low: (larger - high) + smaller }
    }

    /// The exact product.
    pub fn product(left: Float<'c>, right: Float<'c>) -> Self {
        let high = left * right;
        Pair { high, low: left.fma(right, -high) }
    }

    pub fn select(condition: Bool<'c>, if_true: Self, if_false: Self) -> Self {
        Pair { high: condition.select(if_true.high, if_false.high), low: condition.select(if_true.low, if_false.low) }
    }

    pub fn round(self) -> Float<'c> {
        self.high + self.low
    }

    /// The same number, with `low` at most half an ulp of `high`.
    pub fn normalize(self) -> Self {
        Pair::ordered_sum(self.high, self.low)
    }

    /// Adds a term that is small beside `high`.
    pub fn plus_small(self, term: Float<'c>) -> Self {
        Pair { low: self.low + term, ..self }
    }

    /// One Newton step on the rounded root of a normalized pair.
    pub fn sqrt(self) -> Self {
        let high = self.high.sqrt();
        let residual = (-high).fma(high, self.high) + self.low;
        Pair { high, low: residual / high.eq(0.0).select(1.0, high + high) }
    }
}

impl<'c> From<Float<'c>> for Pair<'c> {
    fn from(high: Float<'c>) -> Self {
        Pair { high, low: high.constant(0.0) }
    }
}

impl<'c> Add<Float<'c>> for Pair<'c> {
    type Output = Self;

    fn add(self, right: Float<'c>) -> Self {
        Pair::sum(self.high, right).plus_small(self.low)
    }
}

impl Add<f64> for Pair<'_> {
    type Output = Self;

    fn add(self, right: f64) -> Self {
        self + self.high.constant(right)
    }
}

impl Add for Pair<'_> {
    type Output = Self;

    fn add(self, right: Self) -> Self {
        (self + right.high).plus_small(right.low)
    }
}

impl<'c> Mul<Float<'c>> for Pair<'c> {
    type Output = Self;

    fn mul(self, right: Float<'c>) -> Self {
        let product = Pair::product(self.high, right);
        Pair { low: self.low.fma(right, product.low), ..product }
    }
}

impl Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, right: Self) -> Self {
        let product = self * right.high;
        Pair { low: self.high.fma(right.low, product.low), ..product }
    }
}

/// The divisor must be normalized, and its reciprocal a normal number.
impl Div for Pair<'_> {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        let reciprocal = divisor.high.recip();
        let high = self.high * reciprocal;
        let minus_high = -high;
        let residual = minus_high.fma(divisor.low, minus_high.fma(divisor.high, self.high) + self.low);
        Pair { high, low: residual * reciprocal }
    }
}
