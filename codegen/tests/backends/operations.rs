//! Every arithmetic operation at every type, against Rust's own results.

use polygpu_ir::{Binary, Cast, Compare, Type, Unary};

use crate::support::{Input, Programs, combinations};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// Narrow operands are truncated from these, so their registers have other bits above them.
const INTEGER_SAMPLES: [i64; 14] = [
    0,
    1,
    -1,
    7,
    0x103,
    0x5a80,
    0x3_8000,
    0x7fff_ff7f,
    0x8000_0000,
    0x1_0000_001f,
    0x1234_5678_9abc_def1,
    0x4000_0040_0000_0001,
    i64::MIN,
    i64::MAX,
];
const FLOAT_SAMPLES: [f64; 14] =
    [0.0, -0.0, 0.1, -0.5, 1.5, 2.5, -100.7, 200.9, 40_000.5, 3e9, 1e19, 1e-40, f64::INFINITY, f64::NAN];

/// An operation on `%x`, `%y` and `%z`, which have one type.
struct Case {
    text: String,
    operands: (Type, u32),
    result: Type,
    /// Takes and gives the form of `Type::wrap`. Gives none for inputs that must not be tried.
    expected: Box<dyn Fn(Input) -> Option<i64>>,
}

fn case(text: String, operands: (Type, u32), result: Type, expected: impl Fn(Input) -> Option<i64> + 'static) -> Case {
    Case { text, operands, result, expected: Box::new(expected) }
}

fn float(ty: Type, bits: i64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// Rounding a second time does no harm to `+ - * /` and the square root of `f32` operands.
fn float_bits(ty: Type, value: f64) -> i64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

fn body(case: &Case) -> String {
    let from_bits = |(name, bits)| match case.operands.0 {
        Type::Bool => format!("%{name} = slt %{bits}, 0\n"),
        Type::I64 => format!("%{name} = add %{bits}, 0\n"),
        Type::F32 => format!("%{name}.bits = trunc %{bits} to i32\n%{name} = bitcast %{name}.bits to f32\n"),
        ty if ty.is_int() => format!("%{name} = trunc %{bits} to {ty}\n"),
        ty => format!("%{name} = bitcast %{bits} to {ty}\n"),
    };
    let to_bits = match case.result {
        Type::I64 => "%bits = add %r, 0",
        Type::F32 => "%half = bitcast %r to i32\n%bits = zext %half to i64",
        Type::F64 => "%bits = bitcast %r to i64",
        _ => "%bits = zext %r to i64",
    };
    let operands = [("x", "a"), ("y", "b"), ("z", "c")].map(from_bits).concat();
    format!("{operands}%r = {}\n{to_bits}\nreturn %bits", case.text)
}

fn check(cases: impl IntoIterator<Item = Case>) {
    let cases: Vec<Case> = cases.into_iter().collect();
    let mut programs = Programs::new("", &cases.iter().map(body).collect::<Vec<_>>());
    for (number, case) in cases.iter().enumerate() {
        let (ty, count) = case.operands;
        let samples = if ty.is_float() { FLOAT_SAMPLES.map(|value| float_bits(ty, value)) } else { INTEGER_SAMPLES };
        let narrowed = |bits: i64| if ty == Type::Bool { (bits < 0).into() } else { ty.wrap(bits) };
        let with_answer = |input: Input| Some((input, (case.expected)(input.map(narrowed))?));
        let (inputs, answers): (Vec<_>, Vec<_>) =
            combinations(&samples, count).into_iter().filter_map(with_answer).unzip();
        assert!(!inputs.is_empty(), "{} on {ty}", case.text);
        let is_nan = |bits| case.result.is_float() && float(case.result, bits).is_nan();
        let comparable = |bits| (!is_nan(bits)).then(|| case.result.unsigned(bits));
        for ((input, answer), found) in inputs.iter().zip(answers).zip(programs.run(number, &inputs)) {
            assert_eq!(found.map(comparable), [comparable(answer); 3], "{} on {ty} {input:x?}", case.text);
        }
    }
}

fn binary(op: Binary, ty: Type, x: i64, y: i64) -> Option<i64> {
    let (unsigned_x, unsigned_y) = (ty.unsigned(x), ty.unsigned(y));
    let shift = (unsigned_y < ty.bits().into()).then_some(unsigned_y);
    let quotient = x.checked_div(y).filter(|&quotient| ty.wrap(quotient) == quotient);
    Some(match op {
        Binary::Add => x.wrapping_add(y),
        Binary::Sub => x.wrapping_sub(y),
        Binary::Mul => x.wrapping_mul(y),
        Binary::UMulHigh => ((u128::from(unsigned_x) * u128::from(unsigned_y)) >> ty.bits()) as i64,
        Binary::SDiv => quotient?,
        Binary::UDiv => unsigned_x.checked_div(unsigned_y)? as i64,
        Binary::SRem => x - quotient? * y,
        Binary::URem => unsigned_x.checked_rem(unsigned_y)? as i64,
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shl => x << shift?,
        Binary::LShr => (unsigned_x >> shift?) as i64,
        Binary::AShr => x >> shift?,
        Binary::SMin => x.min(y),
        Binary::SMax => x.max(y),
        Binary::UMin => unsigned_x.min(unsigned_y) as i64,
        Binary::UMax => unsigned_x.max(unsigned_y) as i64,
        Binary::FAdd => float_bits(ty, float(ty, x) + float(ty, y)),
        Binary::FSub => float_bits(ty, float(ty, x) - float(ty, y)),
        Binary::FMul => float_bits(ty, float(ty, x) * float(ty, y)),
        Binary::FDiv => float_bits(ty, float(ty, x) / float(ty, y)),
    })
}

/// An operation on two registers, and with an immediate on either side.
fn two_operand_cases(
    name: &str,
    ty: Type,
    result: Type,
    expected: impl Fn(i64, i64) -> Option<i64> + Copy + 'static,
) -> [Case; 3] {
    let [(left_text, left), (right_text, right)] = match ty {
        Type::Bool => [("false", 0), ("true", 1)],
        Type::F32 | Type::F64 => [("-0.25", float_bits(ty, -0.25)), ("3", float_bits(ty, 3.0))],
        _ => [("-100", -100), ("7", 7)],
    };
    [
        case(format!("{name} %x, %y"), (ty, 2), result, move |[x, y, _]| expected(x, y)),
        case(format!("{name} {left_text}, %x"), (ty, 1), result, move |[x, ..]| expected(left, x)),
        case(format!("{name} %x, {right_text}"), (ty, 1), result, move |[x, ..]| expected(x, right)),
    ]
}

#[test]
fn binary_operations() {
    check(Binary::ALL.iter().flat_map(|&op| {
        let types = match op {
            Binary::And | Binary::Or | Binary::Xor => [&INTEGERS[..], &[Type::Bool]].concat(),
            Binary::UMulHigh => INTEGERS[2..].to_vec(),
            _ if op.name().starts_with('f') => FLOATS.to_vec(),
            _ => INTEGERS.to_vec(),
        };
        types.into_iter().flat_map(move |ty| two_operand_cases(op.name(), ty, ty, move |x, y| binary(op, ty, x, y)))
    }));
}

#[test]
fn division_by_constants() {
    let operations = [Binary::SDiv, Binary::SRem, Binary::UDiv, Binary::URem];
    check(operations.into_iter().flat_map(|op| [Type::I32, Type::I64].map(|ty| (op, ty))).flat_map(|(op, ty)| {
        let largest = i64::MAX >> (64 - ty.bits());
        [2, 3, 10, 64, 641, largest / 2 + 1, largest / 2 + 2, largest].map(|divisor| {
            case(format!("{} %x, {divisor}", op.name()), (ty, 1), ty, move |[x, ..]| binary(op, ty, x, divisor))
        })
    }));
}

fn compare(op: Compare, ty: Type, x: i64, y: i64) -> bool {
    let order = match op.name().as_bytes()[0] {
        b'f' => float(ty, x).partial_cmp(&float(ty, y)),
        b'u' => ty.unsigned(x).partial_cmp(&ty.unsigned(y)),
        _ => x.partial_cmp(&y),
    };
    order.map_or(op == Compare::FNe, |order| match &op.name()[op.name().len() - 2..] {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        _ => order.is_ge(),
    })
}

#[test]
fn comparisons() {
    check(Compare::ALL.iter().flat_map(|&op| {
        let types = if op.name().starts_with('f') { FLOATS.to_vec() } else { [&INTEGERS[..], &[Type::PTR]].concat() };
        let cases =
            move |ty| two_operand_cases(op.name(), ty, Type::Bool, move |x, y| Some(compare(op, ty, x, y).into()));
        types.into_iter().flat_map(cases)
    }));
}

fn unary(op: Unary, ty: Type, x: i64) -> i64 {
    let function = match op {
        Unary::LeadingZeros => return (ty.unsigned(x).leading_zeros() + ty.bits() - 64).into(),
        Unary::PopCount => return ty.unsigned(x).count_ones().into(),
        Unary::FNeg => |value: f64| -value,
        Unary::FAbs => f64::abs,
        Unary::FSqrt => f64::sqrt,
        Unary::Floor => f64::floor,
        Unary::Ceil => f64::ceil,
        Unary::Trunc => f64::trunc,
        Unary::Nearest => f64::round_ties_even,
    };
    float_bits(ty, function(float(ty, x)))
}

#[test]
fn unary_operations() {
    check(Unary::ALL.iter().flat_map(|&op| {
        let types = if matches!(op, Unary::LeadingZeros | Unary::PopCount) { [Type::I32, Type::I64] } else { FLOATS };
        types.map(|ty| case(format!("{} %x", op.name()), (ty, 1), ty, move |[x, ..]| Some(unary(op, ty, x))))
    }));
}

#[test]
fn fused_multiply_add() {
    let single = |input: Input| {
        let [x, y, z] = input.map(|bits| f32::from_bits(bits as u32));
        Some(x.mul_add(y, z).to_bits().into())
    };
    let double = |input: Input| {
        let [x, y, z] = input.map(|bits| f64::from_bits(bits as u64));
        Some(x.mul_add(y, z).to_bits() as i64)
    };
    let text = || "fma %x, %y, %z".to_owned();
    check([case(text(), (Type::F32, 3), Type::F32, single), case(text(), (Type::F64, 3), Type::F64, double)]);
}

#[test]
fn selections() {
    let on_bools = |[x, y, z]: Input| Some(if x == 1 { y } else { z });
    let mut cases = vec![case("select %x, %y, %z".into(), (Type::Bool, 3), Type::Bool, on_bools)];
    for ty in INTEGERS.into_iter().chain(FLOATS) {
        let choices = [3, -2].map(|number| if ty.is_float() { float_bits(ty, number as f64) } else { number });
        cases.push(case(format!("select %x, {ty} -2, 3"), (Type::Bool, 1), ty, move |[x, ..]| {
            Some(choices[x as usize])
        }));
        cases.push(case("select false, %x, %y".into(), (ty, 2), ty, |[_, y, _]| Some(y)));
    }
    check(cases);
}

fn cast(op: Cast, from: Type, to: Type, x: i64) -> Option<i64> {
    let number = if matches!(op, Cast::SExt | Cast::SToF) { x.into() } else { i128::from(from.unsigned(x)) };
    match op {
        Cast::SToF | Cast::UToF if to == Type::F32 => Some((number as f32).to_bits().into()),
        Cast::SToF | Cast::UToF => Some((number as f64).to_bits() as i64),
        Cast::FToS | Cast::FToU => {
            let whole = Some(float(from, x)).filter(|value| !value.is_nan())? as i128;
            let kept =
                if op == Cast::FToS { to.wrap(whole as i64).into() } else { i128::from(to.unsigned(whole as i64)) };
            (kept == whole).then_some(whole as i64)
        }
        Cast::FConvert => Some(float_bits(to, float(from, x))),
        _ => Some(number as i64),
    }
}

#[test]
fn conversions() {
    let mut casts = vec![(Cast::FConvert, Type::F32, Type::F64), (Cast::FConvert, Type::F64, Type::F32)];
    for integer in INTEGERS {
        casts.push((Cast::ZExt, Type::Bool, integer));
        for wider in INTEGERS.into_iter().filter(|wider| wider.bits() > integer.bits()) {
            casts.extend([(Cast::SExt, integer, wider), (Cast::ZExt, integer, wider), (Cast::Trunc, wider, integer)]);
        }
        for float in FLOATS {
            casts.extend([Cast::SToF, Cast::UToF].map(|op| (op, integer, float)));
            casts.extend([Cast::FToS, Cast::FToU].map(|op| (op, float, integer)));
        }
    }
    check(casts.into_iter().flat_map(|(op, from, to)| {
        let (literal, bits) = match from {
            Type::Bool => ("true", 1),
            Type::F32 | Type::F64 => ("99.5", float_bits(from, 99.5)),
            _ => ("-3", -3),
        };
        [
            case(format!("{} %x to {to}", op.name()), (from, 1), to, move |[x, ..]| cast(op, from, to, x)),
            case(format!("{} {from} {literal} to {to}", op.name()), (from, 0), to, move |_| cast(op, from, to, bits)),
        ]
    }));
}

#[test]
fn conversions_out_of_range_do_not_trap() {
    let body = |(op, ty)| format!("%x = bitcast %a to f64\n%r = {op} %x to {ty}\nreturn %a");
    let bodies: Vec<_> = ["ftos", "ftou"].into_iter().flat_map(|op| INTEGERS.map(|ty| body((op, ty)))).collect();
    let inputs = combinations(&[f64::NAN, 1e300, -1e300].map(|value| value.to_bits() as i64), 1);
    let mut programs = Programs::new("", &bodies);
    for number in 0..bodies.len() {
        assert_eq!(programs.run(number, &inputs), inputs.iter().map(|input| [input[0]; 3]).collect::<Vec<_>>());
    }
}
