//! OpenMP's constructs and the atomic operations, with their builders.
//!
//! A target region is a kernel whose body each team's initial thread runs, so `teams` needs no operation. Private
//! variables are allocas, `master` and `single` test the thread's number, and `sections` is a shared loop.

use crate::op::named_enum;
use crate::{Binary, Builder, Compare, Math, Name, Op, Type, Value};

/// The chunk size that gives each thread or team one run of neighbouring iterations: `static` with no size.
pub const EVEN_CHUNKS: i64 = -1;
/// The chunk size that gives the first thread all iterations, in order.
pub const ONE_CHUNK: i64 = i64::MAX;

named_enum! {
    /// Among whom a loop's iterations are shared.
    Sharing {
        /// `distribute`
        Teams = "teams",
        /// `for`
        Threads = "threads",
        /// `distribute parallel for`, inside the parallel region.
        Both = "both",
    }
}

named_enum! {
    /// `Add`, `Mul` and the logical operators take integers and floats.
    Reduction {
        Add = "add",
        Mul = "mul",
        And = "and",
        Or = "or",
        Xor = "xor",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        FMin = "fmin",
        FMax = "fmax",
        LogicalAnd = "logical_and",
        LogicalOr = "logical_or",
    }
}

/// A construct. Its block yields nothing, and no `break` or `return` leaves it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Omp {
    /// `threads`, an `i32` that is 0 for the default. A new team runs the block, and is joined at its end. Inside
    /// another parallel region the team has one thread.
    Parallel,
    /// Kernels only: a `Parallel` outside all others that every thread of the block reaches. It adds no barrier.
    AlignedParallel,
    /// `start, bound, chunk for threads, chunk for teams`. Like [`Op::For`] without carried values, but each
    /// iteration runs on one of those who share the loop, and nobody waits at the end. A chunk is an `i64`: a size,
    /// [`EVEN_CHUNKS`], or 0 for any schedule.
    For { sharing: Sharing, compare: Compare, step: i64 },
    /// `-> bool`: whether this is the sequentially last iteration of the enclosing `For` and the loops collapsed
    /// with it.
    Last,
    /// One thread at a time runs the blocks of this name.
    Critical(Name),
    /// Waits for the threads of the innermost team.
    Barrier,
    /// `pointer, value`. All threads of the team run it, and their values are combined into memory, atomically with
    /// respect to other teams. The result may be read after the next barrier.
    Reduce(Reduction),
}

/// An access to naturally aligned memory that is indivisible, and orders nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// `pointer -> value`
    Load,
    /// `pointer, value`
    Store,
    /// `pointer, new -> old`
    Exchange,
    /// `pointer, expected, new -> old`, on integers.
    CompareSwap,
    /// `pointer, operand -> old`, and stores `old op operand`.
    Update(Binary),
}

impl Reduction {
    pub fn takes(self, ty: Type) -> bool {
        match self {
            Reduction::FMin | Reduction::FMax => ty.is_float(),
            Reduction::LogicalAnd | Reduction::LogicalOr => ty.is_int() || ty.is_float(),
            _ => self.binary(ty).is_some(),
        }
    }

    /// The operation that combines two values of type `ty`, if one does.
    pub fn binary(self, ty: Type) -> Option<Binary> {
        match self {
            Reduction::Add if ty.is_float() => Some(Binary::FAdd),
            Reduction::Mul if ty.is_float() => Some(Binary::FMul),
            _ => Binary::from_name(self.name()).filter(|_| ty.is_int()),
        }
    }

    /// The bits that a private copy of type `ty` starts with.
    pub fn identity(self, ty: Type) -> i64 {
        ty.wrap(match self {
            Reduction::Add | Reduction::Or | Reduction::Xor | Reduction::UMax | Reduction::LogicalOr => 0,
            Reduction::Mul | Reduction::LogicalAnd if ty.is_float() => ty.float_bits(1.0),
            Reduction::Mul | Reduction::LogicalAnd => 1,
            Reduction::And | Reduction::UMin => -1,
            Reduction::SMin => (ty.unsigned(-1) >> 1) as i64,
            Reduction::SMax => 1 << (ty.bits() - 1),
            Reduction::FMin => ty.float_bits(f64::INFINITY),
            Reduction::FMax => ty.float_bits(f64::NEG_INFINITY),
        })
    }
}

impl Builder<'_> {
    pub fn omp_last(&mut self) -> Value {
        self.value(Op::Omp(Omp::Last), &[], Type::Bool)
    }

    pub fn omp_barrier(&mut self) {
        self.inst(Op::Omp(Omp::Barrier), &[], &[]);
    }

    pub fn omp_reduce(&mut self, reduction: Reduction, pointer: Value, value: Value) {
        self.inst(Op::Omp(Omp::Reduce(reduction)), &[pointer, value], &[]);
    }

    /// Two partial results of a reduction as one.
    pub fn combine(&mut self, reduction: Reduction, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        match (reduction, reduction.binary(ty)) {
            (_, Some(op)) => self.binary(op, left, right),
            (Reduction::FMin, _) => self.math(Math::Fmin, &[left, right]),
            (Reduction::FMax, _) => self.math(Math::Fmax, &[left, right]),
            _ => {
                let differs = if ty.is_float() { Compare::FNe } else { Compare::Ne };
                let [left, right] = [left, right].map(|value| self.compare_int(differs, value, 0));
                let op = if reduction == Reduction::LogicalAnd { Binary::And } else { Binary::Or };
                let holds = self.binary(op, left, right);
                let [one, zero] = [Reduction::Mul.identity(ty), 0].map(|bits| self.int(ty, bits));
                self.select(holds, one, zero)
            }
        }
    }

    pub fn combine_atomically(&mut self, reduction: Reduction, pointer: Value, value: Value) {
        let ty = self.ty(value);
        match reduction.binary(ty) {
            Some(op) => _ = self.atomic(Atomic::Update(op), ty, &[pointer, value]),
            None => _ = self.atomic_modify(ty, pointer, |builder, old| builder.combine(reduction, old, value)),
        }
    }

    /// An access to a `ty`. Gives the value that was there, or for a store the one stored.
    pub fn atomic(&mut self, atomic: Atomic, ty: Type, args: &[Value]) -> Value {
        if atomic != Atomic::Store {
            return self.value(Op::Atomic(atomic), args, ty);
        }
        self.inst(Op::Atomic(atomic), args, &[]);
        args[1]
    }

    /// Replaces the `ty` at `pointer` by what `change` makes of it, by compare-and-swap. `change` may run many times.
    /// Gives the old value and the new.
    pub fn atomic_modify(
        &mut self,
        ty: Type,
        pointer: Value,
        change: impl FnOnce(&mut Self, Value) -> Value,
    ) -> (Value, Value) {
        let bits = ty.as_int();
        let first = self.atomic(Atomic::Load, bits, &[pointer]);
        let values = self.loop_(&[first], &[ty, ty], |builder, exit, expected| {
            let old = builder.reinterpret(expected[0], ty);
            let new = change(builder, old);
            let wanted = builder.reinterpret(new, bits);
            let found = builder.atomic(Atomic::CompareSwap, bits, &[pointer, expected[0], wanted]);
            let is_done = builder.compare(Compare::Eq, found, expected[0]);
            builder.if_then(is_done, |builder| builder.break_(exit, &[old, new]));
            vec![found]
        });
        (values[0], values[1])
    }

    /// [`Op::ShuffleDown`] for a value of any type.
    pub fn shuffle_down(&mut self, value: Value, distance: Value, lanes: Value) -> Value {
        let ty = self.ty(value);
        let bits = self.reinterpret(value, ty.as_int());
        let shuffle_low_word = |builder: &mut Self, bits: Value| {
            let word = builder.resize(bits, Type::I32, false);
            let word = builder.value(Op::ShuffleDown, &[word, distance, lanes], Type::I32);
            builder.resize(word, ty.as_int(), false)
        };
        let mut moved = shuffle_low_word(self, bits);
        if ty.bits() == 64 {
            let high = self.binary_int(Binary::LShr, bits, 32);
            let high = shuffle_low_word(self, high);
            let high = self.binary_int(Binary::Shl, high, 32);
            moved = self.binary(Binary::Or, moved, high);
        }
        self.reinterpret(moved, ty)
    }
}
