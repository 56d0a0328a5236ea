//! Comparisons and selection.

use super::float::{flushing, is_single_or_double};
use super::{Decoder, Result, bits, copy};
use crate::lanes::LaneFunction;
use crate::program::instruction::Operand;
use crate::program::types::{Class, Type};

// A comparison is the set of outcomes for which it holds.
const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

fn is_comparable(candidate: Type) -> bool {
    candidate.bits >= if candidate.is_float() { 32 } else { 16 }
}

fn outcomes(name: &str, element: Type) -> Option<u64> {
    Some(match (name, element.class) {
        (".eq", _) => EQUAL,
        (".ne", _) => LESS | GREATER,
        (_, Class::Bits) => return None,
        (".lt", _) | (".lo", Class::Unsigned) => LESS,
        (".le", _) | (".ls", Class::Unsigned) => LESS | EQUAL,
        (".gt", _) | (".hi", Class::Unsigned) => GREATER,
        (".ge", _) | (".hs", Class::Unsigned) => GREATER | EQUAL,
        (".num", Class::Float) => LESS | EQUAL | GREATER,
        (".nan", Class::Float) => UNORDERED,
        (".equ" | ".neu" | ".ltu" | ".leu" | ".gtu" | ".geu", Class::Float) => {
            outcomes(&name[..3], element)? | UNORDERED
        }
        _ => return None,
    })
}

#[inline]
fn holds<T: PartialOrd>(wanted: u64, a: T, b: T) -> u64 {
    let ordered = (u64::from(a < b) * LESS) | (u64::from(a == b) * EQUAL) | (u64::from(a > b) * GREATER);
    u64::from(if ordered == 0 { UNORDERED } else { ordered } & wanted != 0)
}

fn comparison(wanted: u64, element: Type) -> LaneFunction {
    let width = element.width();
    match element {
        Type::F32 => {
            LaneFunction::vector(move |a, b, _| holds(wanted, f32::from_bits(a as u32), f32::from_bits(b as u32)))
        }
        Type::F64 => LaneFunction::vector(move |a, b, _| holds(wanted, f64::from_bits(a), f64::from_bits(b))),
        _ => LaneFunction::vector(move |a, b, _| holds(wanted, width.key(a), width.key(b))),
    }
}

pub fn selection() -> LaneFunction {
    LaneFunction::vector(|a, b, condition| if condition & 1 != 0 { a } else { b })
}

impl Decoder<'_, '_> {
    fn flushed_comparison(&mut self, wanted: u64, element: Type) -> LaneFunction {
        let function = comparison(wanted, element);
        if element == Type::F32 && self.take(".ftz") {
            flushing(function, Some(element.format()), None)
        } else {
            function
        }
    }

    /// Takes the comparison, its type and its two sources.
    fn compared(&mut self) -> Result<(LaneFunction, [Operand; 2])> {
        let element = self.take_type(is_comparable)?;
        let wanted = self.modifiers.first().and_then(|name| outcomes(name, element));
        let wanted = wanted.ok_or("it has no comparison that suits its type")?;
        self.modifiers.remove(0);
        Ok((self.flushed_comparison(wanted, element), [self.source(element)?, self.source(element)?]))
    }

    /// Takes the optional operator and predicate that a result is combined with. The default changes nothing.
    fn combination(&mut self) -> Result<(&'static str, Operand)> {
        match self.take_any(&[".and", ".or", ".xor"]) {
            Some(operator) => Ok((&operator[1..], self.source(Type::PREDICATE)?)),
            None => Ok(("or", Operand::ZERO)),
        }
    }

    pub fn set_predicate(&mut self) -> Result<()> {
        let (destination, opposite) = self.destination_pair(Type::PREDICATE)?;
        let (function, sources) = self.compared()?;
        let (operator, other) = self.combination()?;
        if opposite.is_none() && (operator, other) == ("or", Operand::ZERO) {
            return self.compute(function, destination, &sources);
        }
        let holds = self.temporary(function, &sources)?;
        let result = self.temporary(bits::bitwise(operator), &[holds, other])?;
        if let Some(opposite) = opposite {
            let fails = self.temporary(LaneFunction::vector(|a, _, _| !a), &[holds])?;
            self.compute(bits::bitwise(operator), opposite, &[fails, other])?;
        }
        self.compute(copy(), destination, &[result])
    }

    pub fn set(&mut self) -> Result<()> {
        let result = self.take_type(|candidate| candidate.bits == 32 && candidate.class != Class::Bits)?;
        let destination = self.destination(result)?;
        let (function, sources) = self.compared()?;
        let (operator, other) = self.combination()?;
        let holds = self.temporary(function, &sources)?;
        let holds = self.temporary(bits::bitwise(operator), &[holds, other])?;
        let truth = self.loader.constant(if result.is_float() { 1f32.to_bits().into() } else { u64::MAX });
        self.compute(selection(), destination, &[truth, Operand::ZERO, holds])
    }

    pub fn select(&mut self) -> Result<()> {
        let element = self.take_type(is_comparable)?;
        self.apply(selection(), element, &[element, element, Type::PREDICATE])
    }

    pub fn select_by_sign(&mut self) -> Result<()> {
        let element = self.take_type(is_comparable)?;
        let tested = self.take_type(|candidate| candidate == Type::S32 || candidate == Type::F32)?;
        let is_not_negative = self.flushed_comparison(GREATER | EQUAL, tested);
        let function =
            LaneFunction::scalar(move |a, b, c, _| if is_not_negative.call(c, 0, 0, 0) != 0 { a } else { b });
        self.apply(function, element, &[element, element, tested])
    }

    pub fn test_float(&mut self) -> Result<()> {
        let element = self.take_type(is_single_or_double)?;
        let format = element.format();
        let property = self.need_any(&[".finite", ".infinite", ".number", ".notanumber", ".normal", ".subnormal"])?;
        let function = LaneFunction::scalar(move |a, _, _, _| {
            let value = format.value(a);
            let subnormal = value != 0.0 && format.value(format.flush(a)) == 0.0;
            u64::from(match property {
                ".finite" => value.is_finite(),
                ".infinite" => value.is_infinite(),
                ".number" => !value.is_nan(),
                ".notanumber" => value.is_nan(),
                // PTX counts zeros as normal.
                ".normal" => value.is_finite() && !subnormal,
                _ => subnormal,
            })
        });
        self.apply(function, Type::PREDICATE, &[element])
    }
}
