//! PTX's scalar types.

use std::fmt;

use crate::rounding::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bits,
    Unsigned,
    Signed,
    Float,
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u8,
}

impl Type {
    pub const PREDICATE: Type = Type { class: Class::Predicate, bits: 1 };
    pub const B32: Type = Type { class: Class::Bits, bits: 32 };
    pub const U32: Type = Type { class: Class::Unsigned, bits: 32 };
    pub const U64: Type = Type { class: Class::Unsigned, bits: 64 };
    pub const S32: Type = Type { class: Class::Signed, bits: 32 };
    pub const F32: Type = Type { class: Class::Float, bits: 32 };
    pub const F64: Type = Type { class: Class::Float, bits: 64 };

    /// Parses a name such as `.u32`.
    pub fn parse(name: &str) -> Option<Type> {
        let class = match name.get(..2)? {
            ".b" => Class::Bits,
            ".u" => Class::Unsigned,
            ".s" => Class::Signed,
            ".f" => Class::Float,
            _ => return (name == ".pred").then_some(Type::PREDICATE),
        };
        let bits = match &name[2..] {
            "8" if class != Class::Float => 8,
            "16" => 16,
            "32" => 32,
            "64" => 64,
            _ => return None,
        };
        Some(Type { class, bits })
    }

    pub fn bytes(self) -> u32 {
        u32::from(self.bits).div_ceil(8)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Unsigned | Class::Signed)
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn format(self) -> Format {
        match self.bits {
            16 => Format::HALF,
            32 => Format::SINGLE,
            _ => Format::DOUBLE,
        }
    }

    pub fn width(self) -> Width {
        let sign = u64::from(self.class == Class::Signed) << (self.bits - 1);
        Width { mask: u64::MAX >> (64 - self.bits), sign }
    }

    /// Whether an operand of this type may be a register of type `register`. Loads, stores and conversions are
    /// `relaxed`: they also take wider registers.
    pub fn accepts(self, register: Type, relaxed: bool) -> bool {
        let classes_agree = self.class == register.class
            || self.is_integer() && register.is_integer()
            || (self.class == Class::Bits || register.class == Class::Bits) && self.bits.min(register.bits) > 1;
        let may_be_wider = relaxed && !(self.is_float() && register.is_float());
        classes_agree && (self.bits == register.bits || may_be_wider && self.bits < register.bits)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.class {
            Class::Bits => 'b',
            Class::Unsigned => 'u',
            Class::Signed => 's',
            Class::Float => 'f',
            Class::Predicate => return formatter.write_str(".pred"),
        };
        write!(formatter, ".{letter}{}", self.bits)
    }
}

/// Size and signedness as masks, so that one branch-free function serves all integer types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Width {
    pub mask: u64,
    /// The sign bit, or 0 for an unsigned type.
    pub sign: u64,
}

impl Width {
    /// A key whose unsigned order is the type's order.
    #[inline]
    pub fn key(self, bits: u64) -> u64 {
        (bits & self.mask) ^ self.sign
    }

    /// Extends to 64 bits with the sign or with zeros.
    #[inline]
    pub fn extend(self, bits: u64) -> u64 {
        self.key(bits).wrapping_sub(self.sign)
    }

    pub fn value(self, bits: u64) -> i128 {
        i128::from(self.key(bits)) - i128::from(self.sign)
    }

    pub fn saturate(self, value: i128) -> u64 {
        value.clamp(-i128::from(self.sign), i128::from(self.mask - self.sign)) as u64
    }
}
