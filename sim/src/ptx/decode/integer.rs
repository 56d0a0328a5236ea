//! Integer arithmetic.

use super::{Decoder, Result, copy, sum};
use crate::lanes::LaneFunction;
use crate::program::instruction::Register;
use crate::program::types::{Class, Type, Width};

fn is_arithmetic(candidate: Type) -> bool {
    candidate.is_integer() && candidate.bits >= 16
}

pub fn minimum(width: Width) -> LaneFunction {
    LaneFunction::vector(move |a, b, _| if width.key(a) < width.key(b) { a } else { b })
}

pub fn maximum(width: Width) -> LaneFunction {
    LaneFunction::vector(move |a, b, _| if width.key(a) > width.key(b) { a } else { b })
}

/// The bits of the exact product from bit `shift` up.
fn product_from(shift: u8, width: Width, a: u64, b: u64) -> u64 {
    (width.value(a).wrapping_mul(width.value(b)) >> shift) as u64
}

impl Decoder<'_, '_> {
    pub fn integer_arithmetic(&mut self) -> Result<()> {
        let element = self.take_type(is_arithmetic)?;
        let (width, signed) = (element.width(), element.class == Class::Signed);
        let saturate = element == Type::S32 && matches!(self.opcode, "add" | "sub") && self.take(".sat");
        let exact = move |function: fn(i128, i128) -> i128| {
            LaneFunction::scalar(move |a, b, _, _| {
                let result = function(width.value(a), width.value(b));
                if saturate { width.saturate(result) } else { result as u64 }
            })
        };
        // PTX leaves division by zero to the machine, and does not trap.
        let divide = move |unsigned: fn(u64, u64) -> u64, with_sign: fn(i64, i64) -> i64| {
            LaneFunction::scalar(move |a, b, _, _| match (width.extend(a), width.extend(b)) {
                (_, 0) => u64::MAX,
                (a, b) if signed => with_sign(a as i64, b as i64) as u64,
                (a, b) => unsigned(a, b),
            })
        };
        let (function, sources) = match self.opcode {
            "add" if saturate => (exact(|a, b| a + b), 2),
            "sub" if saturate => (exact(|a, b| a - b), 2),
            "add" => (sum(), 2),
            "sub" => (LaneFunction::vector(|a, b, _| a.wrapping_sub(b)), 2),
            "div" => (divide(|a, b| a / b, i64::wrapping_div), 2),
            "rem" => (divide(|a, b| a % b, i64::wrapping_rem), 2),
            "min" => (minimum(width), 2),
            "max" => (maximum(width), 2),
            "sad" => (LaneFunction::scalar(move |a, b, c, _| c.wrapping_add(width.key(a).abs_diff(width.key(b)))), 3),
            "abs" if signed => (exact(|a, _| a.abs()), 1),
            "neg" if signed => (LaneFunction::vector(|a, _, _| a.wrapping_neg()), 1),
            _ => return Err("it needs a signed type".into()),
        };
        self.apply(function, element, &[element; 3][..sources])
    }

    /// A `mul` is a `mad` whose third source is zero.
    pub fn integer_product(&mut self) -> Result<()> {
        let element = self.take_type(is_arithmetic)?;
        let (width, bits) = (element.width(), element.bits);
        let mut result = element;
        let function = match (self.need_any(&[".lo", ".hi", ".wide"])?, self.opcode.ends_with("24")) {
            (".lo", false) => LaneFunction::vector(|a, b, c| a.wrapping_mul(b).wrapping_add(c)),
            (".hi", false) => LaneFunction::scalar(move |a, b, c, _| product_from(bits, width, a, b).wrapping_add(c)),
            (".wide", false) if bits < 64 => {
                result.bits *= 2;
                LaneFunction::vector(move |a, b, c| width.extend(a).wrapping_mul(width.extend(b)).wrapping_add(c))
            }
            (half @ (".lo" | ".hi"), true) if bits == 32 => {
                let (shift, width) = (if half == ".hi" { 16 } else { 0 }, Type { bits: 24, ..element }.width());
                LaneFunction::scalar(move |a, b, c, _| product_from(shift, width, a, b).wrapping_add(c))
            }
            (half, _) => return Err(format!("`{half}` is not allowed with this type")),
        };
        let sources = if self.opcode.starts_with("mad") { 3 } else { 2 };
        self.apply(function, result, &[element, element, result][..sources])
    }

    /// The extended-precision instructions, which read or write the carry flag.
    pub fn carry_arithmetic(&mut self) -> Result<()> {
        let element = self.take_type(|candidate| candidate.is_integer() && candidate.bits >= 32)?;
        let (width, bits) = (element.width(), element.bits);
        let destination = self.destination(element)?;
        let (mut a, mut b) = (self.source(element)?, self.source(element)?);
        if self.opcode.starts_with("mad") {
            let shift = if self.need_any(&[".lo", ".hi"])? == ".hi" { bits } else { 0 };
            a = self.temporary(LaneFunction::scalar(move |a, b, _, _| product_from(shift, width, a, b)), &[a, b])?;
            b = self.source(element)?;
        }
        // The hardware subtracts by adding the complement, so a set flag means no borrow. The ISA suggests the
        // opposite, which only shows when `addc` follows `sub.cc`, as it does in nvcc's 128-bit division.
        let subtracts = self.opcode.starts_with("sub");
        let complement = if subtracts { u64::MAX } else { 0 };
        let carry =
            if self.opcode.ends_with('c') { Register::CARRY.into() } else { self.loader.constant(subtracts.into()) };
        let exact_from = move |shift: u8| {
            LaneFunction::scalar(move |a, b, carry, _| {
                let terms = [a & width.mask, (b ^ complement) & width.mask, carry & 1];
                (terms.into_iter().map(u128::from).sum::<u128>() >> shift) as u64
            })
        };
        let result = self.temporary(exact_from(0), &[a, b, carry])?;
        if self.take(".cc") {
            self.compute(exact_from(bits), Register::CARRY, &[a, b, carry])?;
        }
        self.compute(copy(), destination, &[result])
    }
}
