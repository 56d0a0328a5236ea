//! Floats of either width, and access to their exponents.

use polygpu_ir::{Cast, Type, Unary, Value};

use super::{Bool, Code, Int, Operand, comparisons, operators};

#[derive(Clone, Copy)]
pub struct Float<'c> {
    pub(super) code: &'c Code,
    pub value: Value,
    pub ty: Type,
}

/// The layout and limits of a float type.
#[derive(Clone, Copy)]
pub struct Format {
    /// The integer type of the same size.
    pub int: Type,
    pub fraction_bits: i64,
    /// Also the largest exponent.
    pub bias: i64,
}

impl Format {
    /// `2^exponent`, for exponents in the normal range of `f64`.
    pub fn power(exponent: i64) -> f64 {
        f64::from_bits(((exponent + 1023) as u64) << 52)
    }

    /// The distance from 1 to the next float.
    pub fn epsilon(self) -> f64 {
        Format::power(-self.fraction_bits)
    }

    pub fn least_normal(self) -> f64 {
        Format::power(1 - self.bias)
    }
}

/// The coefficients of a polynomial or the words of a constant, for each type.
pub struct Numbers {
    pub single: &'static [f32],
    pub double: &'static [f64],
}

impl Numbers {
    pub fn of(&self, ty: Type) -> Vec<f64> {
        if ty == Type::F32 { self.single.iter().map(|&number| number.into()).collect() } else { self.double.to_vec() }
    }
}

operators!(Float: Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv);
comparisons!(Float: eq FEq, ne FNe, lt FLt, le FLe, gt FGt, ge FGe);

impl<'c> Operand<Float<'c>> for f64 {
    fn beside(self, other: Float<'c>) -> Float<'c> {
        other.constant(self)
    }
}

impl<'c> std::ops::Sub<Float<'c>> for f64 {
    type Output = Float<'c>;

    fn sub(self, right: Float<'c>) -> Float<'c> {
        right.constant(self) - right
    }
}

impl std::ops::Neg for Float<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::FNeg)
    }
}

impl<'c> Float<'c> {
    pub fn format(self) -> Format {
        let single = Format { int: Type::I32, fraction_bits: 23, bias: 127 };
        self.by_type(single, Format { int: Type::I64, fraction_bits: 52, bias: 1023 })
    }

    pub fn by_type<T>(self, single: T, double: T) -> T {
        if self.ty == Type::F32 { single } else { double }
    }

    /// A constant of the same type.
    pub fn constant(self, number: f64) -> Self {
        Float { value: self.code.build(|builder| builder.float(self.ty, number)), ..self }
    }

    /// Whether this is known, while compiling, to be `number`.
    pub fn is_constant(self, number: f64) -> bool {
        self.code.function.borrow().constant(self.value) == Some(self.ty.wrap(self.ty.float_bits(number)))
    }

    fn unary(self, op: Unary) -> Self {
        Float { value: self.code.build(|builder| builder.unary(op, self.value)), ..self }
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::FAbs)
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::FSqrt)
    }

    pub fn trunc(self) -> Self {
        self.unary(Unary::Trunc)
    }

    pub fn recip(self) -> Self {
        self.constant(1.0) / self
    }

    /// `self * factor + addend`, rounded once.
    pub fn fma(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self {
        let (factor, addend) = (factor.beside(self), addend.beside(self));
        Float { value: self.code.build(|builder| builder.fma(self.value, factor.value, addend.value)), ..self }
    }

    /// Horner's rule.
    pub fn polynomial(self, coefficients: &Numbers) -> Self {
        let highest_first = coefficients.of(self.ty).into_iter().rev().map(|coefficient| self.constant(coefficient));
        highest_first.reduce(|sum, coefficient| sum.fma(self, coefficient)).expect("fitted for this type")
    }

    pub fn convert(self, ty: Type) -> Self {
        if ty == self.ty {
            return self;
        }
        self.code.float(self.code.build(|builder| builder.cast(Cast::FConvert, self.value, ty)))
    }

    pub fn bits(self) -> Int<'c> {
        self.code.int(self.code.build(|builder| builder.cast(Cast::Bits, self.value, self.format().int)))
    }

    pub fn is_nan(self) -> Bool<'c> {
        self.ne(self)
    }

    pub fn is_infinite(self) -> Bool<'c> {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_finite(self) -> Bool<'c> {
        self.abs().lt(f64::INFINITY)
    }

    /// Holds for -0 too.
    pub fn has_sign_bit(self) -> Bool<'c> {
        self.bits().lt(0)
    }

    /// The smaller of the two; a NaN stays.
    pub fn at_most(self, limit: f64) -> Self {
        self.gt(limit).select(limit, self)
    }

    pub fn negate_if(self, condition: Bool<'c>) -> Self {
        condition.select(-self, self)
    }

    /// Negated if `other` has its sign bit set.
    pub fn times_sign_of(self, other: Self) -> Self {
        (self.bits() ^ (other.bits() & (-1 << (self.ty.bits() - 1)))).as_float()
    }

    pub fn copysign(self, other: Self) -> Self {
        self.abs().times_sign_of(other)
    }

    /// The integer nearest to `self * factor`, and its low bits as an `i32`. Adding a large constant rounds away the
    /// fraction and leaves the integer in the last bits, which spares a GPU its slow conversions.
    pub fn nearest_to_product(self, factor: f64) -> (Self, Int<'c>) {
        let shift = self.constant(1.5 / self.format().epsilon());
        let shifted = self.fma(factor, shift);
        (shifted - shift, shifted.bits().resize(Type::I32) - shift.bits().resize(Type::I32))
    }

    /// `self * 2^exponent`, where that power is a normal number.
    pub fn times_power_of_two(self, exponent: Int<'c>) -> Self {
        self * self.power_of_two(exponent)
    }

    /// `2^exponent` in the same type, for exponents in the normal range.
    pub fn power_of_two(self, exponent: Int<'c>) -> Self {
        let format = self.format();
        ((exponent + format.bias).resize(format.int) << format.fraction_bits).as_float()
    }

    /// `self * 2^exponent` for `self` near 1, in two steps so that it can overflow and underflow with one rounding.
    pub fn scale(self, exponent: Int<'c>) -> Self {
        let half = exponent >> 1;
        self.times_power_of_two(half).times_power_of_two(exponent - half)
    }

    /// `(m, e)` with `self = m * 2^e` and `least <= m < 2 * least`, for a positive finite number.
    pub fn split_exponent(self, least: f64) -> (Self, Int<'c>) {
        let format = self.format();
        let is_subnormal = self.lt(format.least_normal());
        let bits = is_subnormal.select(self * Format::power(64), self).bits();
        let exponent = (bits - self.constant(least).bits()) >> format.fraction_bits;
        let mantissa = (bits - (exponent << format.fraction_bits)).as_float();
        (mantissa, exponent.resize(Type::I32) - is_subnormal.to_int(Type::I32) * 64)
    }
}
