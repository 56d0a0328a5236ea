//! How values are held: in virtual registers, or as immediates.

use std::fmt;

use polygpu_ir::{Space, Type};

/// `i8` and `i16` live in 32-bit registers whose upper bits are unspecified. Shared addresses have 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Predicate,
    B32,
    B64,
    F32,
    F64,
}

impl Class {
    pub const ALL: [Class; 5] = [Class::Predicate, Class::B32, Class::B64, Class::F32, Class::F64];

    pub fn of(ty: Type) -> Class {
        match ty {
            Type::Bool => Class::Predicate,
            Type::I8 | Type::I16 | Type::I32 | Type::Ptr(Space::Shared) => Class::B32,
            Type::I64 | Type::Ptr(_) => Class::B64,
            Type::F32 => Class::F32,
            Type::F64 => Class::F64,
        }
    }

    pub fn prefix(self) -> &'static str {
        ["%p", "%r", "%rd", "%f", "%fd"][self as usize]
    }

    /// The PTX type for declaring and moving.
    pub fn untyped(self) -> &'static str {
        ["pred", "b32", "b64", "f32", "f64"][self as usize]
    }

    /// The PTX type for arithmetic.
    pub fn typed(self, sign: Sign) -> &'static str {
        match (self, sign) {
            (Class::B32, Sign::Signed) => "s32",
            (Class::B32, Sign::Unsigned) => "u32",
            (Class::B64, Sign::Signed) => "s64",
            (Class::B64, Sign::Unsigned) => "u64",
            _ => self.untyped(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// The PTX type with exactly the width of `ty`, for memory and conversions.
pub fn exact_type(ty: Type, sign: Sign) -> &'static str {
    match (ty, sign) {
        (Type::I8, Sign::Signed) => "s8",
        (Type::I8, Sign::Unsigned) | (Type::Bool, _) => "u8",
        (Type::I16, Sign::Signed) => "s16",
        (Type::I16, Sign::Unsigned) => "u16",
        _ => Class::of(ty).typed(sign),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub class: Class,
    pub number: u32,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.class.prefix(), self.number)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Immediate(Class, i64),
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Operand::Register(register) => register.fmt(f),
            Operand::Immediate(Class::F32, bits) => write!(f, "0f{:08X}", bits as u32),
            Operand::Immediate(Class::F64, bits) => write!(f, "0d{bits:016X}"),
            Operand::Immediate(Class::B32, bits) => write!(f, "{}", bits as i32),
            Operand::Immediate(Class::B64 | Class::Predicate, bits) => write!(f, "{bits}"),
        }
    }
}

/// A value as `base + offset`. Only pointers have offsets, which loads and stores add for free.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub base: Operand,
    pub offset: i32,
}
