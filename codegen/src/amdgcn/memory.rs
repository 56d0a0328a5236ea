//! Addresses, loads and stores. Each function gives the text of the last instruction that it needs.

use polygpu_ir::{Flags, InstData, Space, Type, Value};

use super::printer::{Printer, compute, type_name};
use crate::device::space_of;

/// In memory every pointer has 64 bits, although these have 32 in a register.
fn is_narrow_pointer(ty: Type) -> bool {
    matches!(ty, Type::Ptr(Space::Shared | Space::Local))
}

impl Printer<'_, '_> {
    /// A pointer into `space`, with the type of `result`.
    pub fn convert_pointer(&self, space: Space, pointer: &str, result: Value) -> String {
        let name = if self.function.ty(result) == Type::Ptr(space) { "bitcast" } else { "addrspacecast" };
        format!("{name} {} {pointer} to {}", type_name(Type::Ptr(space)), self.ty(result))
    }

    pub fn alloca(&mut self, bytes: u32, align: u32, result: Value) -> String {
        let array = format!("[{} x i8]", bytes.max(1));
        if space_of(self.function.ty(result)) == Space::Shared {
            let name = format!("@shared.{}", self.shared.variables.len());
            self.shared.variables += &format!("{name} = internal addrspace(3) global {array} undef, align {align}\n");
            return self.convert_pointer(Space::Shared, &name, result);
        }
        let name = format!("%local{}", self.number());
        self.entry += &format!("  {name} = alloca {array}, align {align}, addrspace(5)\n");
        self.convert_pointer(Space::Local, &name, result)
    }

    pub fn index(&mut self, pointer: Value, index: Value, stride: Value) -> String {
        if let Some(stride @ 0..=0x7fff_ffff) = self.function.constant(stride) {
            return format!("getelementptr [{stride} x i8], {}, {}", self.typed(pointer), self.typed(index));
        }
        let index = match self.function.ty(index) {
            Type::I64 => self.operand(index),
            _ => compute!(self, "sext {} to i64", self.typed(index)),
        };
        let offset = compute!(self, "mul {}, {index}", self.typed(stride));
        format!("getelementptr i8, {}, i64 {offset}", self.typed(pointer))
    }

    pub fn load(&mut self, data: &InstData) -> String {
        let (pointer, ty) = (data.args[0], self.function.ty(data.results[0]));
        // Only then can a uniform address be read into a scalar register in a kernel that also writes.
        let is_read_only =
            data.flags.contains(Flags::INVARIANT) && space_of(self.function.ty(pointer)) == Space::Global;
        let promise = if is_read_only { ", !invariant.load !{}" } else { "" };
        let from = format!("{}, align {}{promise}", self.typed(pointer), ty.bytes());
        match is_narrow_pointer(ty) {
            true => format!("inttoptr i64 {} to {}", compute!(self, "load i64, {from}"), type_name(ty)),
            false => format!("load {}, {from}", type_name(ty)),
        }
    }

    pub fn store(&mut self, pointer: Value, value: Value) -> String {
        let ty = self.function.ty(value);
        let stored = match is_narrow_pointer(ty) {
            true => format!("i64 {}", compute!(self, "ptrtoint {} to i64", self.typed(value))),
            false => self.typed(value),
        };
        format!("store {stored}, {}, align {}", self.typed(pointer), ty.bytes())
    }

    pub fn vector_type(&self, values: &[Value]) -> String {
        format!("<{} x {}>", values.len(), self.ty(values[0]))
    }

    fn vector_address(&self, pointer: Value, values: &[Value]) -> String {
        format!("{}, align {}", self.typed(pointer), values.len() as u32 * self.function.ty(values[0]).bytes())
    }

    pub fn load_vector(&self, pointer: Value, results: &[Value]) -> String {
        format!("load {}, {}", self.vector_type(results), self.vector_address(pointer, results))
    }

    pub fn store_vector(&mut self, pointer: Value, values: &[Value]) -> String {
        let ty = self.vector_type(values);
        let vector = values.iter().enumerate().fold("poison".to_owned(), |vector, (position, &value)| {
            compute!(self, "insertelement {ty} {vector}, {}, i32 {position}", self.typed(value))
        });
        format!("store {ty} {vector}, {}", self.vector_address(pointer, values))
    }
}
