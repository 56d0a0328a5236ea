//! Numbers and strings, in both directions. Every constant reads back with the bits that it had.

use crate::Type;

const QUIET_NAN_32: u64 = 0x7fc0_0000;
const QUIET_NAN_64: u64 = 0x7ff8 << 48;
const ESCAPES: [(u8, u8); 6] = [(b'\n', b'n'), (b'\t', b't'), (b'\r', b'r'), (0, b'0'), (b'"', b'"'), (b'\\', b'\\')];

pub fn is_literal(word: &str) -> bool {
    word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        || word.starts_with("nan.")
        || matches!(word, "true" | "false" | "null" | "inf" | "nan")
}

/// The type of a literal that can have only one.
pub fn own_type(word: &str) -> Option<Type> {
    matches!(word, "true" | "false").then_some(Type::Bool)
}

/// The bits of `word` as a constant of type `ty`.
pub fn parse_constant(word: &str, ty: Type) -> Result<i64, String> {
    let bits = match (ty, word) {
        (Type::Bool, "true") => Some(1),
        (Type::Bool, "false") | (Type::Ptr(_), "null") => Some(0),
        (Type::Bool, _) => None,
        (Type::F32 | Type::F64, _) => parse_float(word, ty).map(|bits| bits as i64),
        _ => parse_integer(word, ty),
    };
    bits.map(|bits| ty.wrap(bits)).ok_or_else(|| format!("`{word}` is not a value of type {ty}"))
}

/// Takes both the signed and the unsigned range of the type.
fn parse_integer(word: &str, ty: Type) -> Option<i64> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let magnitude = match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16).ok()?,
        None => digits.parse().ok()?,
    };
    if word.starts_with('-') {
        (magnitude <= 1 << (ty.bits() - 1)).then_some(magnitude.wrapping_neg() as i64)
    } else {
        (magnitude <= ty.unsigned(-1)).then_some(magnitude as i64)
    }
}

fn quiet_nan(ty: Type) -> u64 {
    if ty == Type::F32 { QUIET_NAN_32 } else { QUIET_NAN_64 }
}

fn parse_float(word: &str, ty: Type) -> Option<u64> {
    if word == "nan" {
        return Some(quiet_nan(ty));
    }
    if let Some(bits) = word.strip_prefix("nan.") {
        return Some(ty.unsigned(parse_integer(bits, ty)?)).filter(|&bits| ty.float_value(bits as i64).is_nan());
    }
    // An `f32` is rounded once, straight from the digits.
    let bits =
        if ty == Type::F32 { word.parse::<f32>().ok()?.to_bits().into() } else { word.parse::<f64>().ok()?.to_bits() };
    (ty.float_value(bits as i64).is_finite() || matches!(word, "inf" | "-inf")).then_some(bits)
}

pub fn constant_text(bits: i64, ty: Type) -> String {
    let unsigned = ty.unsigned(bits);
    match ty {
        Type::Bool => (bits != 0).to_string(),
        Type::Ptr(_) if bits == 0 => "null".into(),
        Type::F32 | Type::F64 if unsigned == quiet_nan(ty) => "nan".into(),
        Type::F32 | Type::F64 if ty.float_value(bits).is_nan() => format!("nan.{unsigned:#x}"),
        Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Type::F64 => format!("{:?}", f64::from_bits(unsigned)),
        _ => bits.to_string(),
    }
}

/// The bytes of a string as written between its quotes, and a zero after them.
pub fn parse_string(text: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let mut rest = text.bytes();
    while let Some(byte) = rest.next() {
        let unescaped = if byte == b'\\' { parse_escape(&mut rest) } else { Some(byte) };
        bytes.push(unescaped.ok_or(r#"unknown escape; a string can have \n, \t, \r, \0, \", \\ and \xHH"#)?);
    }
    bytes.push(0);
    Ok(bytes)
}

fn parse_escape(rest: &mut impl Iterator<Item = u8>) -> Option<u8> {
    let letter = rest.next()?;
    if letter != b'x' {
        return ESCAPES.iter().find(|escape| escape.1 == letter).map(|escape| escape.0);
    }
    let mut digit = || char::from(rest.next()?).to_digit(16);
    Some((digit()? * 16 + digit()?) as u8)
}

/// `bytes` as a quoted string, if they are text with one zero at the end.
pub fn string_text(bytes: &[u8]) -> Option<String> {
    let text = std::str::from_utf8(bytes.strip_suffix(&[0])?).ok()?;
    let mut quoted = String::from('"');
    for character in text.chars() {
        match ESCAPES.iter().find(|escape| escape.0 != 0 && char::from(escape.0) == character) {
            Some(escape) => quoted.extend(['\\', escape.1.into()]),
            None if character.is_control() => return None,
            None => quoted.push(character),
        }
    }
    Some(quoted + "\"")
}
