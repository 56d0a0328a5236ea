//! Addresses, loads and stores. Constant offsets travel with a pointer until a load or a store takes them.

use polygpu_ir::{Flags, Space, Type, Value};

use super::printer::{Printer, assign, emit};
use super::registers::Sign::{Signed, Unsigned};
use super::registers::{Class, Operand, Place, exact_type};
use super::space_of;

pub fn space_suffix(space: Space) -> &'static str {
    match space {
        Space::Generic => "",
        Space::Global => ".global",
        Space::Shared => ".shared",
        Space::Local => ".local",
    }
}

impl Printer<'_> {
    fn space(&self, pointer: Value) -> Space {
        space_of(self.function.ty(pointer))
    }

    pub fn alloca(&mut self, bytes: u32, align: u32, result: Value) {
        let space = self.space(result);
        if space == Space::Shared && super::takes_dynamic_memory(self.function) {
            assign!(self, self.define(result), "mov.u32", super::DYNAMIC_MEMORY);
            return;
        }
        let name = format!("$memory{}", self.variables.len());
        let home = space_suffix(if space == Space::Generic { Space::Local } else { space });
        self.variables.push(format!("{home} .align {align} .b8 {name}[{}]", bytes.max(1)));
        let ty = self.class(result).typed(Unsigned);
        if space == Space::Generic {
            let local = assign!(self, self.fresh(Class::B64), "mov.u64", name);
            assign!(self, self.define(result), "cvta.local.u64", local);
        } else {
            assign!(self, self.define(result), "mov.{ty}", name);
        }
    }

    pub fn field(&mut self, pointer: Value, bytes: i64, result: Value) {
        let Place { base, offset } = self.places[&pointer];
        let (total, class) = (bytes.wrapping_add(offset.into()), self.class(result));
        if let Ok(offset) = total.try_into() {
            self.places.insert(result, Place { base, offset });
        } else {
            let ty = class.typed(Signed);
            assign!(self, self.define(result), "add.{ty}", base, Operand::Immediate(class, total));
        }
    }

    pub fn index(&mut self, pointer: Value, index: Value, stride: Value, result: Value) {
        let constant_stride = self.function.constant(stride);
        if let Some((index, stride)) = self.function.constant(index).zip(constant_stride) {
            return self.field(pointer, index.wrapping_mul(stride), result);
        }
        let (Place { base, offset }, class) = (self.places[&pointer], self.class(result));
        let sum = if offset == 0 { self.define(result) } else { self.fresh(class) };
        let narrow_stride = constant_stride.and_then(|stride| i32::try_from(stride).ok());
        let base = match narrow_stride.filter(|_| class == Class::B64 && self.class(index) == Class::B32) {
            Some(stride) if self.arch.splits_wide_mad => {
                let index = self.operand(index);
                let bytes = assign!(self, self.fresh(class), "mul.wide.s32", index, stride);
                assign!(self, sum, "add.s64", base, bytes)
            }
            Some(stride) => {
                let index = self.operand(index);
                assign!(self, sum, "mad.wide.s32", index, stride, base)
            }
            None => {
                let [index, stride] = [index, stride].map(|value| self.resized(value, class, Signed));
                let ty = class.typed(Signed);
                assign!(self, sum, "mad.lo.{ty}", index, stride, base)
            }
        };
        self.places.insert(result, Place { base, offset });
    }

    pub fn address(&mut self, pointer: Value) -> String {
        let Place { base, offset } = self.places[&pointer];
        let base = self.in_register(base);
        if offset == 0 { format!("[{base}]") } else { format!("[{base}+{offset}]") }
    }

    pub fn load(&mut self, pointer: Value, flags: Flags, result: Value) {
        let is_read_only = flags.contains(Flags::INVARIANT) && self.space(pointer) == Space::Global;
        let (space, cache) = (space_suffix(self.space(pointer)), if is_read_only { ".nc" } else { "" });
        let (ty, address) = (exact_type(self.function.ty(result), Unsigned), self.address(pointer));
        assign!(self, self.define(result), "ld{space}{cache}.{ty}", address);
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        // In memory every pointer has 64 bits.
        let (ty, operand) = match self.function.ty(value) {
            Type::Ptr(Space::Shared) => (Type::I64, self.resized(value, Class::B64, Unsigned)),
            ty => (ty, self.operand(value)),
        };
        let (space, address) = (space_suffix(self.space(pointer)), self.address(pointer));
        emit!(self, "st{space}.{} {address}, {operand}", exact_type(ty, Unsigned));
    }
}
