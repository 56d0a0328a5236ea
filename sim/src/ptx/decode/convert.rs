//! The `cvt` instruction. Results are extended to 64 bits, since the destination may be wider than its type.

use super::float::{flushing, saturating};
use super::{Decoder, Result};
use crate::lanes::LaneFunction;
use crate::program::types::{Type, Width};
use crate::rounding::{Format, Rounding};

fn to_whole(rounding: Rounding) -> fn(f64) -> f64 {
    match rounding {
        Rounding::Nearest => f64::round_ties_even,
        Rounding::Zero => f64::trunc,
        Rounding::Down => f64::floor,
        Rounding::Up => f64::ceil,
    }
}

fn between_integers(to: Type, from: Type, saturate: bool) -> LaneFunction {
    let (to, from) = (to.width(), from.width());
    if saturate {
        LaneFunction::scalar(move |a, _, _, _| to.saturate(from.value(a)))
    } else {
        LaneFunction::vector(move |a, _, _| to.extend(from.extend(a)))
    }
}

fn integer_to_float(to: Type, from: Type, rounding: Rounding) -> LaneFunction {
    let (format, width) = (to.format(), from.width());
    match (to, rounding) {
        (Type::F64, _) if from.bits <= 32 => {
            LaneFunction::vector(move |a, _, _| (width.extend(a) as i64 as f64).to_bits())
        }
        (Type::F32, Rounding::Nearest) if from.bits <= 32 => {
            LaneFunction::vector(move |a, _, _| (width.extend(a) as i64 as f32).to_bits().into())
        }
        _ => LaneFunction::scalar(move |a, _, _, _| format.convert_integer(width.value(a), rounding)),
    }
}

fn float_to_integer(to: Type, from: Type, rounding: Rounding) -> LaneFunction {
    let (width, format, round) = (to.width(), from.format(), to_whole(rounding));
    let for_nan = if from.bits == 64 || to.bits == 64 { width.extend(1 << (to.bits - 1)) } else { 0 };
    LaneFunction::scalar(move |a, _, _, _| match format.value(a) {
        value if value.is_nan() => for_nan,
        value => width.saturate(round(value) as i128),
    })
}

fn between_floats(to: Format, from: Format, rounding: Rounding) -> LaneFunction {
    match (to, from, rounding) {
        (Format::DOUBLE, Format::SINGLE, _) => {
            LaneFunction::vector(|a, _, _| f64::from(f32::from_bits(a as u32)).to_bits())
        }
        (Format::SINGLE, Format::DOUBLE, Rounding::Nearest) => {
            LaneFunction::vector(|a, _, _| (f64::from_bits(a) as f32).to_bits().into())
        }
        _ => LaneFunction::scalar(move |a, _, _, _| to.convert(from.value(a), rounding)),
    }
}

impl Decoder<'_, '_> {
    pub fn convert(&mut self) -> Result<()> {
        let is_number = |candidate: Type| candidate.is_integer() || candidate.is_float();
        let (to, from) = (self.take_type(is_number)?, self.take_type(is_number)?);
        let saturate = self.take(".sat");
        let spans =
            |wide: Width, narrow: Width| wide.sign >= narrow.sign && wide.mask - wide.sign >= narrow.mask - narrow.sign;
        if saturate && to.is_integer() && from.is_integer() && spans(to.width(), from.width()) {
            return Err("`.sat` is not allowed where every value fits".into());
        }
        let whole = self.rounding([".rni", ".rzi", ".rmi", ".rpi"]);
        let mut function = match (to.is_float(), from.is_float(), self.float_rounding(), whole) {
            (false, false, None, None) => between_integers(to, from, saturate),
            (true, false, Some(rounding), None) => integer_to_float(to, from, rounding),
            (false, true, None, Some(rounding)) => float_to_integer(to, from, rounding),
            (true, true, None, Some(rounding)) if to == from => {
                let (format, round) = (to.format(), to_whole(rounding));
                LaneFunction::scalar(move |a, _, _, _| format.convert(round(format.value(a)), rounding))
            }
            (true, true, rounding, None) if rounding.is_some() == (to.bits < from.bits) => {
                between_floats(to.format(), from.format(), rounding.unwrap_or(Rounding::Nearest))
            }
            _ => return Err("its rounding mode is missing or does not suit its types".into()),
        };
        if (to == Type::F32 || from == Type::F32) && self.take(".ftz") {
            let if_single = |side: Type| (side == Type::F32).then_some(Format::SINGLE);
            function = flushing(function, if_single(from), if_single(to));
        }
        if saturate && to.is_float() {
            function = saturating(function, to.format());
        }
        let destination = self.operand().and_then(|syntax| self.resolve_destination(&syntax, to, true))?;
        let (syntax, scratch) = (self.operand()?, self.scratch()?);
        let source = match self.read_special(&syntax, scratch)? {
            true => scratch.into(),
            false => self.resolve_source(&syntax, from, true)?,
        };
        self.compute(function, destination, &[source])
    }
}
