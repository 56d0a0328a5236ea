//! Bit-fields. They are read and written byte by byte, so that no neighbour that another thread may own is touched.

use polygpu_ir::{Binary, Builder, Type, Value};

use crate::types::BitField;

impl BitField {
    /// For each byte that holds a part: its offset, the part's lowest bit in the byte and in the value, and its mask.
    fn parts(self) -> impl Iterator<Item = (i64, i64, i64, i64)> {
        (0..(self.shift + self.width + 7) / 8).map(move |byte| {
            let (low, high) = ((self.shift - 8 * byte).max(0), (self.shift + self.width - 8 * byte).min(8));
            (byte, low, 8 * byte + low - self.shift, (1 << high) - (1 << low))
        })
    }

    /// What is left of the low bits of an `i64`, as `ty`.
    fn narrow(self, builder: &mut Builder, bits: Value, ty: Type) -> Value {
        let raised = builder.binary_int(Binary::Shl, bits, 64 - self.width);
        let value =
            builder.binary_int(if self.is_signed { Binary::AShr } else { Binary::LShr }, raised, 64 - self.width);
        builder.resize(value, ty, false)
    }

    pub fn load(self, builder: &mut Builder, ty: Type, address: Value) -> Value {
        let mut bits = builder.int(Type::I64, 0);
        for (offset, in_byte, in_value, _) in self.parts() {
            let pointer = builder.field(address, offset);
            let byte = builder.load(Type::I8, pointer);
            let wide = builder.resize(byte, Type::I64, false);
            let lowered = builder.binary_int(Binary::LShr, wide, in_byte);
            let part = builder.binary_int(Binary::Shl, lowered, in_value);
            bits = builder.binary(Binary::Or, bits, part);
        }
        self.narrow(builder, bits, ty)
    }

    /// Gives the value that the bit-field has afterwards.
    pub fn store(self, builder: &mut Builder, address: Value, value: Value) -> Value {
        let bits = builder.resize(value, Type::I64, false);
        for (offset, in_byte, in_value, mask) in self.parts() {
            let lowered = builder.binary_int(Binary::LShr, bits, in_value);
            let placed = builder.binary_int(Binary::Shl, lowered, in_byte);
            let placed = builder.resize(placed, Type::I8, false);
            let new = builder.binary_int(Binary::And, placed, mask);
            let pointer = builder.field(address, offset);
            let old = builder.load(Type::I8, pointer);
            let kept = builder.binary_int(Binary::And, old, !mask);
            let byte = builder.binary(Binary::Or, kept, new);
            builder.store(pointer, byte);
        }
        self.narrow(builder, bits, builder.ty(value))
    }
}
