//! The operations, with their operands and meaning.

use crate::{Atomic, Bulk, Inst, Name, Omp};

/// Declares an enum together with each variant's spelling in the text form.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<$name> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }
    };
}

pub(crate) use named_enum;

named_enum! {
    /// Both operands and the result have one type. Integer arithmetic wraps, and floats round to nearest.
    Binary {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// The high half of the unsigned product of two `i32` or `i64`.
        UMulHigh = "umulhi",
        /// Divisions round towards zero. They may trap on a zero divisor and on overflow.
        SDiv = "sdiv",
        UDiv = "udiv",
        SRem = "srem",
        URem = "urem",
        /// `And`, `Or` and `Xor` take `bool` too.
        And = "and",
        Or = "or",
        Xor = "xor",
        /// A shift by the width or more gives an unspecified value.
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
    }
}

named_enum! {
    /// The operand and the result have one type. Every one is exact or correctly rounded.
    Unary {
        FNeg = "fneg",
        FAbs = "fabs",
        /// The bare instruction. C's `sqrt` is [`Math::Sqrt`].
        FSqrt = "fsqrt",
        Floor = "floor",
        Ceil = "ceil",
        Trunc = "ftrunc",
        /// To the nearest integer, ties to even.
        Nearest = "nearest",
        /// Of an `i32` or `i64`. The count for zero is the width.
        LeadingZeros = "clz",
        PopCount = "popcount",
    }
}

named_enum! {
    /// Integer comparisons take pointers too. Of the float ones, only `FNe` holds for a NaN.
    Compare {
        Eq = "eq",
        Ne = "ne",
        SLt = "slt",
        SLe = "sle",
        SGt = "sgt",
        SGe = "sge",
        ULt = "ult",
        ULe = "ule",
        UGt = "ugt",
        UGe = "uge",
        FEq = "feq",
        FNe = "fne",
        FLt = "flt",
        FLe = "fle",
        FGt = "fgt",
        FGe = "fge",
    }
}

named_enum! {
    /// A conversion to the result's type.
    Cast {
        SExt = "sext",
        /// Takes `bool` too.
        ZExt = "zext",
        Trunc = "trunc",
        SToF = "stof",
        UToF = "utof",
        /// Towards zero. A value out of range gives an unspecified result, and no trap.
        FToS = "ftos",
        FToU = "ftou",
        /// Between `f32` and `f64`.
        FConvert = "fconvert",
        /// The same bits: between an integer and a float of one size, or `i64` and a pointer.
        Bits = "bitcast",
    }
}

named_enum! {
    /// The functions of `<math.h>` whose operands and result have one float type.
    Math {
        Sqrt = "sqrt",
        Cbrt = "cbrt",
        Hypot = "hypot",
        Exp = "exp",
        Exp2 = "exp2",
        Exp10 = "exp10",
        Expm1 = "expm1",
        Log = "log",
        Log2 = "log2",
        Log10 = "log10",
        Log1p = "log1p",
        Pow = "pow",
        Sin = "sin",
        Cos = "cos",
        Tan = "tan",
        Asin = "asin",
        Acos = "acos",
        Atan = "atan",
        Atan2 = "atan2",
        Sinh = "sinh",
        Cosh = "cosh",
        Tanh = "tanh",
        Asinh = "asinh",
        Acosh = "acosh",
        Atanh = "atanh",
        Erf = "erf",
        Erfc = "erfc",
        Fmod = "fmod",
        Fmin = "fmin",
        Fmax = "fmax",
        Fdim = "fdim",
        Copysign = "copysign",
        Round = "round",
    }
}

named_enum! {
    /// What a device thread can ask about its launch, as an `i32`, along one of three axes.
    GridRegister {
        ThreadIndex = "thread_index",
        BlockIndex = "block_index",
        BlockCount = "block_count",
        BlockSize = "block_size",
    }
}

impl Math {
    pub fn arity(self) -> usize {
        use Math::*;
        if matches!(self, Hypot | Pow | Atan2 | Fmod | Fmin | Fmax | Fdim | Copysign) { 2 } else { 1 }
    }
}

bitflags::bitflags! {
    /// Promises about one operation, and permissions for it.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// `add`, `sub`, `mul`, `shl`, or the step of a `for`: where the result is used, it has not wrapped as a
        /// signed number.
        const NO_WRAP = 1;
        /// `fadd`, `fsub`, `fmul`: may become part of a fused multiply-add.
        const MAY_FUSE = 2;
        /// `call`: waits for or talks to other threads, so the set of threads that reach it must not change.
        const CONVERGENT = 4;
        /// `math`: sets `errno` as C does. It must not run where the source would not, nor be dropped where it would.
        /// In a SCoP, also a `trap` that only asks for the original code to run.
        const ERRNO = 8;
        /// `load`: nothing writes this address while the function runs.
        const INVARIANT = 16;
        /// `for`: unroll it fully if its trip count is constant.
        const UNROLL = 32;
        /// `for`, nested in an OpenMP loop: its iterations may be shared out together with that loop's.
        const COLLAPSE = 64;
        /// `for`: it runs seldom, so short code matters more than speed.
        const ROLLED = 128;
        /// `fadd`, `fsub`, `fmul`, `fma`: may be regrouped with others of its kind, as the terms of a parallel sum are.
        const MAY_REORDER = 256;
        /// `for`, `loop`: no iteration accesses what another writes, apart from locals.
        const INDEPENDENT = 512;
        /// An invariant `load` that the source may never make. It comes before all stores, which may change the address.
        const ON_ENTRY = 1024;
        /// A `load` that is invariant, or a `store` that is delayed, only if the overlap check agrees. So it stays even
        /// if it is unused.
        const GUESSED = 2048;
    }
}

/// An operation. Each comment gives its operands, then its results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The result's bits, in the form of [`Type::wrap`](crate::Type::wrap).
    Const(i64),
    Binary(Binary),
    Unary(Unary),
    /// `a, b, c -> a * b + c`, rounded once.
    Fma,
    /// `a, b -> bool`
    Compare(Compare),
    /// `bool, a, b -> a or b`
    Select,
    Cast(Cast),
    Math(Math),

    /// `pointer, index, stride -> pointer + index * stride`. The index is a signed `i32` or `i64`, and the stride an
    /// `i64` in bytes. The result points into the same object.
    Index,
    /// `pointer -> pointer + offset`: a member of a struct.
    Field(i64),
    /// `pointer -> value`, naturally aligned.
    Load,
    /// `pointer, value`, naturally aligned.
    Store,
    /// `-> pointer` to uninitialised memory that is new each time this runs, and lives until its block ends.
    /// The result's type gives the space. Shared memory is one allocation for the whole thread block.
    Alloca {
        bytes: u32,
        align: u32,
    },
    /// `-> pointer` to the module's data of this name, or else to an external symbol.
    Address(Name),
    Call(Name),

    /// `bool -> values`. Runs the first block or the second, and gives what it yields.
    If,
    /// `start, bound, initial values -> final counter, final values`.
    ///
    /// C's `for (i = start; i compare bound; i += step)` on integers, with a step that is not zero. The block takes
    /// the counter and the carried values, and yields the next carried values. The loop ends, and no `break` or
    /// `return` leaves it.
    For {
        compare: Compare,
        step: i64,
    },
    /// `initial values -> values`. The block takes the carried values and yields the next; only `break` gives results.
    Loop,
    /// `-> values`. Runs its block once, and gives what it yields or what a `break` out of it gives.
    Scope,
    /// Ends a block, and hands values to the operation that owns the block.
    Yield,
    /// Ends a block, and leaves the enclosing `loop` or `scope` with these results.
    Break(Inst),
    /// Ends a block, and leaves the function.
    Return,

    /// Host and OpenMP code only: `function pointer, arguments -> results`, with C's calling convention.
    CallIndirect,
    /// Host code only: `a, b -> bool`, whether `add`, `sub` or `mul` of two `i64` wraps as a signed number.
    Overflows(Binary),

    /// Kernels only: `-> i32`, along axis 0 (x), 1 or 2.
    Grid(GridRegister, u8),
    /// Kernels only: waits for all threads of the block, and orders their memory accesses.
    Barrier,
    /// Kernels only: `bool -> bool`. A barrier that threads may reach at different places, as long as all are of this
    /// kind. Gives whether any thread's operand was true.
    BarrierAny,
    /// Kernels only: `value, distance, lanes -> value`, all `i32`. The first `lanes` threads of a warp run it together,
    /// and each gets the value of the one `distance` above it, which is unspecified if that one takes no part.
    ShuffleDown,
    /// Kernels only: `pointer -> bool`, whether a generic pointer points to the thread's own memory.
    IsLocal,
    /// Kernels only.
    Bulk(Bulk),

    /// OpenMP code and kernels only, as are the three below.
    Omp(Omp),
    Atomic(Atomic),
    /// Orders the thread's earlier accesses before its later ones, for the whole device.
    Fence,
    /// Stops the launch with an error.
    Trap,
}

impl Op {
    pub fn is_loop(&self) -> bool {
        matches!(self, Op::For { .. } | Op::Loop)
    }

    pub fn is_parallel_region(&self) -> bool {
        matches!(self, Op::Omp(Omp::Parallel | Omp::AlignedParallel))
    }

    pub fn is_terminator(&self) -> bool {
        matches!(self, Op::Yield | Op::Break(_) | Op::Return)
    }
}
