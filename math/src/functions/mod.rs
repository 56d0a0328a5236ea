//! The algorithms. Each serves both `f32` and `f64`, in the arithmetic of its own type.

mod error_function;
mod exact;
mod exponential;
mod hyperbolic;
mod inverse_trigonometric;
mod logarithm;
mod power;
mod trigonometric;

use polygpu_ir::Math;

use crate::dsl::Body::{Binary, Unary};
use crate::dsl::{Float, Routine};

pub use trigonometric::{TWO_OVER_PI, two_over_pi};

/// Ends the names of the routines that only unusual operands reach.
pub const SLOW_PATH: &str = "_slow";

/// Appends the code for `function(args)`: a few operations, or a call.
pub fn evaluate<'c>(function: Math, args: &[Float<'c>]) -> Float<'c> {
    let body = match function {
        Math::Sqrt => return args[0].sqrt(),
        Math::Copysign => return args[0].copysign(args[1]),
        Math::Fmin => return exact::fmin(args[0], args[1]),
        Math::Fmax => return exact::fmax(args[0], args[1]),
        Math::Fdim => return exact::fdim(args[0], args[1]),
        Math::Round => return exact::round(args[0]),
        // Host compilers do the same, so these give the host's bits.
        Math::Pow if args[1].is_constant(2.0) => return args[0] * args[0],
        Math::Pow if args[1].is_constant(-1.0) => return args[0].recip(),

        Math::Fmod => Binary(exact::fmod),
        Math::Exp => Unary(exponential::exp),
        Math::Exp2 => Unary(exponential::exp2),
        Math::Exp10 => Unary(exponential::exp10),
        Math::Expm1 => Unary(exponential::expm1),
        Math::Log => Unary(logarithm::log),
        Math::Log2 => Unary(logarithm::log2),
        Math::Log10 => Unary(logarithm::log10),
        Math::Log1p => Unary(logarithm::log1p),
        Math::Pow => Binary(power::pow),
        Math::Cbrt => Unary(power::cbrt),
        Math::Hypot => Binary(power::hypot),
        Math::Sin => Unary(trigonometric::sin),
        Math::Cos => Unary(trigonometric::cos),
        Math::Tan => Unary(trigonometric::tan),
        Math::Asin => Unary(inverse_trigonometric::asin),
        Math::Acos => Unary(inverse_trigonometric::acos),
        Math::Atan => Unary(inverse_trigonometric::atan),
        Math::Atan2 => Binary(inverse_trigonometric::atan2),
        Math::Sinh => Unary(hyperbolic::sinh),
        Math::Cosh => Unary(hyperbolic::cosh),
        Math::Tanh => Unary(hyperbolic::tanh),
        Math::Asinh => Unary(hyperbolic::asinh),
        Math::Acosh => Unary(hyperbolic::acosh),
        Math::Atanh => Unary(hyperbolic::atanh),
        Math::Erf => Unary(error_function::erf),
        Math::Erfc => Unary(error_function::erfc),
    };
    Routine { name: function.name(), body }.call(args)
}
