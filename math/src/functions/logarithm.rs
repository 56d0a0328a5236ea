//! Logarithms: `log(x) = e ln(2) + log(1 + f)` with `1 + f` between `sqrt(1/2)` and `sqrt(2)`.

use polygpu_ir::Type;

use crate::coefficients::{ATANH, ATANH_PRECISE, LN_2, LOG1P, LOG2_E, LOG10_E, ONE_THIRD};
use crate::dsl::{Float, Pair};

pub fn log(x: Float) -> Float {
    with_special_cases(x, log_of_positive(x).round())
}

pub fn log2(x: Float) -> Float {
    with_special_cases(x, (log_of_positive(x).normalize() * Pair::constant(&LOG2_E, x)).round())
}

pub fn log10(x: Float) -> Float {
    with_special_cases(x, (log_of_positive(x).normalize() * Pair::constant(&LOG10_E, x)).round())
}

pub fn log1p(x: Float) -> Float {
    let sum = Pair::sum(x, x.constant(1.0));
    let result = with_special_cases(sum.high, log_of_pair(sum).round());
    x.abs().lt(x.format().epsilon() / 2.0).select(x, result)
}

/// `logarithm` where `x` is positive and finite, and what any logarithm gives elsewhere.
pub fn with_special_cases<'c>(x: Float<'c>, logarithm: Float<'c>) -> Float<'c> {
    let special = x.eq(0.0).select(f64::NEG_INFINITY, x.lt(0.0).select(f64::NAN, x));
    (x.gt(0.0) & x.lt(f64::INFINITY)).select(logarithm, special)
}

/// `(f, e)` with `x = (1 + f) * 2^e`.
fn reduce(x: Float) -> (Float, Float) {
    // About sqrt(1/2), with few bits so that the integer work on an `f64` stays in its upper half.
    let (mantissa, exponent) = x.split_exponent(46341.0 / 65536.0);
    (mantissa - 1.0, exponent.to_float(x.ty))
}

/// Good to a fraction of an ulp. The low word is up to a fifth of the high one.
fn log_of_positive(x: Float) -> Pair {
    let (f, e) = reduce(x);
    let ln_2 = LN_2.of(x.ty);
    let high = e.fma(ln_2[0], f);
    let rounding_error = e.fma(ln_2[0], -high) + f;
    let small_terms = e.fma(ln_2[1], rounding_error);
    let low = if x.ty == Type::F32 {
        (f * f).fma(f.polynomial(&LOG1P), small_terms)
    } else {
        // A polynomial in f would need over twenty terms. log(1 + f) = 2 atanh(s), and 2 s = f - s f.
        let s = f / (f + 2.0);
        let square = s * s;
        s.fma((square + square).fma(square.polynomial(&ATANH), -f), small_terms)
    };
    Pair { high, low }
}

/// For a positive finite number whose low word is a few ulps at most.
pub fn log_of_pair(x: Pair) -> Pair {
    log_of_positive(x.high).plus_small(x.low / x.high)
}

/// Normalized, and good to about eleven bits more than the type, which `pow` loses when it multiplies.
pub fn precise_log_of_positive(x: Float) -> Pair {
    let (f, e) = reduce(x);
    let s = Pair::from(f) / Pair::ordered_sum(f.constant(2.0), f);
    let square = s * s;
    let third = Pair::constant(&ONE_THIRD, x);
    let series = Pair::ordered_sum(third.high, square.high * square.high.polynomial(&ATANH_PRECISE));
    let tail = square * s * series.plus_small(third.low);
    let atanh = Pair::ordered_sum(s.high, tail.high).plus_small(s.low + tail.low);
    let whole = Pair::constant(&LN_2, x) * e;
    Pair::ordered_sum(whole.high, atanh.high * 2.0).plus_small(atanh.low.fma(2.0, whole.low)).normalize()
}
