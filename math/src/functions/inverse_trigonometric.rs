//! Inverse trigonometric functions: a multiple of `pi / 2`, plus an odd polynomial of a number up to 1/2.

use crate::coefficients::{ASIN, ATAN, HALF_PI};
use crate::dsl::{Bool, Float, Format, Numbers, Pair};

/// `x + x^3 P(x^2)`, given the square of the high word or something better.
fn odd_polynomial<'c>(x: Pair<'c>, square: Float<'c>, coefficients: &Numbers) -> Pair<'c> {
    Pair { low: (x.high * square).fma(square.polynomial(coefficients), x.low), ..x }
}

/// `right_angles * pi / 2 + factor * angle`, where the factor is a power of two or its negation.
fn combine<'c>(right_angles: Float<'c>, factor: Float<'c>, angle: Pair<'c>) -> Float<'c> {
    let base = Pair::constant(&HALF_PI, factor) * right_angles;
    let sum = Pair::ordered_sum(base.high, angle.high * factor);
    sum.plus_small(angle.low.fma(factor, base.low)).round()
}

/// Whether `|x| > 1/2`; and then `acos(|x|) / 2`, which is `asin(sqrt((1 - |x|) / 2))`, or else `asin(|x|)`.
fn reduced_asin(x: Float) -> (Bool, Pair) {
    let x = x.abs();
    let is_large = x.gt(0.5);
    let square = is_large.select(x.fma(-0.5, 0.5), x * x);
    let sine = Pair::select(is_large, Pair::from(square).sqrt(), x.into());
    (is_large, odd_polynomial(sine, square, &ASIN))
}

pub fn asin(x: Float) -> Float {
    let (is_large, angle) = reduced_asin(x);
    is_large.select(combine(x.constant(1.0), x.constant(-2.0), angle), angle.round()).times_sign_of(x)
}

pub fn acos(x: Float) -> Float {
    let (is_large, angle) = reduced_asin(x);
    let right_angles = is_large.select(x.lt(0.0).select(2.0, x.constant(0.0)), x.constant(1.0));
    combine(right_angles, is_large.select(2.0, x.constant(-1.0)).times_sign_of(x), angle)
}

/// The angle of the point `(x, y)`, or of `(-x, y)` if it is mirrored. Neither coordinate is negative, and the larger
/// one is far from both ends of the range.
fn angle_of_point<'c>(y: Float<'c>, x: Float<'c>, is_mirrored: Option<Bool<'c>>) -> Float<'c> {
    let is_steep = y.gt(x);
    let (near, far) = (is_steep.select(x, y), is_steep.select(y, x));
    // atan(q) = pi / 4 + atan((q - 1) / (q + 1)), and from q = 1/2 on the difference is exact.
    let is_diagonal = (near + near).gt(far);
    let numerator = is_diagonal.select(near - far, near);
    let quotient = Pair::from(numerator) / Pair::ordered_sum(far, (!is_diagonal).select(0.0, near));
    let square = quotient.high * quotient.high;
    let quotient = Pair { low: (-square).fma(quotient.low, quotient.low), ..quotient };
    let angle = odd_polynomial(quotient, square, &ATAN);

    let right_angles = is_diagonal.select(0.5, is_steep.select(1.0, x.constant(0.0)));
    let (right_angles, is_negated) = match is_mirrored {
        Some(is_mirrored) => (is_mirrored.select(2.0 - right_angles, right_angles), is_steep ^ is_mirrored),
        None => (right_angles, is_steep),
    };
    combine(right_angles, is_negated.select(-1.0, x.constant(1.0)), angle)
}

pub fn atan(x: Float) -> Float {
    angle_of_point(x.abs().at_most(Format::power(60)), x.constant(1.0), None).times_sign_of(x)
}

pub fn atan2<'c>(y: Float<'c>, x: Float<'c>) -> Float<'c> {
    let (rise, run) = (y.abs(), x.abs());
    let larger = rise.gt(run).select(rise, run);
    let is_infinite = larger.eq(f64::INFINITY);
    let factor = larger.lt(Format::power(30)).select(Format::power(90), x.constant(1.0 / 16.0));
    // Beside an infinity, which becomes 1, a finite coordinate becomes 0.
    let factor = is_infinite.select(0.0, factor);
    let rise = rise.eq(f64::INFINITY).select(1.0, rise * factor);
    let run = (run.eq(f64::INFINITY) | larger.eq(0.0)).select(1.0, run * factor);
    angle_of_point(rise, run, Some(x.has_sign_bit())).times_sign_of(y)
}
