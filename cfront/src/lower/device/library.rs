//! The parts of the C library that only device code has: output, assertions, and bytes and strings.

use polygpu_ir::{Binary, Builder, Compare, Counter, Flags, Op, Space, Type, Value};

use super::super::{Lowered, Lowering};
use crate::ast::{CFunction, Expr, ExprKind, Operator, Unit};
use crate::source::Offset;
use crate::types::CType;

/// The room for an object whose size is known only at run time. A device's stack has a fixed size.
pub const MAX_VARIABLE_BYTES: i64 = 4096;

/// Runs `body` for each `i64` from 0 up to `count`.
fn repeat(builder: &mut Builder, count: Value, body: impl FnOnce(&mut Builder, Value)) {
    let counter = Counter {
        start: builder.int(Type::I64, 0),
        compare: Compare::SLt,
        bound: count,
        step: 1,
        flags: Flags::NO_WRAP,
    };
    builder.for_(counter, &[], |builder, index, _| {
        body(builder, index);
        Vec::new()
    });
}

/// A power of two, up to 8, that divides a size.
fn known_factor(size: &Expr, unit: &Unit) -> i64 {
    let factor = match (size.widened_integer(unit), &size.kind) {
        (Some(value), _) => 1 << value.trailing_zeros().min(3),
        (None, ExprKind::Convert) if !matches!(size.operands[0].ty, CType::Float(_)) => {
            known_factor(&size.operands[0], unit)
        }
        (None, ExprKind::Binary(Operator::Multiply)) => {
            size.operands.iter().map(|part| known_factor(part, unit)).product()
        }
        (None, ExprKind::SizeOf) => size.operands[0].ty.align(),
        _ => 1,
    };
    factor.min(8)
}

/// The integer type of this many bytes.
pub fn word(bytes: i64) -> Type {
    [Type::I64, Type::I32, Type::I16].into_iter().find(|ty| i64::from(ty.bytes()) <= bytes).unwrap_or(Type::I8)
}

/// Stores in each word of `bytes` bytes what `source` gives for its index, the last first where `backwards` holds.
pub fn fill(
    builder: &mut Builder,
    ty: Type,
    [target, bytes]: [Value; 2],
    backwards: Option<Value>,
    source: impl FnOnce(&mut Builder, Value) -> Value,
) {
    let count = builder.binary_int(Binary::LShr, bytes, ty.bytes().ilog2().into());
    repeat(builder, count, |builder, mut index| {
        if let Some(backwards) = backwards {
            let last = builder.binary_int(Binary::Sub, count, 1);
            let mirrored = builder.binary(Binary::Sub, last, index);
            index = builder.select(backwards, mirrored, index);
        }
        let (value, address) = (source(builder, index), builder.element(target, index, ty.bytes().into()));
        builder.store(address, value);
    });
}

pub fn load_element(builder: &mut Builder, ty: Type, array: Value, index: Value) -> Value {
    let address = builder.element(array, index, ty.bytes().into());
    builder.load(ty, address)
}

/// Walks two runs of bytes to the first difference, or else to `limit` or with `ends_at_zero` to a zero. Gives the
/// position and the difference.
fn scan(builder: &mut Builder, runs: [Value; 2], limit: Option<Value>, ends_at_zero: bool) -> [Value; 2] {
    let (start, equal) = (builder.int(Type::I64, 0), builder.int(Type::I32, 0));
    let found = builder.loop_(&[start], &[Type::I64, Type::I32], |builder, exit, index| {
        if let Some(limit) = limit {
            let is_past = builder.compare(Compare::UGe, index[0], limit);
            builder.if_then(is_past, |builder| builder.break_(exit, &[index[0], equal]));
        }
        let [left, right] = runs.map(|run| {
            let byte = load_element(builder, Type::I8, run, index[0]);
            builder.resize(byte, Type::I32, false)
        });
        let mut stops = builder.compare(Compare::Ne, left, right);
        if ends_at_zero {
            let is_zero = builder.compare_int(Compare::Eq, left, 0);
            stops = builder.binary(Binary::Or, stops, is_zero);
        }
        let difference = builder.binary(Binary::Sub, left, right);
        builder.if_then(stops, |builder| builder.break_(exit, &[index[0], difference]));
        vec![builder.binary_int(Binary::Add, index[0], 1)]
    });
    [found[0], found[1]]
}

impl Lowering<'_, '_> {
    /// If the call is to a function that we know, what it gives.
    pub(super) fn device_library(&mut self, function: &CFunction, call: &Expr) -> Lowered<Option<Option<Value>>> {
        if let Some(value) = self.library_value(call)? {
            return Ok(Some(Some(value)));
        } else if function.definition.is_some() {
            return Ok(None);
        }
        let (name, at) = (function.name.trim_start_matches("__builtin_"), call.at);
        let kind = |operand: &Expr| match operand.ty {
            CType::Pointer(_) => 'p',
            CType::Int { ty: Type::I32, .. } => 'i',
            CType::Int { ty: Type::I64, .. } => 'l',
            _ => '?',
        };
        let kinds: String = call.operands.iter().map(kind).collect();
        let result = match (name, kinds.as_str()) {
            ("printf", _) if kinds.starts_with('p') => {
                let values = self.values(&call.operands, at)?;
                self.print(values[0], &values[1..], at)?
            }
            ("__printf_chk", _) if kinds.starts_with("ip") => {
                let values = self.values(&call.operands, at)?;
                self.print(values[1], &values[2..], at)?
            }
            ("puts", "p") | ("putchar", "i") => {
                let value = self.value(&call.operands[0])?;
                let format = self.string_address(if name == "puts" { b"%s\n\0" } else { b"%c\0" });
                let printed = self.print(format, &[value], at)?;
                if name == "puts" { printed } else { value }
            }
            ("__assert_fail", "ppip") => {
                let condition = self.value(&call.operands[0])?;
                return self.fail("the assertion `%s` has failed", &[condition], at).map(|()| Some(None));
            }
            ("abort" | "trap" | "unreachable", "") => {
                self.at(at).inst(Op::Trap, &[], &[]);
                return Ok(Some(None));
            }
            ("memcpy" | "memmove", "ppl") | ("memset", "pil") => self.write_bytes(name, call)?,
            ("memcmp" | "strncmp", "ppl") | ("strcmp", "pp") => {
                let values = self.values(&call.operands, at)?;
                scan(self.at(at), [values[0], values[1]], values.get(2).copied(), name != "memcmp")[1]
            }
            ("strcpy", "pp") => {
                let values = self.values(&call.operands, at)?;
                let [length, _] = scan(self.at(at), [values[1]; 2], None, true);
                let bytes = self.builder.binary_int(Binary::Add, length, 1);
                fill(self.at(at), Type::I8, [values[0], bytes], None, |builder, index| {
                    load_element(builder, Type::I8, values[1], index)
                });
                values[0]
            }
            ("strlen", "p") => {
                let string = self.value(&call.operands[0])?;
                scan(self.at(at), [string, string], None, true)[0]
            }
            _ => return self.float_parts(name, call),
        };
        Ok(Some(Some(result).filter(|&result| call.ty.scalar() == Some(self.builder.ty(result)))))
    }

    /// `memcpy`, `memmove` or `memset`, in the largest words that the types of the arguments allow.
    fn write_bytes(&mut self, name: &str, call: &Expr) -> Lowered<Value> {
        let pointers = call.operands.iter().filter(|operand| operand.ty.is_pointer());
        let alignments = pointers.map(|pointer| pointer.unconverted().ty.inner().map_or(1, CType::align));
        let ty = word(alignments.fold(known_factor(&call.operands[2], self.unit), i64::min));
        let values = self.values(&call.operands, call.at)?;
        let (target, source, builder) = (values[0], values[1], self.at(call.at));
        let backwards = (name == "memmove").then(|| builder.compare(Compare::UGt, target, source));
        fill(builder, ty, [target, values[2]], backwards, |builder, index| {
            if name != "memset" {
                return load_element(builder, ty, source, index);
            }
            let byte = builder.resize(source, Type::I8, false);
            let wide = builder.resize(byte, ty, false);
            builder.binary_int(Binary::Mul, wide, 0x0101_0101_0101_0101)
        });
        Ok(target)
    }

    /// The arguments have had C's default promotions.
    fn print(&mut self, format: Value, arguments: &[Value], at: Offset) -> Lowered<Value> {
        let packed = self.at(at).alloca(Space::Generic, 8 * arguments.len().max(1) as u32, 8);
        let mut offset = 0u32;
        for &argument in arguments {
            let bytes = self.builder.ty(argument).bytes();
            offset = offset.next_multiple_of(bytes);
            let address = self.builder.field(packed, offset.into());
            self.builder.store(address, argument);
            offset += bytes;
        }
        Ok(self.call_import("vprintf", &[format, packed], &[Type::I32], at)?[0])
    }

    /// Stops the launch with a located message, which is a format for `arguments`.
    fn fail(&mut self, message: &str, arguments: &[Value], at: Offset) -> Lowered<()> {
        let place = self.at(at).loc.describe(&self.translator.source.files).replace('%', "%%");
        let format = self.string_address(format!("{place}: error: {message}\n\0").as_bytes());
        self.print(format, arguments, at)?;
        self.builder.inst(Op::Trap, &[], &[]);
        Ok(())
    }

    /// Memory for an array of `bytes` bytes, which may be `known` already.
    pub(in super::super) fn room(
        &mut self,
        name: &str,
        ty: &CType,
        bytes: Value,
        known: Option<i64>,
        at: Offset,
    ) -> Lowered<Value> {
        if known.is_none() {
            let is_too_large = self.at(at).compare_int(Compare::UGt, bytes, MAX_VARIABLE_BYTES);
            let message = format!(
                "`{name}` needs %ld bytes, and a size that is not constant may be at most {MAX_VARIABLE_BYTES} on the device"
            );
            self.when(is_too_large, at, |this| this.fail(&message, &[bytes], at))?;
        }
        let element = ty.element();
        let count = known.unwrap_or(MAX_VARIABLE_BYTES) / element.size().unwrap_or(1).max(1);
        self.allocate(&CType::Array(element.clone().into(), crate::types::Length::Fixed(count)), at)
    }
}
