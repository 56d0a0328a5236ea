//! The words for types, levels, flags and operations.

use std::fmt;

use crate::{Flags, Level, Op, Space, Type};

const TYPE_NAMES: [(Type, &str); 11] = [
    (Type::Bool, "bool"),
    (Type::I8, "i8"),
    (Type::I16, "i16"),
    (Type::I32, "i32"),
    (Type::I64, "i64"),
    (Type::F32, "f32"),
    (Type::F64, "f64"),
    (Type::PTR, "ptr"),
    (Type::Ptr(Space::Global), "ptr.global"),
    (Type::Ptr(Space::Shared), "ptr.shared"),
    (Type::Ptr(Space::Local), "ptr.local"),
];

pub const LEVEL_NAMES: [(Level, &str); 3] =
    [(Level::Source, "source"), (Level::Host, "host"), (Level::Kernel, "kernel")];

pub const FLAG_NAMES: [(Flags, &str); 6] = [
    (Flags::NO_WRAP, "nowrap"),
    (Flags::MAY_FUSE, "fuse"),
    (Flags::CONVERGENT, "convergent"),
    (Flags::ERRNO, "errno"),
    (Flags::INVARIANT, "invariant"),
    (Flags::UNROLL, "unroll"),
];

pub const AXIS_NAMES: [(u8, &str); 3] = [(0, "x"), (1, "y"), (2, "z")];

pub fn name_in<T: PartialEq>(table: &[(T, &'static str)], item: T) -> &'static str {
    table.iter().find(|entry| entry.0 == item).map_or("?", |entry| entry.1)
}

pub fn look_up<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
}

pub fn type_named(name: &str) -> Option<Type> {
    look_up(&TYPE_NAMES, name)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(name_in(&TYPE_NAMES, *self))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(name_in(&LEVEL_NAMES, *self))
    }
}

pub fn mnemonic(op: &Op) -> &'static str {
    match op {
        Op::Const(_) => "const",
        Op::Binary(op) => op.name(),
        Op::Unary(op) => op.name(),
        Op::Fma => "fma",
        Op::Compare(op) => op.name(),
        Op::Select => "select",
        Op::Cast(op) => op.name(),
        Op::Math(op) => op.name(),
        Op::Index => "index",
        Op::Field(_) => "field",
        Op::Load => "load",
        Op::Store => "store",
        Op::Alloca { .. } => "alloca",
        Op::Address(_) => "address",
        Op::Call(_) => "call",
        Op::If => "if",
        Op::For { .. } => "for",
        Op::Loop => "loop",
        Op::Scope => "scope",
        Op::Yield => "yield",
        Op::Break(_) => "break",
        Op::Return => "return",
        Op::CallIndirect => "call_indirect",
        Op::Overflows(_) => "overflows",
        Op::Grid(register, _) => register.name(),
        Op::Barrier => "barrier",
    }
}
