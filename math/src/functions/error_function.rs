//! The error function and its complement.

use super::exponential::{Reduced, exp_unscaled};
use crate::coefficients::{ERF_LARGE, ERF_SMALL, ERFC};
use crate::dsl::{Float, Pair, branch};

pub fn erf(x: Float) -> Float {
    let magnitude = x.abs();
    let large = || {
        let t = magnitude.at_most(x.by_type(4.0, 6.0)) - 1.0;
        let (mantissa, exponent) = exp_unscaled(t.polynomial(&ERF_LARGE));
        (-mantissa).fma(x.power_of_two(exponent), 1.0).times_sign_of(x)
    };
    branch(magnitude.ge(1.0), large, || x.fma((x * x).polynomial(&ERF_SMALL), x))
}

/// `erfc(x) exp(x^2) (x + 9/16)` stays between 9/16 and 2/3 for all `x >= 0`, so it is 9/16 plus a small polynomial.
pub fn erfc(x: Float) -> Float {
    let magnitude = x.abs().at_most(x.by_type(10.1, 27.3));
    let offset = x.constant(9.0 / 16.0);
    let u = magnitude / (magnitude + 3.0);
    let shape = Pair::ordered_sum(offset, u * (u - 0.5).polynomial(&ERFC));

    let minus_square = Pair::product(-magnitude, magnitude);
    let gaussian = Reduced::new(minus_square.high, Some(minus_square.low));
    let mantissa = shape / Pair::sum(magnitude, offset) * gaussian.mantissa().normalize();
    let result = mantissa.round().scale(gaussian.exponent);
    x.lt(0.0).select(2.0 - result, result)
}
