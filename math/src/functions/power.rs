//! Powers and roots.

use super::exponential::exp_of_pair;
use super::logarithm::{precise_log_of_positive, with_special_cases};
use crate::coefficients::INVERSE_CBRT;
use crate::dsl::{Float, Format, Pair};

pub fn pow<'c>(x: Float<'c>, y: Float<'c>) -> Float<'c> {
    let base = x.abs();
    let logarithm = precise_log_of_positive(base);
    // With an infinite logarithm, the product takes care of zero and infinite bases.
    let magnitude = exp_of_pair(Pair { high: with_special_cases(base, logarithm.high), ..logarithm } * y);

    let is_integer = y.trunc().eq(y);
    let half = y * 0.5;
    let is_odd = is_integer & half.trunc().ne(half);
    let signed = magnitude.negate_if(is_odd & x.has_sign_bit());
    let is_invalid = x.lt(0.0) & x.is_finite() & !is_integer;
    let is_one = y.eq(0.0) | x.eq(1.0) | (base.eq(1.0) & y.is_infinite());
    is_one.select(1.0, is_invalid.select(f64::NAN, signed))
}

/// Iterates towards the inverse root, which needs no division.
pub fn cbrt(x: Float) -> Float {
    let (mantissa, exponent) = x.abs().split_exponent(1.0);
    // Divides by 3, rounding down. The offset makes every exponent positive.
    let third_of_exponent = (((exponent + 1200) * 21846) >> 16) - 400;
    let m = mantissa.times_power_of_two(exponent - third_of_exponent * 3);

    let mut inverse = m.polynomial(&INVERSE_CBRT);
    for _ in 0..x.by_type(1, 2) {
        // Three terms of the series for (1 - h)^(-1/3) triple the correct bits.
        let h = (-m * inverse).fma(inverse * inverse, 1.0);
        inverse = (inverse * h).fma(h.fma(2.0 / 9.0, 1.0 / 3.0), inverse);
    }
    let inverse_square = inverse * inverse;
    let root = m * inverse_square;
    let square = Pair::product(root, root);
    let residual = square.low.fma(root, square.high.fma(root, -m));
    let root = residual.fma(inverse_square * (-1.0 / 3.0), root);
    (x.ne(0.0) & x.is_finite()).select(root.times_power_of_two(third_of_exponent).times_sign_of(x), x)
}

pub fn hypot<'c>(x: Float<'c>, y: Float<'c>) -> Float<'c> {
    let (x, y) = (x.abs(), y.abs());
    let is_swapped = x.lt(y);
    let (larger, smaller) = (is_swapped.select(y, x), is_swapped.select(x, y));

    // Keeps the larger square well inside the normal range.
    let bias = x.format().bias;
    let (is_huge, is_tiny) = (larger.gt(Format::power(bias / 3)), larger.lt(Format::power(-bias / 3)));
    let factor =
        |shift: i64| is_huge.select(Format::power(-shift), is_tiny.select(Format::power(shift), x.constant(1.0)));
    let (scale, unscale) = (factor(3 * bias / 4), factor(-3 * bias / 4));
    let (larger, smaller) = (larger * scale, smaller * scale);

    let result = larger.fma(larger, smaller * smaller).sqrt() * unscale;
    (x.eq(f64::INFINITY) | y.eq(f64::INFINITY)).select(f64::INFINITY, result)
}
