//! The words for types, levels, flags and operations.

use std::fmt;

use crate::{Atomic, Flags, Level, Omp, Op, Space, Type};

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

pub const LEVEL_NAMES: [(Level, &str); 4] =
    [(Level::Source, "source"), (Level::Host, "host"), (Level::Kernel, "kernel"), (Level::OpenMp, "openmp")];

pub const FLAG_NAMES: [(Flags, &str); 12] = [
    (Flags::NO_WRAP, "nowrap"),
    (Flags::MAY_FUSE, "fuse"),
    (Flags::MAY_REORDER, "reorder"),
    (Flags::CONVERGENT, "convergent"),
    (Flags::ERRNO, "errno"),
    (Flags::INVARIANT, "invariant"),
    (Flags::UNROLL, "unroll"),
    (Flags::COLLAPSE, "collapse"),
    (Flags::ROLLED, "rolled"),
    (Flags::INDEPENDENT, "independent"),
    (Flags::ON_ENTRY, "entry"),
    (Flags::GUESSED, "guessed"),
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
        Op::BarrierAny => "barrier_any",
        Op::ShuffleDown => "shuffle_down",
        Op::Bulk(op) => op.name(),
        Op::IsLocal => "is_local",
        Op::Omp(Omp::Parallel) => "omp_parallel",
        Op::Omp(Omp::AlignedParallel) => "omp_aligned_parallel",
        Op::Omp(Omp::For { .. }) => "omp_for",
        Op::Omp(Omp::Last) => "omp_last",
        Op::Omp(Omp::Critical(_)) => "omp_critical",
        Op::Omp(Omp::Barrier) => "omp_barrier",
        Op::Omp(Omp::Reduce(_)) => "omp_reduce",
        Op::Atomic(Atomic::Load) => "atomic_load",
        Op::Atomic(Atomic::Store) => "atomic_store",
        Op::Atomic(Atomic::Exchange) => "atomic_exchange",
        Op::Atomic(Atomic::CompareSwap) => "atomic_compare_swap",
        Op::Atomic(Atomic::Update(_)) => "atomic_update",
        Op::Fence => "fence",
        Op::Trap => "trap",
    }
}
