//! Exponentials: `e^x = 2^k e^r` with `|r| <= ln(2) / 2`, and a polynomial for `e^r`.

use std::f64::consts::LOG2_E;

use crate::coefficients::{EXP, EXP2, EXPM1, LN_2, LN_10};
use crate::dsl::{Float, Int, Pair};

/// Beyond this magnitude `2^x` is 0 or infinite.
fn binary_limit(x: Float) -> f64 {
    (x.format().bias + x.format().fraction_bits + 2) as f64
}

fn natural_limit(x: Float) -> f64 {
    binary_limit(x) / LOG2_E
}

/// A NaN stays.
fn clamp(x: Float, limit: f64) -> Float {
    x.abs().gt(limit).select(x.constant(limit).times_sign_of(x), x)
}

pub fn exp(x: Float) -> Float {
    let (mantissa, exponent) = exp_unscaled(clamp(x, natural_limit(x)));
    mantissa.scale(exponent)
}

/// `(m, k)` with `e^x = m * 2^k`, for `x` within the limit.
pub fn exp_unscaled(x: Float) -> (Float, Int) {
    let ln_2 = LN_2.of(x.ty);
    let (k, exponent) = x.nearest_to_product(LOG2_E);
    let r = k.fma(-ln_2[1], k.fma(-ln_2[0], x));
    (r.polynomial(&EXP).fma(r, 1.0).fma(r, 1.0), exponent)
}

pub fn exp2(x: Float) -> Float {
    let x = clamp(x, binary_limit(x));
    let (k, exponent) = x.nearest_to_product(1.0);
    let r = x - k;
    r.polynomial(&EXP2).fma(r, 1.0).scale(exponent)
}

pub fn exp10(x: Float) -> Float {
    exp_of_pair(Pair::constant(&LN_10, x) * x)
}

/// Errs by well under half an ulp before its one rounding, so a result that is a float comes out exactly.
pub fn exp_of_pair(x: Pair) -> Float {
    let is_in_range = x.high.abs().le(natural_limit(x.high));
    // Out of range, the low word may be anything.
    let reduced = Reduced::new(x.high, Some((!is_in_range).select(0.0, x.low)));
    reduced.mantissa().round().scale(reduced.exponent)
}

pub fn expm1(x: Float) -> Float {
    let (value, excess) = expm1_unscaled(x);
    value.round().times_power_of_two(excess).copysign(x)
}

/// `(v, n)` with `e^x - 1 = v * 2^n`. `n` is 0 until `v` is so large that adding 1 changes nothing.
pub fn expm1_unscaled(x: Float) -> (Pair, Int) {
    const LARGE_EXPONENT: i64 = 60;
    let reduced = Reduced::new(x, None);
    let power = x.power_of_two(reduced.exponent.min(LARGE_EXPONENT).max(-LARGE_EXPONENT));
    let power_less_one = Pair::sum(power, x.constant(-1.0));
    let sum = Pair::ordered_sum(power_less_one.high, power * reduced.r).plus_small(power_less_one.low);
    (Pair { low: power.fma(reduced.tail, sum.low), ..sum }, (reduced.exponent - LARGE_EXPONENT).max(0))
}

/// `e^x = 2^exponent * (1 + r + tail)`, with the rounding errors confined to the small tail.
pub struct Reduced<'c> {
    pub exponent: Int<'c>,
    r: Float<'c>,
    tail: Float<'c>,
}

impl<'c> Reduced<'c> {
    /// For `x = high + low`.
    pub fn new(high: Float<'c>, low: Option<Float<'c>>) -> Self {
        let high = clamp(high, natural_limit(high));
        let ln_2 = LN_2.of(high.ty);
        let (k, exponent) = high.nearest_to_product(LOG2_E);
        // This step is exact.
        let r = k.fma(-ln_2[0], high);
        let r_low = low.map_or_else(|| k * -ln_2[1], |low| k.fma(-ln_2[1], low));
        let (square, shape) = (r * r, r.polynomial(&EXPM1));
        let correction = r_low.fma(square.fma(shape, r), r_low);
        Reduced { exponent, r, tail: square.fma(shape, correction) }
    }

    pub fn mantissa(&self) -> Pair<'c> {
        Pair::ordered_sum(self.r.constant(1.0), self.r).plus_small(self.tail)
    }
}
