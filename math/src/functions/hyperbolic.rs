//! Hyperbolic functions and their inverses, by their definitions, in pairs so that nothing is lost to cancellation.

use super::exponential::expm1_unscaled;
use super::logarithm::{log_of_pair, with_special_cases};
use crate::coefficients::LN_2;
use crate::dsl::{Float, Format, Pair};

/// `(E + E / (E + 1)) / 2` with `E = expm1(|x|)`.
pub fn sinh(x: Float) -> Float {
    let (e, excess) = expm1_unscaled(x.abs());
    let e = e.normalize();
    (e + e / (e + 1.0)).round().times_power_of_two(excess - 1).times_sign_of(x)
}

pub fn cosh(x: Float) -> Float {
    let (e, excess) = expm1_unscaled(x.abs());
    let exp = (e + 1.0).normalize();
    (exp + Pair::from(x.constant(1.0)) / exp).round().times_power_of_two(excess - 1)
}

/// `E / (E + 2)` with `E = expm1(2 |x|)`.
pub fn tanh(x: Float) -> Float {
    let e = expm1_unscaled(x.abs() * 2.0).0.normalize();
    (e / (e + 2.0)).round().times_sign_of(x)
}

/// `log(x + sqrt(x^2 + offset))` for `x >= 0` and an offset of 1 or -1.
fn log_of_root_sum(x: Float, offset: f64) -> Float {
    let sum = (Pair::product(x, x) + offset).normalize().sqrt() + x;
    // Here the sum is 2 x, and the square may overflow.
    let is_huge = x.gt(Format::power(30));
    let logarithm = log_of_pair(Pair::select(is_huge, x.into(), sum.normalize()));
    let doubled = logarithm + Pair::constant(&LN_2, x);
    x.lt(f64::INFINITY).select(is_huge.select(doubled.round(), logarithm.round()), x)
}

/// `x` itself where its cube is too small to count, else `magnitude` with the sign of `x`.
fn odd_result<'c>(x: Float<'c>, magnitude: Float<'c>) -> Float<'c> {
    x.abs().lt(x.format().epsilon().sqrt() / 4.0).select(x, magnitude.times_sign_of(x))
}

pub fn asinh(x: Float) -> Float {
    odd_result(x, log_of_root_sum(x.abs(), 1.0))
}

pub fn acosh(x: Float) -> Float {
    x.lt(1.0).select(f64::NAN, log_of_root_sum(x, -1.0))
}

/// `log((1 + |x|) / (1 - |x|)) / 2`
pub fn atanh(x: Float) -> Float {
    let (one, magnitude) = (x.constant(1.0), x.abs());
    let ratio = Pair::ordered_sum(one, magnitude) / Pair::ordered_sum(one, -magnitude);
    let result = with_special_cases(ratio.high, log_of_pair(ratio).round() * 0.5);
    odd_result(x, result)
}
