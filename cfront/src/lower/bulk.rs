//! `memcpy`, `memmove` and `memset` of whole elements, as loops over them.

use polygpu_ir::{Binary, Builder, Cast, Op, Type, Value};

use super::access::Access;
use super::{Lowered, Lowering};
use crate::ast::{Expr, ExprKind, Obstacle, VariableId};
use crate::types::CType;

/// The library moves bytes far faster than the cost model takes a loop to, so only this many become one.
const MAX_SINGLE_BYTES: i64 = 256;

/// What an argument pointed to before it became a `void *`.
fn pointee(pointer: &Expr) -> Option<&CType> {
    match (pointer.ty.inner()?, &pointer.kind, &pointer.operands[..]) {
        (CType::Void, ExprKind::Convert, [operand]) => pointee(operand),
        (pointee, ..) => Some(pointee),
    }
}

/// The variable from which an address is reached, through subscripts, members and loaded pointers.
fn root_variable(address: &Expr) -> Option<VariableId> {
    match address.kind {
        ExprKind::Variable(variable) => Some(variable),
        ExprKind::AddressOf | ExprKind::Deref | ExprKind::Member(_) => root_variable(&address.operands[0]),
        _ => root_variable(address.same_object()?),
    }
}

/// `bytes / size`, if `bytes` is a product with a constant that `size` divides.
fn element_count(builder: &mut Builder, bytes: Value, size: i64) -> Option<Value> {
    let data = builder.function[builder.function.def_inst(bytes)?].clone();
    match data.op {
        Op::Const(bytes) if bytes % size == 0 => Some(builder.int(Type::I64, bytes / size)),
        Op::Cast(Cast::SExt | Cast::ZExt) if let Some(bytes @ 0..) = builder.function.constant(data.args[0]) => {
            (bytes % size == 0).then(|| builder.int(Type::I64, bytes / size))
        }
        Op::Binary(Binary::Mul) => [(0, 1), (1, 0)].into_iter().find_map(|(divided, other)| {
            let count = element_count(builder, data.args[divided], size)?;
            Some(builder.binary(Binary::Mul, count, data.args[other]))
        }),
        _ => None,
    }
}

/// A value of type `ty` with this `int`'s low byte in each of its own.
fn repeat_byte(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    let integer = ty.as_int();
    let byte = builder.cast(Cast::Trunc, byte, Type::I8);
    let byte = builder.resize(byte, integer, false);
    let bits = builder.binary_int(Binary::Mul, byte, integer.wrap(0x0101_0101_0101_0101));
    builder.reinterpret(bits, ty)
}

impl Lowering<'_, '_> {
    /// Different variables lead to different arrays of the model only as long as the range stores no pointer.
    pub(super) fn check_moves(&self) -> Lowered<()> {
        let function = &*self.builder.function;
        let mut insts = function.walk(function.body()).into_iter().map(|inst| &function[inst]);
        let stores_pointer = insts.any(|data| data.op == Op::Store && function.ty(data.args[1]).is_ptr());
        // The log has a struct's copy as a write of bytes.
        let may_be_pointer = |ty: Type| ty.is_ptr() || ty == Type::I8;
        let mut callees = self.calls.iter();
        let calls_store_pointer =
            callees.any(|callee| callee.accesses.iter().any(|it| it.writes && may_be_pointer(it.ty)));
        match self.first_move.filter(|_| calls_store_pointer || stores_pointer) {
            Some(at) => Err(Obstacle::new(at, "the call to `memmove` may be within one array, since pointers change")),
            None => Ok(()),
        }
    }

    /// The result of a call to one of the three.
    pub(super) fn bulk_operation(&mut self, name: &str, call: &Expr) -> Lowered<Option<Value>> {
        let [target, source, bytes] = &call.operands[..] else { return Ok(None) };
        let (at, is_copy) = (call.at, name != "memset");
        let refuse = |why: &str| Obstacle::new(at, format!("the call to `{name}` {why}"));
        let irregular = || refuse("is not plainly for whole elements of one type");
        let ty = pointee(target).filter(|_| bytes.ty.scalar() == Some(Type::I64)).ok_or_else(irregular)?;
        let size = ty.size().filter(|&size| size > 0).ok_or_else(irregular)?;
        // A copy between numbers of one size reads the bits of one type as another.
        let number = |ty: &CType| ty.scalar().filter(|ty| !ty.is_ptr() && i64::from(ty.bytes()) == size);
        let punned = pointee(source).and_then(number).filter(|_| number(ty).is_some());
        if if is_copy { pointee(source) != Some(ty) && punned.is_none() } else { source.ty != CType::INT } {
            return Err(irregular());
        }
        if name == "memmove" {
            // The overlap check then proves that a copy in any order will do.
            let roots = root_variable(target).zip(root_variable(source));
            if !self.is_range() || roots.is_none_or(|(target, source)| target == source) {
                return Err(refuse("is not plainly between two arrays"));
            }
            self.first_move.get_or_insert(at);
        }
        self.rely_on(ty, at)?;

        let values = self.values(&call.operands, at)?;
        let count = element_count(self.at(at), values[2], size).ok_or_else(irregular)?;
        let is_short = self.builder.function.constant(count).is_some_and(|count| count <= MAX_SINGLE_BYTES / size);
        if ty.element().size() == Some(1) && !is_short {
            return Err(refuse("moves single bytes, which the C library does faster"));
        }
        let visit = |builder: &mut Builder, ty: Type, addresses: &[Value]| {
            let value = match is_copy {
                true => builder.load(punned.unwrap_or(ty), addresses[1]),
                false => repeat_byte(builder, values[1], ty),
            };
            let value = builder.reinterpret(value, ty);
            builder.store(addresses[0], value);
        };
        let objects = 1 + usize::from(is_copy);
        self.repeat(count, at, |this, index| {
            let elements =
                Vec::from_iter(values[..objects].iter().map(|&array| this.builder.element(array, index, size)));
            this.each_scalar(ty, &elements, true, at, &visit)
        })?;
        for (pointer, writes) in [(target, true), (source, false)].into_iter().take(objects) {
            self.accesses.push(Access { root: self.pointer_root(pointer), ty: Type::I8, writes, in_call: true });
        }
        Ok(Some(values[0]))
    }
}
