//! Sine, cosine and tangent: `|x| = k pi / 2 + r` with `|r| <= pi / 4`, and polynomials in `r`.

use std::f64::consts::FRAC_2_PI;

use polygpu_ir::{Data, Type};

use crate::coefficients::{COS, HALF_PI, SIN, TWO_OVER_PI_BITS};
use crate::dsl::{Body, Float, Format, Int, Pair, Routine, branch};

/// The name of [`two_over_pi`].
pub const TWO_OVER_PI: &str = "__polygpu_two_over_pi";

/// The table that the reduction of huge angles reads.
pub fn two_over_pi() -> Data {
    Data { name: TWO_OVER_PI.into(), bytes: TWO_OVER_PI_BITS.iter().flat_map(|word| word.to_le_bytes()).collect() }
}

pub fn sin(x: Float) -> Float {
    let slow = Routine { name: "sin_slow", body: Body::Unary(|x| Angle::of_huge(x).sin()) };
    of_magnitude(x, Angle::sin, slow).times_sign_of(x)
}

pub fn cos(x: Float) -> Float {
    let slow = Routine { name: "cos_slow", body: Body::Unary(|x| Angle::of_huge(x).cos()) };
    of_magnitude(x, Angle::cos, slow)
}

pub fn tan(x: Float) -> Float {
    let slow = Routine { name: "tan_slow", body: Body::Unary(|x| Angle::of_huge(x).tan()) };
    of_magnitude(x, Angle::tan, slow).times_sign_of(x)
}

/// `function(|x|)`. Huge angles of both types go to `slow`, in `f64`.
fn of_magnitude<'c>(x: Float<'c>, function: fn(Angle<'c>) -> Float<'c>, slow: Routine) -> Float<'c> {
    let x = x.abs();
    branch(
        x.gt(Format::power(x.by_type(16, 40))),
        || slow.call(&[x.convert(Type::F64)]).convert(x.ty),
        || function(Angle::of_moderate(x)),
    )
}

/// `quadrant * pi / 2 + rest`. Only the last two bits of the quadrant count.
#[derive(Clone, Copy)]
struct Angle<'c> {
    quadrant: Int<'c>,
    rest: Pair<'c>,
}

impl<'c> Angle<'c> {
    /// Cody and Waite's reduction, with three words of `pi / 2`.
    fn of_moderate(x: Float<'c>) -> Self {
        let half_pi = HALF_PI.of(x.ty);
        let (k, quadrant) = x.nearest_to_product(FRAC_2_PI);
        let exact = k.fma(-half_pi[0], x);
        let rest = Pair::product(k, x.constant(-half_pi[1])) + exact;
        Angle { quadrant, rest: Pair { low: k.fma(-half_pi[2], rest.low), ..rest } }
    }

    /// Payne and Hanek's reduction of an `f64` above 1: `x * 2 / pi` modulo 4, in fixed point with 126 fraction bits.
    /// The closest that an `f64` comes to a multiple of `pi / 2` cancels 62 of them.
    fn of_huge(x: Float<'c>) -> Self {
        let bits = x.bits();
        let significand = (bits & ((1 << 52) - 1)) | (1 << 52);
        // x = significand * 2^e, so the bits of 2 / pi before bit e - 1 of its fraction only add multiples of 4.
        let e = (bits >> 52) - 1075;
        let position = (e + 62).min(1023 - 52 + 62);
        let (first_word, shift) = (position >> 6, position & 63);
        let words = [0, 1, 2, 3].map(|offset| (first_word + offset).word_of(TWO_OVER_PI));
        let window = [0, 1, 2].map(|i| (words[i] << shift) | words[i + 1].unsigned_shr(1).unsigned_shr(shift ^ 63));

        let partial = significand * window[1];
        let low = partial + significand.unsigned_mul_high(window[2]);
        let carry = low.unsigned_lt(partial).to_int(Type::I64);
        let high = significand * window[0] + significand.unsigned_mul_high(window[1]) + carry;

        let quadrant = (high + (1 << 61)) >> 62;
        let high = high - (quadrant << 62);
        // Three pieces of 42 bits convert exactly.
        let piece = |bits: Int<'c>, exponent| bits.to_float(Type::F64) * Format::power(exponent);
        let middle = ((high & ((1 << 20) - 1)) << 22) | low.unsigned_shr(42);
        let fraction = Pair::sum(piece(high >> 20, -42), piece(middle, -84)) + piece(low & ((1 << 42) - 1), -126);
        let rest = fraction * Pair::constant(&HALF_PI, x);
        Angle { quadrant, rest: Pair { high: x.eq(f64::INFINITY).select(f64::NAN, rest.high), ..rest } }
    }

    /// The sine and cosine of the rest, not normalized.
    fn sin_and_cos_of_rest(self) -> (Pair<'c>, Pair<'c>) {
        let Pair { high: r, low } = self.rest;
        let (square, minus_half) = (r * r, r * -0.5);
        let leading = minus_half.fma(r, 1.0);
        let small_terms = (-r).fma(low, minus_half.fma(r, 1.0 - leading));
        let cos = Pair { high: leading, low: (square * square).fma(square.polynomial(&COS), small_terms) };
        let sin = Pair { high: r, low: (r * square).fma(square.polynomial(&SIN), low * leading) };
        (sin, cos)
    }

    fn sin(self) -> Float<'c> {
        let (sin, cos) = self.sin_and_cos_of_rest();
        self.quadrant.has_bit(0).select(cos.round(), sin.round()).negate_if(self.quadrant.has_bit(1))
    }

    fn cos(self) -> Float<'c> {
        Angle { quadrant: self.quadrant + 1, ..self }.sin()
    }

    fn tan(self) -> Float<'c> {
        let (sin, cos) = self.sin_and_cos_of_rest();
        let (sin, cos, is_odd) = (sin.normalize(), cos.normalize(), self.quadrant.has_bit(0));
        (Pair::select(is_odd, cos, sin) / Pair::select(is_odd, sin, cos)).round().negate_if(is_odd)
    }
}
