//! When glibc sets `errno`.

use polygpu_ir::Math;

use crate::dsl::{Bool, Float, Format};

/// How close to either end of the range, in ulps, a result must come to count as out of it. Neither our rounding nor
/// glibc's is exact, so they may disagree about which side of the end a result is on.
const MARGIN: f64 = 2.0;

/// A condition that holds wherever glibc sets `errno` for these operands; none if it never does.
pub fn condition<'c>(function: Math, args: &[Float<'c>], result: Float<'c>) -> Option<Bool<'c>> {
    let (x, format) = (args[0], result.format());
    let largest = (2.0 - format.epsilon() * (1.0 + MARGIN)) * Format::power(format.bias);
    let overflows = || result.abs().ge(largest);
    // A subnormal result is no error to glibc, unless it is, or might have been, rounded to zero.
    let vanishes = || result.abs().le(format.least_normal() * format.epsilon() * MARGIN);
    let are_finite = || args[1..].iter().fold(x.is_finite(), |all, arg| all & arg.is_finite());

    use Math::*;
    Some(match function {
        Cbrt | Atan | Tanh | Asinh | Erf | Fmin | Fmax | Copysign | Round => return None,
        Sqrt => x.lt(0.0),
        Log | Log2 | Log10 => x.le(0.0),
        Log1p => x.le(-1.0),
        Asin | Acos => x.abs().gt(1.0),
        Acosh => x.lt(1.0),
        Atanh => x.abs().ge(1.0),
        Sin | Cos | Tan => x.is_infinite(),
        Fmod => result.is_nan() & !(x.is_nan() | args[1].is_nan()),
        Fdim => result.eq(f64::INFINITY) & are_finite(),
        Expm1 | Sinh | Cosh | Hypot => overflows() & are_finite(),
        Exp | Exp2 | Exp10 => (overflows() | vanishes()) & are_finite(),
        Erfc => vanishes() & are_finite(),
        Atan2 => vanishes() & x.ne(0.0) & are_finite(),
        // The first test holds for a NaN too.
        Pow => (!result.abs().lt(largest) | (vanishes() & x.ne(0.0))) & are_finite(),
    })
}
