//! C's conversions and operators on scalar values.

use polygpu_ir::{Binary, Cast, Compare, Flags, Type, Value};

use super::{Lowered, Lowering};
use crate::ast::{Expr, Obstacle, Operator, Relation};
use crate::source::Offset;
use crate::types::CType;

impl Lowering<'_, '_> {
    pub(super) fn is_nonzero(&mut self, value: Value, at: Offset) -> Value {
        let compare = if self.builder.ty(value).is_float() { Compare::FNe } else { Compare::Ne };
        self.at(at).compare_int(compare, value, 0)
    }

    pub(super) fn convert(&mut self, value: Value, from: &CType, to: &CType, at: Offset) -> Lowered<Value> {
        let (source, target) = (self.scalar(from, at)?, self.scalar(to, at)?);
        if *to == CType::Bool && *from != CType::Bool {
            let truth = self.is_nonzero(value, at);
            return Ok(self.builder.cast(Cast::ZExt, truth, target));
        }
        let builder = self.at(at);
        Ok(match (from, to) {
            _ if source == target => value,
            (CType::Float(_), CType::Float(_)) => builder.cast(Cast::FConvert, value, target),
            (CType::Float(_), _) => {
                // As on x86-64: through the next signed type that holds every value of the target.
                let (cast, through) = match (target, to.is_signed()) {
                    (Type::I64, false) => (Cast::FToU, Type::I64),
                    (Type::I64, true) | (Type::I32, false) => (Cast::FToS, Type::I64),
                    _ => (Cast::FToS, Type::I32),
                };
                let wide = builder.cast(cast, value, through);
                builder.resize(wide, target, true)
            }
            (_, CType::Float(_)) => {
                let promoted = builder.resize(value, source.max(Type::I32), from.is_signed());
                builder.cast(if from.promoted().is_signed() { Cast::SToF } else { Cast::UToF }, promoted, target)
            }
            (CType::Pointer(_), _) => {
                let bits = builder.cast(Cast::Bits, value, Type::I64);
                builder.resize(bits, target, false)
            }
            (_, CType::Pointer(_)) => {
                let bits = builder.resize(value, Type::I64, from.is_signed());
                builder.cast(Cast::Bits, bits, target)
            }
            _ => builder.resize(value, target, from.is_signed()),
        })
    }

    /// An operation on two values of the arithmetic type `ty`.
    pub(super) fn arithmetic(
        &mut self,
        operator: Operator,
        ty: &CType,
        [left, right]: [Value; 2],
        at: Offset,
    ) -> Lowered<Value> {
        let is_signed = ty.is_signed();
        let by_sign = |signed, unsigned| if is_signed { signed } else { unsigned };
        let op = match operator {
            Operator::Add => by_kind(ty, Binary::FAdd, Binary::Add, Binary::Add),
            Operator::Subtract => by_kind(ty, Binary::FSub, Binary::Sub, Binary::Sub),
            Operator::Multiply => by_kind(ty, Binary::FMul, Binary::Mul, Binary::Mul),
            Operator::Divide => by_kind(ty, Binary::FDiv, Binary::SDiv, Binary::UDiv),
            Operator::Remainder => by_sign(Binary::SRem, Binary::URem),
            Operator::ShiftLeft => Binary::Shl,
            Operator::ShiftRight => by_sign(Binary::AShr, Binary::LShr),
            Operator::And => Binary::And,
            Operator::Or => Binary::Or,
            Operator::Xor => Binary::Xor,
        };
        let dialect = self.translator.dialect;
        let flags = match op {
            Binary::Add | Binary::Sub | Binary::Mul if is_signed && dialect.trapv && !self.is_on_device() => {
                return Err(Obstacle::new(at, "signed arithmetic may trap under `-ftrapv`"));
            }
            Binary::Add | Binary::Sub | Binary::Mul if is_signed && !dialect.wrapv => Flags::NO_WRAP,
            Binary::FAdd | Binary::FSub | Binary::FMul => {
                let (settings, mut flags) = (&self.definition.settings, Flags::empty());
                flags.set(Flags::MAY_FUSE, !settings.forbids_fusing);
                flags.set(Flags::MAY_REORDER, settings.may_reorder);
                flags
            }
            _ => Flags::empty(),
        };
        let result = self.at(at).binary(op, left, right);
        Ok(self.builder.flagged(result, flags))
    }

    /// `left operator right`, given their values, as the type `ty`.
    pub(super) fn operate(
        &mut self,
        operator: Operator,
        [left, right]: [(&Expr, Value); 2],
        ty: &CType,
        at: Offset,
    ) -> Lowered<Value> {
        if let CType::Pointer(target) = &left.0.ty {
            let stride = self.size(target, left.0)?;
            if right.0.ty.is_pointer() {
                return Ok(self.pointer_difference([left.1, right.1], stride, at));
            }
            let mut index = self.convert(right.1, &right.0.ty, &CType::LONG, at)?;
            if operator == Operator::Subtract {
                let zero = self.builder.int(Type::I64, 0);
                let negated = self.builder.binary(Binary::Sub, zero, index);
                index = self.builder.flagged(negated, Flags::NO_WRAP);
            }
            return Ok(self.at(at).index(left.1, index, stride));
        }
        let is_shift = matches!(operator, Operator::ShiftLeft | Operator::ShiftRight);
        let common = if is_shift { left.0.ty.promoted() } else { left.0.ty.common(&right.0.ty) };
        let operands =
            [self.convert(left.1, &left.0.ty, &common, at)?, self.convert(right.1, &right.0.ty, &common, at)?];
        let result = self.arithmetic(operator, &common, operands, at)?;
        self.convert(result, &common, ty, at)
    }

    fn pointer_difference(&mut self, pointers: [Value; 2], stride: Value, at: Offset) -> Value {
        let builder = self.at(at);
        let [left, right] = pointers.map(|pointer| builder.cast(Cast::Bits, pointer, Type::I64));
        let bytes = builder.binary(Binary::Sub, left, right);
        builder.flagged(bytes, Flags::NO_WRAP);
        builder.binary(Binary::SDiv, bytes, stride)
    }

    /// Compares two values of the type `ty`.
    pub(super) fn compare(&mut self, relation: Relation, ty: &CType, [left, right]: [Value; 2], at: Offset) -> Value {
        self.at(at).compare(relation.on(ty), left, right)
    }
}

impl Relation {
    pub(super) fn on(self, ty: &CType) -> Compare {
        let (float, signed, unsigned) = match self {
            Relation::Equal => (Compare::FEq, Compare::Eq, Compare::Eq),
            Relation::NotEqual => (Compare::FNe, Compare::Ne, Compare::Ne),
            Relation::Less => (Compare::FLt, Compare::SLt, Compare::ULt),
            Relation::LessOrEqual => (Compare::FLe, Compare::SLe, Compare::ULe),
            Relation::Greater => (Compare::FGt, Compare::SGt, Compare::UGt),
            Relation::GreaterOrEqual => (Compare::FGe, Compare::SGe, Compare::UGe),
        };
        by_kind(ty, float, signed, unsigned)
    }
}

pub(super) fn by_kind<T>(ty: &CType, float: T, signed: T, unsigned: T) -> T {
    match ty {
        CType::Float(_) => float,
        CType::Int { signed: true, .. } => signed,
        _ => unsigned,
    }
}
