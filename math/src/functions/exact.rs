//! The functions whose results involve no approximation.

use crate::dsl::{Body, Float, Routine, branch, repeat_while};

/// Of two zeros this gives the second, as glibc does on x86-64. So does [`fmax`].
pub fn fmin<'c>(x: Float<'c>, y: Float<'c>) -> Float<'c> {
    (x.lt(y) | y.is_nan()).select(x, y)
}

pub fn fmax<'c>(x: Float<'c>, y: Float<'c>) -> Float<'c> {
    (x.gt(y) | y.is_nan()).select(x, y)
}

pub fn fdim<'c>(x: Float<'c>, y: Float<'c>) -> Float<'c> {
    x.le(y).select(0.0, x - y)
}

/// Adding 1/2 itself would round the float just below 1/2 up to 1.
pub fn round(x: Float) -> Float {
    let just_below_half = x.constant(0.5 - x.format().epsilon() / 4.0);
    (x + just_below_half.times_sign_of(x)).trunc()
}

pub fn fmod<'c>(x: Float<'c>, y: Float<'c>) -> Float<'c> {
    let (dividend, divisor) = (x.abs(), y.abs());
    let quotient = dividend / divisor;
    let remainder = branch(
        quotient.lt(1.0 / x.format().epsilon()) & y.is_finite(),
        || remainder_of(dividend, divisor, quotient),
        || Routine { name: "fmod_slow", body: Body::Binary(long_division) }.call(&[dividend, divisor]),
    );
    remainder.times_sign_of(x)
}

/// Exact while the quotient's integer part fits the significand. Rounding can only have made that one too large.
fn remainder_of<'c>(dividend: Float<'c>, divisor: Float<'c>, quotient: Float<'c>) -> Float<'c> {
    let remainder = (-quotient.trunc()).fma(divisor, dividend);
    remainder.lt(0.0).select(remainder + divisor, remainder)
}

/// Takes off nearly a significand of quotient bits at each step.
fn long_division<'c>(dividend: Float<'c>, divisor: Float<'c>) -> Float<'c> {
    let is_valid = dividend.is_finite() & divisor.gt(0.0);
    let (mantissa, least_exponent) = divisor.split_exponent(1.0);
    repeat_while(
        (!is_valid).select(f64::NAN, dividend),
        |rest| rest.ge(divisor),
        |rest| {
            let exponent = rest.split_exponent(1.0).1 - (rest.format().fraction_bits - 1);
            let multiple = mantissa.scale(exponent.max(least_exponent));
            remainder_of(rest, multiple, rest / multiple)
        },
    )
}
