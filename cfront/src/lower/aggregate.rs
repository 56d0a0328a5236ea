//! Initialises, clears and copies structs and arrays, scalar by scalar.

use polygpu_ir::{Builder, Type, Value};

use super::{Lowered, Lowering, unusable};
use crate::ast::{Expr, ExprKind, Step};
use crate::source::Offset;
use crate::types::{CType, Length};

/// Longer arrays are copied and cleared by a loop.
const MAX_UNROLLED: i64 = 16;

impl Lowering<'_, '_> {
    /// Stores the value of `expr`, which may be an aggregate or a list, in fresh memory.
    pub(super) fn initialize(&mut self, target: Value, expr: &Expr) -> Lowered<()> {
        match &expr.kind {
            ExprKind::List(paths) => {
                let written: i64 = expr.operands.iter().filter_map(|part| part.ty.size()).sum();
                if Some(written) != self.bytes_without_padding(&expr.ty) {
                    self.clear(target, &expr.ty, expr.at)?;
                }
                let start = self.accesses.len();
                for (path, part) in paths.iter().zip(&expr.operands) {
                    let address = path.iter().fold(target, |address, &step| take_step(self.at(part.at), address, step));
                    if let Some(Step::Bits(_, bits)) = path.last() {
                        let value = self.value(part)?;
                        bits.store(self.at(part.at), address, value);
                    } else {
                        self.unsequenced(start, expr.at, |this| this.initialize(address, part))?;
                    }
                }
            }
            _ if expr.ty.is_aggregate() => {
                let source = self.address(expr)?;
                self.log(expr, false);
                self.copy(target, source, &expr.ty, false, expr.at)?;
            }
            _ => {
                let value = self.value(expr)?;
                self.at(expr.at).store(target, value);
            }
        }
        Ok(())
    }

    pub(super) fn clear(&mut self, target: Value, ty: &CType, at: Offset) -> Lowered<()> {
        self.each_scalar(ty, &[target], false, at, &|builder, ty, addresses| {
            let zero = builder.int(ty, 0);
            builder.store(addresses[0], zero);
        })
    }

    fn bytes_without_padding(&self, ty: &CType) -> Option<i64> {
        match ty {
            CType::Record { id, .. } if self.unit.records[*id].fields.iter().any(|field| field.bits.is_some()) => None,
            CType::Record { id, .. } if !self.unit.records[*id].is_union => {
                self.unit.records[*id].fields.iter().map(|field| field.ty.size()).sum()
            }
            _ => ty.size(),
        }
    }

    pub(super) fn copy(
        &mut self,
        target: Value,
        source: Value,
        ty: &CType,
        with_padding: bool,
        at: Offset,
    ) -> Lowered<()> {
        self.rely_on(ty, at)?;
        self.each_scalar(ty, &[target, source], with_padding, at, &|builder, ty, addresses| {
            let value = builder.load(ty, addresses[1]);
            builder.store(addresses[0], value);
        })
    }

    /// Calls `visit` with the addresses of each scalar in several objects of one type. A union is so many integers.
    pub(super) fn each_scalar(
        &mut self,
        ty: &CType,
        objects: &[Value],
        with_padding: bool,
        at: Offset,
        visit: &dyn Fn(&mut Builder, Type, &[Value]),
    ) -> Lowered<()> {
        let part = |this: &mut Self, ty: &CType, step: Step| {
            let parts: Vec<Value> = objects.iter().map(|&object| take_step(this.at(at), object, step)).collect();
            this.each_scalar(ty, &parts, with_padding, at, visit)
        };
        match ty {
            CType::Array(_, Length::Unknown) => Ok(()),
            CType::Array(element, Length::Fixed(length)) => {
                let stride = element.size().ok_or_else(|| unusable(element, at))?;
                if *length <= MAX_UNROLLED {
                    return (0..*length).try_for_each(|index| part(self, element, Step::Element { index, stride }));
                }
                let count = self.at(at).int(Type::I64, *length);
                self.repeat(count, at, |this, index| {
                    let parts: Vec<Value> =
                        objects.iter().map(|&object| this.builder.element(object, index, stride)).collect();
                    this.each_scalar(element, &parts, with_padding, at, visit)
                })
            }
            &CType::Record { id, size, align } => {
                let record = &self.unit.records[id];
                let unsupported =
                    record.fields.iter().find(|field| matches!(field.ty.element(), CType::Unsupported(_)));
                if let Some(field) = unsupported.filter(|_| !self.is_on_device()) {
                    return Err(unusable(&field.ty, at));
                }
                let is_opaque =
                    record.is_union || unsupported.is_some() || record.fields.iter().any(|field| field.bits.is_some());
                let integers = |this: &mut Self, from: i64, to: i64| {
                    let fits = |ty: &Type| [from, to, align].iter().all(|bytes| bytes % i64::from(ty.bytes()) == 0);
                    let ty = [Type::I64, Type::I32, Type::I16].into_iter().find(fits).unwrap_or(Type::I8);
                    let (unit, count) = (CType::Int { ty, signed: false }, (to - from) / i64::from(ty.bytes()));
                    match count {
                        ..=0 => Ok(()),
                        1 => part(this, &unit, Step::Field(from)),
                        _ => part(this, &CType::Array(unit.into(), Length::Fixed(count)), Step::Field(from)),
                    }
                };
                let mut end = 0;
                for field in record.fields.iter().filter(|_| !is_opaque) {
                    if with_padding {
                        integers(self, end, field.offset)?;
                    }
                    part(self, &field.ty, Step::Field(field.offset))?;
                    end = field.offset + field.ty.size().unwrap_or(0);
                }
                if with_padding || is_opaque { integers(self, end, size) } else { Ok(()) }
            }
            _ => {
                let scalar = ty.scalar().ok_or_else(|| unusable(ty, at))?;
                visit(self.at(at), scalar, objects);
                Ok(())
            }
        }
    }
}

fn take_step(builder: &mut Builder, address: Value, step: Step) -> Value {
    match step {
        Step::Field(offset) | Step::Bits(offset, _) => builder.field(address, offset),
        Step::Element { index, stride } => {
            let index = builder.int(Type::I64, index);
            builder.element(address, index, stride)
        }
    }
}
