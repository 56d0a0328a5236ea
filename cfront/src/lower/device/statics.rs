//! What has static storage on the device: variables with their initial values, and string literals.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use polygpu_ir::{Data, Global, Linkage, Name, Type, Value};

use super::super::{Lowered, Lowering, Translator, unusable};
use crate::ast::{Expr, ExprKind, FunctionId, Obstacle, Operator, Step, VariableId};
use crate::source::Offset;
use crate::types::{BitField, CType};

/// Covers what `_Alignas` usually asks for, and lets accesses be widened.
const ALIGNMENT: u32 = 16;

fn not_constant(expr: &Expr) -> Obstacle {
    match &expr.kind {
        ExprKind::Unsupported(reason) => Obstacle::new(expr.at, reason),
        _ => Obstacle::new(expr.at, "this initial value is not supported on the device"),
    }
}

/// The bytes from `offset` on, of which there are then at least `length`.
fn bytes_at(global: &mut Global, offset: i64, length: usize) -> &mut [u8] {
    global.bytes.resize(global.bytes.len().max(offset as usize + length), 0);
    &mut global.bytes[offset as usize..][..length]
}

impl Translator<'_> {
    /// The name of a variable in the module.
    pub fn symbol(&mut self, id: VariableId) -> Name {
        let (name, found) = (&self.unit.variables[id].name, &self.unit.statics[&id]);
        match found.declared {
            None => format!("{name}__{}", id.index()).into(),
            Some(_) if found.is_external => name.as_str().into(),
            Some(_) => format!("{name}_{}", self.device().fingerprint).into(),
        }
    }

    pub(super) fn function_symbol(&self, id: FunctionId, at: Offset) -> Lowered<Name> {
        let function = &self.unit.functions[id];
        let message =
            format!("the device can take the address of `{}` only in the file that defines it", function.name);
        function.definition.as_ref().map(|_| function.name.as_str().into()).ok_or(Obstacle::new(at, message))
    }

    pub(super) fn string_symbol(&mut self, bytes: &[u8]) -> Name {
        let device = self.device();
        let add = || {
            let name: Name = format!("__string_{}", device.module.data.len()).into();
            device.module.data.push(Data { name: name.clone(), bytes: bytes.to_vec() });
            name
        };
        device.strings.entry(bytes.to_vec()).or_insert_with(add).clone()
    }

    pub fn device_variable(&mut self, id: VariableId) -> Lowered<()> {
        let (variable, found) = (&self.unit.variables[id], &self.unit.statics[&id]);
        let (linkage, size) = match (found.is_defined, found.declared, variable.ty.size()) {
            (false, _, size) => (Linkage::Import, size.unwrap_or(0)),
            (_, _, None) => return Err(unusable(&variable.ty, variable.at)),
            (_, Some(_), Some(size)) => (Linkage::Export, size),
            (_, None, Some(size)) => (Linkage::Internal, size),
        };
        let mut global = Global::zeroed(self.symbol(id), linkage, size.max(1) as u64, ALIGNMENT);
        if let Some(initializer) = &found.initializer {
            self.write(&mut global, 0, None, initializer.as_ref().map_err(Obstacle::clone)?)?;
        }
        global.bytes.truncate(global.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        if let &CType::Record { id, .. } = variable.ty.element() {
            self.device().records.insert(id);
        }
        // A device's loader fills in a pointer only if what it points to is complete.
        if self.leads_back(id) {
            let message =
                format!("the initial value of `{}` leads back to it, which the device does not support", variable.name);
            return Err(Obstacle::new(variable.at, message));
        }
        self.device().module.globals.push(global);
        Ok(())
    }

    fn leads_back(&self, start: VariableId) -> bool {
        let (mut pending, mut seen) = (vec![start], BTreeSet::new());
        while let Some(id) = pending.pop() {
            let initializer = self.unit.statics.get(&id).into_iter().flat_map(|found| &found.initializer).flatten();
            pending
                .extend(initializer.flat_map(Expr::walk).filter_map(Expr::variable).filter(|&next| seen.insert(next)));
        }
        seen.contains(&start)
    }

    fn write(&mut self, global: &mut Global, offset: i64, bits: Option<BitField>, value: &Expr) -> Lowered<()> {
        match &value.kind {
            ExprKind::List(paths) => {
                for (path, part) in paths.iter().zip(&value.operands) {
                    let bits = if let Some(&Step::Bits(_, bits)) = path.last() { Some(bits) } else { None };
                    self.write(global, offset + path.iter().map(|step| step.offset()).sum::<i64>(), bits, part)?;
                }
            }
            ExprKind::Literal => self.write(global, offset, bits, &value.operands[0])?,
            ExprKind::String(bytes) => bytes_at(global, offset, bytes.len()).copy_from_slice(bytes),
            _ if value.unconverted().ty.is_pointer() && !value.unconverted().is_zero() => {
                let pointer = Some(value).filter(|value| value.ty.is_pointer() && !value.is_lvalue());
                let (symbol, addend) = self.constant_pointer(pointer.ok_or_else(|| not_constant(value))?)?;
                global.addresses.push((offset as u64, symbol, addend));
            }
            _ => {
                let (number, ty) = self.number(value).zip(value.ty.scalar()).ok_or_else(|| not_constant(value))?;
                let BitField { shift, width, .. } =
                    bits.unwrap_or(BitField { shift: 0, width: ty.bits().into(), is_signed: false });
                let placed = (number as u128 & ((1 << width) - 1)) << shift;
                let bytes = bytes_at(global, offset, ((shift + width) as usize).div_ceil(8));
                bytes.iter_mut().zip(placed.to_le_bytes()).for_each(|(byte, set)| *byte |= set);
            }
        }
        Ok(())
    }

    /// The bits of a number that the importer has folded, but for its last conversions.
    fn number(&self, expr: &Expr) -> Option<i64> {
        let from = match expr.kind {
            ExprKind::Constant(bits) => return Some(bits),
            ExprKind::Convert => &expr.operands[0],
            _ => return expr.integer(self.unit),
        };
        let bits = self.number(from)?;
        let (integer, real) = match from.ty {
            CType::Float(ty) => {
                let real = ty.float_value(bits);
                (real as i128, real)
            }
            _ => {
                let integer =
                    if from.ty.is_signed() { i128::from(bits) } else { from.ty.scalar()?.unsigned(bits).into() };
                (integer, integer as f64)
            }
        };
        Some(match (&expr.ty, &from.ty) {
            (CType::Bool, _) => (real != 0.0).into(),
            (CType::Float(ty), CType::Float(_)) => ty.float_bits(real),
            (CType::Float(Type::F32), _) => (integer as f32).to_bits().into(),
            (CType::Float(_), _) => real.to_bits() as i64,
            _ => expr.ty.scalar()?.wrap(integer as i64),
        })
    }

    /// A symbol and an offset from it, for a pointer or for an object's address.
    fn constant_pointer(&mut self, expr: &Expr) -> Lowered<(Name, i64)> {
        let (inner, offset) = match (&expr.kind, &expr.operands[..]) {
            (&ExprKind::Variable(variable), _) => return Ok((self.symbol(variable), 0)),
            (&ExprKind::Function(function), _) => return Ok((self.function_symbol(function, expr.at)?, 0)),
            (ExprKind::String(bytes), _) => return Ok((self.string_symbol(bytes), 0)),
            (ExprKind::AddressOf, [object]) => (object, Some(0)),
            (&ExprKind::Member(offset), [record]) => (record, Some(offset)),
            (ExprKind::Convert | ExprKind::Deref, [pointer]) if !pointer.is_lvalue() => (pointer, Some(0)),
            (&ExprKind::Binary(operator), [pointer, index]) if !pointer.is_lvalue() => {
                let stride = pointer.ty.inner().and_then(CType::size).zip(index.widened_integer(self.unit));
                let sign = if operator == Operator::Subtract { -1 } else { 1 };
                (pointer, stride.map(|(stride, index)| stride.wrapping_mul(index).wrapping_mul(sign)))
            }
            _ => return Err(not_constant(expr)),
        };
        let (symbol, addend) = self.constant_pointer(inner)?;
        Ok((symbol, addend.wrapping_add(offset.ok_or_else(|| not_constant(expr))?)))
    }
}

impl Lowering<'_, '_> {
    pub(in super::super) fn static_address(&mut self, variable: VariableId) -> Value {
        let symbol = self.translator.symbol(variable);
        self.symbol_address(symbol)
    }

    pub(in super::super) fn string_address(&mut self, bytes: &[u8]) -> Value {
        let symbol = self.translator.string_symbol(bytes);
        self.symbol_address(symbol)
    }
}
