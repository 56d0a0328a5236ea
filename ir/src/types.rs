//! The types of values.

/// Where a pointer points. Source and host code use only `Generic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    Generic,
    /// Device memory.
    Global,
    /// The memory that the threads of one block share.
    Shared,
    /// The memory of one device thread.
    Local,
}

/// Integers have no sign; operations do. `Bool` is never loaded or stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Ptr(Space),
}

impl Type {
    pub const PTR: Type = Type::Ptr(Space::Generic);

    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I8 => 8,
            Type::I16 => 16,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 | Type::Ptr(_) => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is `I8`, `I16`, `I32` or `I64`.
    pub fn is_int(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub fn is_ptr(self) -> bool {
        matches!(self, Type::Ptr(_))
    }

    /// The integer type of the same size.
    pub fn as_int(self) -> Type {
        match self {
            Type::F32 => Type::I32,
            Type::F64 | Type::Ptr(_) => Type::I64,
            _ => self,
        }
    }

    /// The low bits of `bits` as [`Op::Const`](crate::Op::Const) holds them: sign-extended, and 0 or 1 for `Bool`.
    pub fn wrap(self, bits: i64) -> i64 {
        let unused = 64 - self.bits();
        if self == Type::Bool { bits & 1 } else { (bits << unused) >> unused }
    }

    /// The bits of the `f32` or `f64` that is nearest to `value`.
    pub fn float_bits(self, value: f64) -> i64 {
        if self == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
    }

    /// The number that the bits of an `f32` or `f64` stand for.
    pub fn float_value(self, bits: i64) -> f64 {
        if self == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
    }

    /// The low bits of `bits`, zero-extended.
    pub fn unsigned(self, bits: i64) -> u64 {
        bits as u64 & (u64::MAX >> (64 - self.bits()))
    }
}
