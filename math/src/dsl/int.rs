//! Integers and conditions.

use polygpu_ir::{Binary, Cast, Op, Space, Type, Value};

use super::{Code, Float, Operand, comparisons, operators};

/// An `i32` or `i64`. It counts as signed, except where a method says otherwise.
#[derive(Clone, Copy)]
pub struct Int<'c> {
    pub(super) code: &'c Code,
    pub(super) value: Value,
    pub(super) ty: Type,
}

operators!(Int: Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Shl shl Shl, Shr shr AShr);
comparisons!(Int: ne Ne, lt SLt, unsigned_lt ULt);

impl<'c> Operand<Int<'c>> for i64 {
    fn beside(self, other: Int<'c>) -> Int<'c> {
        Int { value: other.code.build(|builder| builder.int(other.ty, self)), ..other }
    }
}

impl<'c> Int<'c> {
    pub fn min(self, other: impl Operand<Self>) -> Self {
        self.binary(Binary::SMin, other)
    }

    pub fn max(self, other: impl Operand<Self>) -> Self {
        self.binary(Binary::SMax, other)
    }

    pub fn unsigned_shr(self, amount: impl Operand<Self>) -> Self {
        self.binary(Binary::LShr, amount)
    }

    pub fn unsigned_mul_high(self, other: Self) -> Self {
        self.binary(Binary::UMulHigh, other)
    }

    pub fn has_bit(self, bit: u32) -> Bool<'c> {
        (self & (1 << bit)).ne(0)
    }

    pub fn resize(self, ty: Type) -> Self {
        self.code.int(self.code.build(|builder| builder.resize(self.value, ty, true)))
    }

    pub fn to_float(self, ty: Type) -> Float<'c> {
        self.code.float(self.code.build(|builder| builder.cast(Cast::SToF, self.value, ty)))
    }

    /// The float with these bits.
    pub fn as_float(self) -> Float<'c> {
        let ty = if self.ty == Type::I32 { Type::F32 } else { Type::F64 };
        self.code.float(self.code.build(|builder| builder.cast(Cast::Bits, self.value, ty)))
    }

    /// The `i64` at this position in the module's data named `table`.
    pub fn word_of(self, table: &str) -> Self {
        self.code.int(self.code.build(|builder| {
            let table = builder.value(Op::Address(table.into()), &[], Type::Ptr(Space::Global));
            let address = builder.element(table, self.value, 8);
            builder.load(Type::I64, address)
        }))
    }
}

#[derive(Clone, Copy)]
pub struct Bool<'c> {
    pub(super) code: &'c Code,
    pub value: Value,
}

operators!(Bool: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl std::ops::Not for Bool<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Bool { value: self.code.build(|builder| builder.not(self.value)), ..self }
    }
}

impl<'c> Bool<'c> {
    pub fn select(self, if_true: impl Operand<Float<'c>>, if_false: Float<'c>) -> Float<'c> {
        let if_true = if_true.beside(if_false);
        self.code.float(self.code.build(|builder| builder.select(self.value, if_true.value, if_false.value)))
    }

    /// 1 or 0.
    pub fn to_int(self, ty: Type) -> Int<'c> {
        self.code.int(self.code.build(|builder| builder.cast(Cast::ZExt, self.value, ty)))
    }
}
