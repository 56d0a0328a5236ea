//! Simpler forms of single operations.
//!
//! Detection reads array shapes from `index` chains, multiplications and divisions, so no rule changes a stride or
//! trades one of these for a cheaper operation.

use polygpu_ir::{Binary, Cast, Flags, Function, Op, Type, Unary, Value};
use smallvec::SmallVec;

use super::conditions::{as_bool, simplify_compare, simplify_select};
use super::evaluate::evaluate;
use crate::comparison::negated;
use crate::range::Range;
use crate::rewriter::Rewriter;
use crate::shape::{binary_operands, definition, has_no_wrap};

/// A simpler value that equals the operation's result, with any instructions that it needs emitted.
pub(crate) fn simplify(r: &mut Rewriter, op: &Op, args: &[Value], ty: Type, flags: Flags) -> Option<Value> {
    if let Op::Const(bits) = *op {
        return Some(r.constant(ty, bits));
    }
    let from = r.f.ty(*args.first()?);
    let constants: Option<SmallVec<[i64; 3]>> = args.iter().map(|&arg| r.f.constant(arg)).collect();
    if let Some(bits) = constants.and_then(|constants| evaluate(op, &constants, from, ty)) {
        return Some(r.constant(ty, bits));
    }
    match *op {
        Op::Binary(op) if is_commutative(op) && r.f.constant(args[0]).is_some() && r.f.constant(args[1]).is_none() => {
            Some(r.emit(Op::Binary(op), &[args[1], args[0]], ty, flags))
        }
        Op::Binary(op) if ty.is_float() => {
            is_float_identity(op, ty.float_value(r.f.constant(args[1])?)).then_some(args[0])
        }
        Op::Binary(op) => simplify_integer(r, op, args[0], args[1], flags.contains(Flags::NO_WRAP)),
        Op::Unary(op) => match (op, definition(r.f, args[0])?) {
            (Unary::FNeg, (Op::Unary(Unary::FNeg), inner)) => Some(inner[0]),
            (Unary::FAbs, (Op::Unary(Unary::FAbs), _)) => Some(args[0]),
            _ => None,
        },
        Op::Compare(compare) => simplify_compare(r, compare, args[0], args[1]),
        Op::Select => simplify_select(r, args[0], args[1], args[2]),
        Op::Cast(cast) => simplify_cast(r, cast, args[0], ty),
        Op::Index => simplify_index(r, args[0], args[1], args[2]),
        Op::Field(0) => Some(args[0]),
        Op::Field(offset) => {
            let (&Op::Field(inner), &[base]) = definition(r.f, args[0])? else { return None };
            Some(r.emit(Op::Field(inner.checked_add(offset)?), &[base], ty, flags))
        }
        _ => None,
    }
}

pub(crate) fn is_commutative(op: Binary) -> bool {
    use Binary::*;
    matches!(op, Add | Mul | UMulHigh | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
}

/// Whether two values are one, or are computed alike from one, as the operands of C's `MIN` macro are.
pub(super) fn are_equal(f: &Function, first: Value, second: Value) -> bool {
    fn alike(f: &Function, first: Value, second: Value, depth: u32) -> bool {
        let (Some(a), Some(b), 1..) = (f.def_inst(first), f.def_inst(second), depth) else { return first == second };
        first == second
            || (matches!(f[a].op, Op::Const(_) | Op::Binary(_) | Op::Cast(_) | Op::Index | Op::Field(_))
                && (&f[a].op, f[a].flags, f.ty(first)) == (&f[b].op, f[b].flags, f.ty(second))
                && f[a].args.iter().zip(&f[b].args).all(|(&a, &b)| alike(f, a, b, depth - 1)))
    }
    alike(f, first, second, 4)
}

/// Adding +0 is no identity: it turns -0 into +0.
fn is_float_identity(op: Binary, right: f64) -> bool {
    match op {
        Binary::FAdd => right == 0.0 && right.is_sign_negative(),
        Binary::FSub => right == 0.0 && right.is_sign_positive(),
        _ => right == 1.0,
    }
}

fn simplify_integer(r: &mut Rewriter, op: Binary, left: Value, right: Value, no_wrap: bool) -> Option<Value> {
    use Binary::*;
    let ty = r.f.ty(left);
    if let Some(simpler) = r.f.constant(right).and_then(|bits| simplify_with_constant(r, op, left, bits, no_wrap)) {
        return Some(simpler);
    }
    match op {
        Sub | Xor if are_equal(r.f, left, right) => Some(r.constant(ty, 0)),
        And | Or | SMin | SMax | UMin | UMax if are_equal(r.f, left, right) => Some(left),
        Add => [(left, right), (right, left)].into_iter().find_map(|(difference, addend)| {
            binary_operands(r.f, difference, Sub).filter(|&(_, taken)| are_equal(r.f, taken, addend)).map(|pair| pair.0)
        }),
        Sub if let Some((same, taken)) = binary_operands(r.f, right, Sub)
            && are_equal(r.f, same, left) =>
        {
            Some(taken)
        }
        Sub => {
            let (a, b) = binary_operands(r.f, left, Add)?;
            [(a, b), (b, a)].into_iter().find(|&(same, _)| are_equal(r.f, same, right)).map(|pair| pair.1)
        }
        And | Or | Xor if ty != Type::Bool => {
            let (left, right) = (as_bool(r, left)?, as_bool(r, right)?);
            let combined = r.binary(op, left, right);
            Some(r.cast(Cast::ZExt, combined, ty))
        }
        SMin | SMax | UMin | UMax => {
            let [a, b] = [left, right].map(|value| Range::of(r.f, value, matches!(op, SMin | SMax)));
            let left_is_less = if a.high <= b.low { true } else { (b.high <= a.low).then_some(false)? };
            Some(if left_is_less == matches!(op, SMin | UMin) { left } else { right })
        }
        _ => None,
    }
}

fn simplify_with_constant(r: &mut Rewriter, op: Binary, left: Value, bits: i64, no_wrap: bool) -> Option<Value> {
    use Binary::*;
    let ty = r.f.ty(left);
    let all_ones = bits == ty.wrap(-1);
    match (op, bits) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | SDiv | UDiv, 1) => Some(left),
        (Mul | UMulHigh | And, 0) | (SRem | URem, 1) => Some(r.constant(ty, 0)),
        (And, _) if all_ones => Some(left),
        (Or, _) if all_ones => Some(r.constant(ty, bits)),
        (Sub, _) => {
            // The least number is its own negation.
            let negation = ty.wrap(bits.wrapping_neg());
            Some(r.arithmetic_int(Add, left, negation, no_wrap && negation != bits))
        }
        (Xor, _) if let Some((&Op::Compare(compare), &[a, b])) = definition(r.f, left) => {
            Some(r.compare(negated(compare)?, a, b))
        }
        (Add | Mul | And | Or | Xor, _) => {
            let (base, inner) = binary_operands(r.f, left, op)?;
            let inner = r.f.constant(inner)?;
            let is_exact = || Range::point(inner.into()).combine(op, Range::point(bits.into())).fits(ty, true);
            let no_wrap = no_wrap && has_no_wrap(r.f, left) && is_exact();
            Some(r.arithmetic_int(op, base, evaluate(&Op::Binary(op), &[inner, bits], ty, ty)?, no_wrap))
        }
        _ => None,
    }
}

fn simplify_cast(r: &mut Rewriter, cast: Cast, value: Value, ty: Type) -> Option<Value> {
    use Cast::*;
    let (&Op::Cast(inner), &[source]) = definition(r.f, value)? else { return None };
    let from = r.f.ty(source);
    match (inner, cast) {
        (SExt, SExt | Trunc) | (ZExt, SExt | ZExt | Trunc) | (Trunc, Trunc) => Some(r.resize(inner, source, ty)),
        (Trunc, SExt | ZExt) if Range::of(r.f, source, true).fits(r.f.ty(value), cast == SExt) => {
            Some(r.resize(SExt, source, ty))
        }
        (Bits, Bits) if from == ty => Some(source),
        (FConvert, FConvert) if from == Type::F32 => Some(source),
        _ => None,
    }
}

fn simplify_index(r: &mut Rewriter, pointer: Value, index: Value, stride: Value) -> Option<Value> {
    if r.f.constant(index) == Some(0) {
        return Some(pointer);
    }
    if let Some((Op::Cast(Cast::SExt), &[narrow])) = definition(r.f, index)
        && r.f.ty(narrow) == Type::I32
    {
        return Some(r.index(pointer, narrow, stride));
    }
    let (Op::Index, &[base, inner, inner_stride]) = definition(r.f, pointer)? else { return None };
    // In a kernel, a chain is how a fixed part of an address stays outside a loop, or becomes an immediate.
    let is_wanted = r.f.ty(pointer) == Type::PTR || (r.f.constant(inner).is_some() && r.f.constant(index).is_some());
    if !is_wanted || !are_equal(r.f, stride, inner_stride) {
        return None;
    }
    // Both pointers lie in one object, so the sum is far from wrapping.
    let [inner, index] = [inner, index].map(|part| r.cast(Cast::SExt, part, Type::I64));
    let sum = r.arithmetic(Binary::Add, inner, index, true);
    Some(r.index(base, sum, stride))
}
