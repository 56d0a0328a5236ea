//! Logic, shifts and bit fields.

use super::{Decoder, Result};
use crate::lanes::LaneFunction;
use crate::program::types::{Class, Type};

fn is_bits(candidate: Type) -> bool {
    candidate.class == Class::Bits && candidate.bits >= 16
}

fn is_wide_bits(candidate: Type) -> bool {
    candidate.class == Class::Bits && candidate.bits >= 32
}

fn is_wide_integer(candidate: Type) -> bool {
    candidate.is_integer() && candidate.bits >= 32
}

fn low_bits(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count as u32)
}

/// `name` is `and`, `or` or `xor`.
pub fn bitwise(name: &str) -> LaneFunction {
    match name {
        "and" => LaneFunction::vector(|a, b, _| a & b),
        "or" => LaneFunction::vector(|a, b, _| a | b),
        _ => LaneFunction::vector(|a, b, _| a ^ b),
    }
}

impl Decoder<'_, '_> {
    pub fn logic(&mut self) -> Result<()> {
        let element = self.take_type(|candidate| is_bits(candidate) || candidate == Type::PREDICATE)?;
        let mask = element.width().mask;
        match self.opcode {
            "not" => self.apply(LaneFunction::vector(|a, _, _| !a), element, &[element]),
            "cnot" => self.apply(LaneFunction::scalar(move |a, _, _, _| (a & mask == 0).into()), element, &[element]),
            name => self.apply(bitwise(name), element, &[element; 2]),
        }
    }

    /// Amounts beyond the width shift everything out.
    pub fn shift(&mut self) -> Result<()> {
        if self.opcode == "shl" {
            let element = self.take_type(is_bits)?;
            let function = LaneFunction::vector(|a, b, _| a.unbounded_shl(b as u32));
            return self.apply(function, element, &[element, Type::U32]);
        }
        let element = self.take_type(|candidate| candidate.bits >= 16 && !candidate.is_float())?;
        let width = element.width();
        let function = LaneFunction::vector(move |a, b, _| {
            let fill = if a & width.sign != 0 { u64::MAX } else { 0 };
            ((a ^ fill) & width.mask).unbounded_shr(b as u32) ^ fill
        });
        self.apply(function, element, &[element, Type::U32])
    }

    pub fn funnel_shift(&mut self) -> Result<()> {
        let left = self.need_any(&[".l", ".r"])? == ".l";
        let clamp = self.need_any(&[".clamp", ".wrap"])? == ".clamp";
        self.need(".b32")?;
        let function = LaneFunction::scalar(move |low, high, amount, _| {
            let both = high << 32 | low & low_bits(32);
            let amount = if clamp { (amount as u32).min(32) } else { amount as u32 % 32 };
            if left { both << amount >> 32 } else { both >> amount }
        });
        self.apply(function, Type::B32, &[Type::B32; 3])
    }

    pub fn bit_scan(&mut self) -> Result<()> {
        let element = self.take_type(if self.opcode == "bfind" { is_wide_integer } else { is_wide_bits })?;
        let (width, unused) = (element.width(), 64 - u32::from(element.bits));
        let leading_zeros = move |a: u64| u64::from((a & width.mask).leading_zeros() - unused);
        let (function, result) = match self.opcode {
            "popc" => (LaneFunction::scalar(move |a, _, _, _| (a & width.mask).count_ones().into()), Type::U32),
            "clz" => (LaneFunction::scalar(move |a, _, _, _| leading_zeros(a)), Type::U32),
            "brev" => (LaneFunction::scalar(move |a, _, _, _| a.reverse_bits() >> unused), element),
            _ => {
                let (as_shift, top) = (self.take(".shiftamt"), u64::from(element.bits) - 1);
                let function = move |a: u64, _, _, _| match leading_zeros(if a & width.sign != 0 { !a } else { a }) {
                    zeros if zeros > top => u64::MAX,
                    zeros if as_shift => zeros,
                    zeros => top - zeros,
                };
                (LaneFunction::scalar(function), Type::U32)
            }
        };
        self.apply(function, result, &[element])
    }

    pub fn bit_field(&mut self) -> Result<()> {
        if self.opcode == "bfi" {
            let element = self.take_type(is_wide_bits)?;
            let function = LaneFunction::scalar(|field, base, position, length| {
                let place = |bits: u64| bits.unbounded_shl(position as u8 as u32);
                let mask = place(low_bits(length & 0xff));
                base & !mask | place(field) & mask
            });
            return self.apply(function, element, &[element, element, Type::U32, Type::U32]);
        }
        let element = self.take_type(is_wide_integer)?;
        let width = element.width();
        let function = LaneFunction::scalar(move |a, position, length, _| {
            let length = (length & 0xff).min(64);
            let field = (width.value(a) >> (position & 0xff).min(64)) as u64 & low_bits(length);
            let negative = width.sign != 0 && length > 0 && field >> (length - 1) != 0;
            if negative { field | !low_bits(length) } else { field }
        });
        self.apply(function, element, &[element, Type::U32, Type::U32])
    }

    pub fn bit_table(&mut self) -> Result<()> {
        self.need(".b32")?;
        if self.opcode == "lop3" {
            let function = LaneFunction::scalar(|a, b, c, table| {
                let term = |row: u64, bit: u64, value: u64| if row & bit != 0 { value } else { !value };
                let rows = (0..8).filter(|row| table >> row & 1 != 0);
                rows.fold(0, |result, row| result | term(row, 4, a) & term(row, 2, b) & term(row, 1, c))
            });
            return self.apply(function, Type::B32, &[Type::B32; 4]);
        }
        let function = LaneFunction::scalar(|low, high, selectors, _| {
            let bytes = (high << 32 | low & low_bits(32)).to_le_bytes();
            (0..4).fold(0, |result, place| {
                let selector = (selectors >> (4 * place)) as usize;
                let byte = bytes[selector & 7];
                let byte = if selector & 8 != 0 { (byte as i8 >> 7) as u8 } else { byte };
                result | u64::from(byte) << (8 * place)
            })
        });
        self.apply(function, Type::B32, &[Type::B32; 3])
    }
}
