//! Floating-point arithmetic. Rounding to nearest uses the host's instructions, and the other modes use `rounding`.

use super::{Decoder, Result};
use crate::lanes::LaneFunction;
use crate::program::types::Type;
use crate::rounding::{Format, Rounding};

pub fn is_single_or_double(candidate: Type) -> bool {
    candidate == Type::F32 || candidate == Type::F64
}

/// A vector function for `f32` or `f64` from one expression.
macro_rules! on_host {
    ($element:expr, |$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
        if $element == Type::F32 {
            LaneFunction::vector(move |a, b, c| {
                let single = |bits: u64| f32::from_bits(bits as u32);
                let ($a, $b, $c) = (single(a), single(b), single(c));
                $result.to_bits().into()
            })
        } else {
            LaneFunction::vector(move |a, b, c| {
                let ($a, $b, $c) = (f64::from_bits(a), f64::from_bits(b), f64::from_bits(c));
                $result.to_bits()
            })
        }
    };
}

pub fn nearest(opcode: &str, element: Type) -> LaneFunction {
    match opcode {
        "add" => on_host!(element, |a, b, _| a + b),
        "sub" => on_host!(element, |a, b, _| a - b),
        "mul" => on_host!(element, |a, b, _| a * b),
        "div" => on_host!(element, |a, b, _| a / b),
        "rcp" => on_host!(element, |a, _, _| a.recip()),
        "sqrt" => on_host!(element, |a, _, _| a.sqrt()),
        _ => on_host!(element, |a, b, c| a.mul_add(b, c)),
    }
}

fn directed(opcode: &str, format: Format, rounding: Rounding) -> LaneFunction {
    let function: fn(Format, [f64; 3], Rounding) -> u64 = match opcode {
        "add" => |format, [a, b, _], rounding| format.multiply_add(a, 1.0, b, rounding),
        "sub" => |format, [a, b, _], rounding| format.multiply_add(a, 1.0, -b, rounding),
        "mul" => |format, [a, b, _], rounding| format.multiply(a, b, rounding),
        "div" => |format, [a, b, _], rounding| format.divide(a, b, rounding),
        "rcp" => |format, [a, _, _], rounding| format.divide(1.0, a, rounding),
        "sqrt" => |format, [a, _, _], rounding| format.square_root(a, rounding),
        _ => |format, [a, b, c], rounding| format.multiply_add(a, b, c, rounding),
    };
    LaneFunction::scalar(move |a, b, c, _| function(format, [a, b, c].map(|bits| format.value(bits)), rounding))
}

/// Hardware's approximations are not documented bit for bit, so these are as good as the format allows. The quick
/// f64 forms do define that they see and give only the upper 32 bits.
fn approximate(opcode: &str, format: Format, upper_half_only: bool) -> LaneFunction {
    let function: fn(f64) -> f64 = match opcode {
        "rcp" => f64::recip,
        "rsqrt" => |a| a.sqrt().recip(),
        "sin" => f64::sin,
        "cos" => f64::cos,
        "lg2" => f64::log2,
        "ex2" => f64::exp2,
        _ => f64::tanh,
    };
    let kept = if upper_half_only { u64::MAX << 32 } else { u64::MAX };
    LaneFunction::scalar(move |a, _, _, _| format.convert(function(format.value(a & kept)), Rounding::Nearest) & kept)
}

/// A NaN loses to a number unless `propagate` is set, and -0 is less than +0.
fn extremum(format: Format, wanted: std::cmp::Ordering, propagate: bool) -> LaneFunction {
    LaneFunction::scalar(move |a, b, _, _| {
        let (first, second) = (format.value(a), format.value(b));
        match (first.is_nan(), second.is_nan()) {
            (false, false) if first.total_cmp(&second) == wanted => a,
            (false, false) => b,
            (false, true) if !propagate => a,
            (true, false) if !propagate => b,
            _ => format.nan(),
        }
    })
}

/// Flushes subnormal sources of format `from`, and results of format `to`.
pub fn flushing(function: LaneFunction, from: Option<Format>, to: Option<Format>) -> LaneFunction {
    let flush = |format: Option<Format>, bits| format.map_or(bits, |format| format.flush(bits));
    LaneFunction::scalar(move |a, b, c, _| flush(to, function.call(flush(from, a), flush(from, b), flush(from, c), 0)))
}

/// Clamps results to the unit interval, and NaN to 0.
pub fn saturating(function: LaneFunction, format: Format) -> LaneFunction {
    LaneFunction::scalar(move |a, b, c, _| {
        let value = format.value(function.call(a, b, c, 0));
        format.convert(if value > 0.0 { value.min(1.0) } else { 0.0 }, Rounding::Nearest)
    })
}

impl Decoder<'_, '_> {
    /// Takes one of four modifiers that name the modes to nearest, to zero, down and up.
    pub fn rounding(&mut self, names: [&'static str; 4]) -> Option<Rounding> {
        let modes = [Rounding::Nearest, Rounding::Zero, Rounding::Down, Rounding::Up];
        let name = self.take_any(&names)?;
        names.into_iter().zip(modes).find_map(|(candidate, mode)| (candidate == name).then_some(mode))
    }

    pub fn float_rounding(&mut self) -> Option<Rounding> {
        self.rounding([".rn", ".rz", ".rm", ".rp"])
    }

    pub fn float_arithmetic(&mut self) -> Result<()> {
        let (opcode, element) = (self.opcode, self.take_type(is_single_or_double)?);
        let (format, single) = (element.format(), element == Type::F32);
        let sign = format.sign_bit();
        let has_quick_double = matches!(opcode, "rcp" | "rsqrt") && self.modifiers.contains(&".approx");
        let flush = (single || has_quick_double) && self.take(".ftz");
        let mut function = match opcode {
            "abs" => LaneFunction::vector(move |a, _, _| a & !sign),
            "neg" => LaneFunction::vector(move |a, _, _| a ^ sign),
            "copysign" => LaneFunction::vector(move |a, b, _| a & sign | b & !sign),
            "min" | "max" => {
                let propagate = single && self.take(".NaN");
                if propagate {
                    self.loader.require(80, 70)?;
                }
                extremum(
                    format,
                    if opcode == "min" { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater },
                    propagate,
                )
            }
            "div" if single && self.take(".full") => nearest(opcode, element),
            "div" | "rcp" | "sqrt" if single && self.take(".approx") => nearest(opcode, element),
            "rcp" if flush && self.take(".approx") => approximate(opcode, format, true),
            "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => {
                self.need(".approx")?;
                if !single && opcode != "rsqrt" {
                    return Err("it exists only for .f32".into());
                }
                approximate(opcode, format, flush && !single)
            }
            _ => match self.float_rounding() {
                None if !matches!(opcode, "add" | "sub" | "mul") => return Err("a rounding mode is missing".into()),
                None | Some(Rounding::Nearest) => nearest(opcode, element),
                Some(rounding) => directed(opcode, format, rounding),
            },
        };
        if flush {
            function = flushing(function, Some(format), Some(format));
        }
        if single && matches!(opcode, "add" | "sub" | "mul" | "mad" | "fma") && self.take(".sat") {
            function = saturating(function, format);
        }
        let sources = match opcode {
            "mad" | "fma" => 3,
            "add" | "sub" | "mul" | "div" | "min" | "max" | "copysign" => 2,
            _ => 1,
        };
        self.apply(function, element, &[element; 3][..sources])
    }
}
