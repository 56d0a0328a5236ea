//! What each operation takes and gives, whatever surrounds it.

use super::{Check, counted, describe, ensure};
use crate::text::{FLAG_NAMES, mnemonic};
use crate::{Atomic, Binary, Cast, Compare, Flags, Function, InstData, Omp, Op, Space, Type, Unary};

const MAX_ALIGNMENT: u32 = 4096;

/// The number of operands, where the operation fixes it.
fn arity(op: &Op) -> Option<usize> {
    match op {
        Op::Const(_) | Op::Alloca { .. } | Op::Address(_) | Op::Scope | Op::Grid(..) | Op::Barrier => Some(0),
        Op::Unary(_) | Op::Cast(_) | Op::Field(_) | Op::Load | Op::If => Some(1),
        Op::Binary(_) | Op::Compare(_) | Op::Store | Op::Overflows(_) => Some(2),
        Op::Fma | Op::Select | Op::Index => Some(3),
        Op::Math(function) => Some(function.arity()),
        Op::Fence | Op::Trap | Op::Omp(Omp::Last | Omp::Critical(_) | Omp::Barrier) => Some(0),
        Op::BarrierAny | Op::IsLocal | Op::Atomic(Atomic::Load) | Op::Omp(Omp::Parallel | Omp::AlignedParallel) => {
            Some(1)
        }
        Op::Atomic(Atomic::Store | Atomic::Exchange | Atomic::Update(_)) | Op::Omp(Omp::Reduce(_)) => Some(2),
        Op::ShuffleDown | Op::Atomic(Atomic::CompareSwap) => Some(3),
        Op::Omp(Omp::For { .. }) => Some(4),
        Op::Bulk(_) => None,
        Op::Call(_) | Op::CallIndirect | Op::For { .. } | Op::Loop | Op::Yield | Op::Break(_) | Op::Return => None,
    }
}

pub fn check_operand_count(op: &Op, count: usize) -> Check {
    let wanted = arity(op).unwrap_or(count);
    ensure(count == wanted, || format!("`{}` takes {}, not {count}", mnemonic(op), counted(wanted, "operand")))
}

pub fn check(function: &Function, data: &InstData) -> Check {
    let (op, name) = (&data.op, mnemonic(&data.op));
    let (args, results) = (function.types(&data.args), function.types(&data.results));
    check_operand_count(op, args.len())?;
    let (fits, rule) = type_rule(op, &args, &results);
    ensure(fits, || format!("`{name}` {rule}, but here takes {} and gives {}", describe(&args), describe(&results)))?;
    immediates(op, if matches!(op, Op::Omp(_)) { &args } else { &results })?;

    let wanted_blocks: &[&[Type]] = match op {
        Op::If => &[&[], &[]],
        Op::For { .. } => &[&results],
        Op::Loop | Op::Scope => &[&args],
        Op::Omp(Omp::For { .. }) => &[&args[..1]],
        Op::Omp(Omp::Parallel | Omp::AlignedParallel | Omp::Critical(_)) => &[&[]],
        _ => &[],
    };
    let blocks: Vec<_> = data.blocks.iter().map(|&block| function.types(function.block_params(block))).collect();
    ensure(blocks == wanted_blocks, || format!("this `{name}` has the wrong blocks or block parameters"))?;

    let stray = FLAG_NAMES.iter().find(|entry| data.flags.difference(allowed_flags(op)).contains(entry.0));
    stray.map_or(Ok(()), |entry| Err(format!("`{name}` cannot have the flag `{}`", entry.1)))
}

fn allowed_flags(op: &Op) -> Flags {
    match op {
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl) => Flags::NO_WRAP,
        Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul) => Flags::MAY_FUSE | Flags::MAY_REORDER,
        Op::Fma => Flags::MAY_REORDER,
        Op::Call(_) => Flags::CONVERGENT,
        Op::Math(_) => Flags::ERRNO,
        Op::Load => Flags::INVARIANT,
        Op::For { .. } => Flags::NO_WRAP | Flags::UNROLL | Flags::COLLAPSE | Flags::ROLLED | Flags::INDEPENDENT,
        Op::Loop => Flags::INDEPENDENT,
        Op::Omp(Omp::For { .. }) => Flags::NO_WRAP,
        _ => Flags::empty(),
    }
}

fn compares_floats(compare: Compare) -> bool {
    use Compare::*;
    matches!(compare, FEq | FNe | FLt | FLe | FGt | FGe)
}

fn is_word(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64)
}

/// Whether the types fit, and the rule in words. There are as many `args` as [`arity`] says.
fn type_rule(op: &Op, args: &[Type], results: &[Type]) -> (bool, &'static str) {
    let uniform =
        |class: fn(Type) -> bool| class(args[0]) && args.iter().all(|&ty| ty == args[0]) && results == &args[..1];
    let comparison = |class: fn(Type) -> bool| class(args[0]) && args[0] == args[1] && results == [Type::Bool];
    match op {
        Op::Const(_) => (results.len() == 1, "gives one value"),
        Op::Binary(Binary::And | Binary::Or | Binary::Xor) => {
            (uniform(|ty| ty.is_int() || ty == Type::Bool), "works on bool or on one integer type")
        }
        Op::Binary(Binary::UMulHigh) | Op::Unary(Unary::LeadingZeros | Unary::PopCount) => {
            (uniform(is_word), "works on i32 or on i64")
        }
        Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv)
        | Op::Unary(_)
        | Op::Fma
        | Op::Math(_) => (uniform(Type::is_float), "works on one float type"),
        Op::Binary(_) => (uniform(Type::is_int), "works on one integer type"),
        Op::Compare(compare) if compares_floats(*compare) => {
            (comparison(Type::is_float), "compares floats of one type")
        }
        Op::Compare(_) => (comparison(|ty| ty.is_int() || ty.is_ptr()), "compares integers or pointers of one type"),
        Op::Select => (
            args[0] == Type::Bool && args[1] == args[2] && results == [args[1]],
            "takes a bool and two values of one type",
        ),
        Op::Cast(cast) => match results {
            [to] => cast_rule(*cast, args[0], *to),
            _ => (false, "gives one value"),
        },
        Op::Index => (
            args[0].is_ptr() && is_word(args[1]) && args[2] == Type::I64 && results == [args[0]],
            "takes a pointer, an i32 or i64 index and an i64 stride",
        ),
        Op::Field(_) => (uniform(Type::is_ptr), "works on a pointer"),
        Op::Load | Op::Atomic(Atomic::Load) => (
            args[0].is_ptr() && matches!(results, [ty] if *ty != Type::Bool),
            "takes a pointer and gives any type but bool",
        ),
        Op::Store | Op::Atomic(Atomic::Store) => (
            args[0].is_ptr() && args[1] != Type::Bool && results.is_empty(),
            "takes a pointer and then any type but bool",
        ),
        Op::Alloca { .. } => {
            (matches!(results, [Type::Ptr(space)] if *space != Space::Global), "gives a pointer that is not global")
        }
        Op::Address(_) => (matches!(results, [Type::Ptr(_)]), "gives a pointer"),
        Op::If => (args == [Type::Bool], "takes a bool"),
        Op::For { .. } => (
            matches!(args, [start, bound, ..] if start.is_int() && start == bound) && results == &args[1..],
            "counts from a start to a bound of one integer type",
        ),
        Op::Call(_) | Op::Loop | Op::Scope => (true, ""),
        Op::Yield | Op::Break(_) | Op::Return | Op::Barrier => (results.is_empty(), "gives nothing"),
        Op::CallIndirect => (
            args.first() == Some(&Type::PTR) && results.len() <= 1,
            "takes a pointer first and gives at most one value",
        ),
        Op::Overflows(_) => (comparison(|ty| ty == Type::I64), "takes two i64"),
        Op::Grid(..) => (results == [Type::I32], "gives an i32"),
        Op::BarrierAny => (uniform(|ty| ty == Type::Bool), "works on bool"),
        Op::ShuffleDown => (uniform(|ty| ty == Type::I32), "works on i32"),
        Op::Bulk(bulk) => bulk.type_rule(args, results),
        Op::IsLocal => (args == [Type::PTR] && results == [Type::Bool], "takes a ptr and gives a bool"),
        Op::Fence | Op::Trap | Op::Omp(Omp::Critical(_) | Omp::Barrier) => (results.is_empty(), "gives nothing"),
        Op::Atomic(atomic) => {
            let ty = args[1];
            let suits = match *atomic {
                Atomic::Update(op) => type_rule(&Op::Binary(op), &[ty; 2], &[ty]).0,
                Atomic::CompareSwap => ty.is_int() && args[2] == ty,
                _ => true,
            };
            (
                args[0].is_ptr() && ty != Type::Bool && suits && results == [ty],
                "takes a pointer and values that suit it",
            )
        }
        Op::Omp(Omp::Parallel | Omp::AlignedParallel) => (args == [Type::I32] && results.is_empty(), "takes an i32"),
        Op::Omp(Omp::For { .. }) => (
            args[0].is_int() && args[0] == args[1] && args[2..] == [Type::I64; 2] && results.is_empty(),
            "takes a start and a bound of one integer type, and two i64 chunks",
        ),
        Op::Omp(Omp::Last) => (results == [Type::Bool], "gives a bool"),
        Op::Omp(Omp::Reduce(reduction)) => (
            args[0].is_ptr() && reduction.takes(args[1]) && results.is_empty(),
            "takes a pointer and a value that suits the operator",
        ),
    }
}

fn cast_rule(cast: Cast, from: Type, to: Type) -> (bool, &'static str) {
    let widens = to.is_int() && from.bits() < to.bits();
    match cast {
        Cast::SExt => (from.is_int() && widens, "widens an integer"),
        Cast::ZExt => ((from.is_int() || from == Type::Bool) && widens, "widens an integer or a bool"),
        Cast::Trunc => (from.is_int() && to.is_int() && from.bits() > to.bits(), "narrows an integer"),
        Cast::SToF | Cast::UToF => (from.is_int() && to.is_float(), "converts an integer to a float"),
        Cast::FToS | Cast::FToU => (from.is_float() && to.is_int(), "converts a float to an integer"),
        Cast::FConvert => (from.is_float() && to.is_float() && from != to, "converts between f32 and f64"),
        Cast::Bits => {
            let with_integer = from.bits() == to.bits() && from.is_int() != to.is_int();
            let with_generic = from.is_ptr() && to.is_ptr() && (from == Type::PTR) != (to == Type::PTR);
            (with_integer || with_generic, "converts between an integer and a float or pointer of its size")
        }
    }
}

/// Checks what the operation itself holds. The `results` fit the operation; for a construct they are its operands.
fn immediates(op: &Op, results: &[Type]) -> Check {
    match *op {
        Op::Const(bits) => ensure(results[0].wrap(bits) == bits, || format!("{bits} is not a constant {}", results[0])),
        Op::Alloca { align, .. } => ensure(align.is_power_of_two() && align <= MAX_ALIGNMENT, || {
            format!("an alignment is a power of two up to {MAX_ALIGNMENT}, not {align}")
        }),
        Op::For { compare, step } | Op::Omp(Omp::For { compare, step, .. }) => {
            ensure(!compares_floats(compare), || format!("a `for` cannot compare with `{}`", compare.name()))?;
            ensure(step != 0 && results[0].wrap(step) == step, || {
                format!("the step must be a signed {} other than zero, not {step}", results[0])
            })
        }
        Op::Overflows(op) => ensure(matches!(op, Binary::Add | Binary::Sub | Binary::Mul), || {
            format!("`overflows` tests `add`, `sub` or `mul`, not `{}`", op.name())
        }),
        Op::Grid(_, axis) => ensure(axis < 3, || format!("there is no axis {axis}")),
        _ => Ok(()),
    }
}
