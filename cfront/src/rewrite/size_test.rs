//! Prints a region's size test as C that has no undefined behaviour, whatever the inputs.

use cranelift_entity::EntityRef;
use polygpu_ir::{Binary, Block, Cast, Compare, Function, Inst, Op, Type, Value};

use super::c_type;

/// With `L`, so that `-fsingle-precision-constant` leaves it alone.
pub fn float_literal(value: f64) -> String {
    match value {
        _ if value.is_nan() => "__builtin_nan(\"\")".into(),
        _ if value.is_infinite() => format!("({} * __builtin_inf())", value.signum()),
        _ => format!("(double){value:e}L"),
    }
}

fn name(value: Value) -> String {
    format!("__v{}", value.index())
}

/// An integer or a pointer as an `unsigned long`, whose arithmetic wraps.
fn unsigned(test: &Function, value: Value) -> String {
    format!("((unsigned long){} & {}UL)", name(value), test.ty(value).unsigned(-1))
}

fn expression(test: &Function, inst: Inst) -> Option<String> {
    use {Binary::*, Compare::*};
    let data = &test[inst];
    let ty = test.ty(*data.results.first().filter(|_| data.results.len() == 1)?);
    let (plain, wrapping) =
        (|position: usize| name(data.args[position]), |position| unsigned(test, data.args[position]));
    let signed_infix = |sign: &str| format!("{} {sign} {}", plain(0), plain(1));
    let infix = |sign: &str| format!("{} {sign} {}", wrapping(0), wrapping(1));
    let choose = |first_if: String| format!("{first_if} ? {} : {}", plain(0), plain(1));
    let shift = |value: String, sign: &str| format!("{value} {sign} ({} & {})", plain(1), ty.bits() - 1);
    Some(match data.op {
        Op::Const(bits) => match ty {
            Type::F32 => float_literal(f32::from_bits(bits as u32).into()),
            Type::F64 => float_literal(f64::from_bits(bits as u64)),
            _ => format!("{}UL", bits as u64),
        },
        Op::Cast(Cast::SExt | Cast::SToF) => plain(0),
        Op::Cast(Cast::ZExt | Cast::UToF | Cast::Trunc) => wrapping(0),
        Op::Cast(Cast::Bits) if !ty.is_float() && !test.ty(data.args[0]).is_float() => wrapping(0),
        Op::Binary(op) => match op {
            FAdd => signed_infix("+"),
            FSub => signed_infix("-"),
            FMul => signed_infix("*"),
            Add => infix("+"),
            Sub => infix("-"),
            Mul => infix("*"),
            And => infix("&"),
            Or => infix("|"),
            Xor => infix("^"),
            SDiv => signed_infix("/"),
            SRem => signed_infix("%"),
            UDiv => infix("/"),
            URem => infix("%"),
            Shl => shift(wrapping(0), "<<"),
            LShr => shift(wrapping(0), ">>"),
            AShr => shift(plain(0), ">>"),
            SMin => choose(signed_infix("<")),
            SMax => choose(signed_infix(">")),
            UMin => choose(infix("<")),
            UMax => choose(infix(">")),
            UMulHigh | FDiv => return None,
        },
        Op::Compare(compare) => match compare {
            FEq | Eq => signed_infix("=="),
            FNe | Ne => signed_infix("!="),
            FLt | SLt => signed_infix("<"),
            FLe | SLe => signed_infix("<="),
            FGt | SGt => signed_infix(">"),
            FGe | SGe => signed_infix(">="),
            ULt => infix("<"),
            ULe => infix("<="),
            UGt => infix(">"),
            UGe => infix(">="),
        },
        Op::Select => format!("{} ? {} : {}", plain(0), plain(1), plain(2)),
        Op::Field(offset) => format!("{} + {}UL", wrapping(0), offset as u64),
        Op::Index => format!("{} + (unsigned long){} * {}", wrapping(0), plain(1), wrapping(2)),
        Op::Load => format!(
            "__extension__ ({{ {} __loaded; __builtin_memcpy(&__loaded, {}, sizeof __loaded); __loaded; }})",
            c_type(ty),
            plain(0)
        ),
        Op::If => format!("{} ? {} : {}", plain(0), block(test, data.blocks[0])?, block(test, data.blocks[1])?),
        _ => return None,
    })
}

fn declaration(test: &Function, value: Value, expression: &str) -> String {
    format!("{0} {1} = ({0})({expression});", c_type(test.ty(value)), name(value))
}

/// The value that a block ends with.
fn block(test: &Function, block: Block) -> Option<String> {
    let (&last, insts) = test.insts(block).split_last()?;
    let declare =
        |&inst: &Inst| Some(declaration(test, *test[inst].results.first()?, &expression(test, inst)?) + "\n  ");
    let declarations: String = insts.iter().map(declare).collect::<Option<_>>()?;
    Some(format!("__extension__ ({{ {declarations}{}; }})", name(*test[last].args.first()?)))
}

/// The declarations that end with that of `__work`. Gives none for a test that does not print as C.
pub fn estimate(test: &Function) -> Option<String> {
    let parameters = test.params().iter().enumerate();
    let parameters =
        parameters.map(|(position, &value)| format!("  {}\n", declaration(test, value, &format!("__a{position}"))));
    Some(format!("{}  double __work = {};\n", parameters.collect::<String>(), block(test, test.body())?))
}
