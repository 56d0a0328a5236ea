//! Prints a region's size test as C that has no undefined behaviour, whatever the inputs.

use cranelift_entity::EntityRef;
use polygpu_ir::{Binary, Block, Cast, Compare, Function, Inst, Op, Value};

use super::c_type;
use super::call_site::argument_name;

pub struct SizeTest {
    /// Statements without a line break, which end in an expression of type `long`.
    pub size: String,
    /// The work for each unit of size.
    pub weight: f64,
    /// Whether the size names each input.
    pub inputs: Vec<bool>,
}

/// With `L`, so that `-fsingle-precision-constant` leaves it alone.
pub fn float_literal(value: f64) -> String {
    format!("(double){:e}L", value.min(f64::MAX))
}

fn name(value: Value) -> String {
    format!("__polygpu_v{}", value.index())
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
        _ if ty.is_float() => return None,
        Op::Const(bits) => format!("{}UL", bits as u64),
        Op::Cast(Cast::SExt) => plain(0),
        Op::Cast(Cast::ZExt | Cast::Trunc | Cast::Bits) if !test.ty(data.args[0]).is_float() => wrapping(0),
        Op::Binary(op) => match op {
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
            _ => return None,
        },
        Op::Compare(compare) => match compare {
            Eq => signed_infix("=="),
            Ne => signed_infix("!="),
            SLt => signed_infix("<"),
            SLe => signed_infix("<="),
            SGt => signed_infix(">"),
            SGe => signed_infix(">="),
            ULt => infix("<"),
            ULe => infix("<="),
            UGt => infix(">"),
            UGe => infix(">="),
            _ => return None,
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

/// The first value that a block ends with.
fn block(test: &Function, block: Block) -> Option<String> {
    let (&last, insts) = test.insts(block).split_last()?;
    let declare = |&inst: &Inst| Some(declaration(test, *test[inst].results.first()?, &expression(test, inst)?) + " ");
    let is_weight = |inst: Inst| test[last].args.get(1).is_some_and(|&weight| test.def_inst(weight) == Some(inst));
    let declarations: String = insts.iter().filter(|&&inst| !is_weight(inst)).map(declare).collect::<Option<_>>()?;
    Some(format!("__extension__ ({{ {declarations}{}; }})", name(*test[last].args.first()?)))
}

/// Gives none for a test that does not print as C.
pub fn print(test: &Function) -> Option<SizeTest> {
    let results = &test[*test.insts(test.body()).last()?].args;
    let Op::Const(weight) = test[test.def_inst(*results.get(1)?)?].op else { return None };
    let insts = test.walk(test.body());
    let is_used = |value: &Value| insts.iter().any(|&inst| test[inst].args.contains(value));
    let used = test.params().iter().enumerate().filter(|(_, value)| is_used(value));
    let parameters: String =
        used.map(|(position, &it)| declaration(test, it, &argument_name(position)) + " ").collect();
    Some(SizeTest {
        size: parameters + &block(test, test.body())?,
        weight: f64::from_bits(weight as u64),
        inputs: test.params().iter().map(is_used).collect(),
    })
}
