//! Calls from a region's host code to the runtime, through its table.

use std::mem::offset_of;

use polygpu_abi::{Decline, Runtime};
use polygpu_ir::{Builder, Op, Space, Type, Value};

/// The first two parameters of a region's host code.
#[derive(Clone, Copy)]
pub struct Link {
    pub table: Value,
    pub image: Value,
}

impl Link {
    /// Calls the function at `offset` in the table.
    pub fn call(self, builder: &mut Builder, offset: usize, args: &[Value]) {
        let operands = self.operands(builder, offset, args);
        builder.inst(Op::CallIndirect, &operands, &[]);
    }

    /// The same for one with a result.
    pub fn ask(self, builder: &mut Builder, offset: usize, args: &[Value], result: Type) -> Value {
        let operands = self.operands(builder, offset, args);
        builder.value(Op::CallIndirect, &operands, result)
    }

    fn operands(self, builder: &mut Builder, offset: usize, args: &[Value]) -> Vec<Value> {
        [&[load_at(builder, self.table, offset, Type::PTR)], args].concat()
    }

    /// Copies a `ty` with no fault. Gives zero if it cannot be read.
    pub fn try_read(self, builder: &mut Builder, to: Value, from: Value, ty: Type) -> Value {
        let bytes = builder.int(Type::I64, ty.bytes().into());
        self.ask(builder, offset_of!(Runtime, try_read), &[to, from, bytes], Type::I64)
    }

    /// Leaves the region to the original code if `condition` holds.
    pub fn decline_if(self, builder: &mut Builder, condition: Value, reason: Decline) {
        self.decline_for_line_if(builder, condition, reason, 0);
    }

    /// The same, for the sake of one line of the source.
    pub fn decline_for_line_if(self, builder: &mut Builder, condition: Value, reason: Decline, line: u32) {
        builder.if_then(condition, |builder| {
            let reason = builder.int(Type::I64, reason as i64 | i64::from(line) << Decline::LINE_SHIFT);
            self.call(builder, offset_of!(Runtime, decline), &[self.image, reason]);
            return_declined(builder);
        });
    }
}

pub fn return_declined(builder: &mut Builder) {
    let zero = builder.int(Type::I64, 0);
    builder.return_(&[zero]);
}

/// Stack memory for `count` values of `T`.
pub fn allocate<T>(builder: &mut Builder, count: usize) -> Value {
    builder.alloca(Space::Generic, (count.max(1) * size_of::<T>()) as u32, align_of::<T>() as u32)
}

pub fn load_at(builder: &mut Builder, base: Value, offset: usize, ty: Type) -> Value {
    let address = builder.field(base, offset as i64);
    builder.load(ty, address)
}

pub fn store_at(builder: &mut Builder, base: Value, offset: usize, value: Value) {
    let address = builder.field(base, offset as i64);
    builder.store(address, value);
}

/// New stack memory that holds `values` in 8-byte slots.
pub fn slots(builder: &mut Builder, values: &[Value]) -> Value {
    let memory = allocate::<u64>(builder, values.len());
    values.iter().enumerate().for_each(|(slot, &value)| store_at(builder, memory, 8 * slot, value));
    memory
}
