//! Splits PTX into words and punctuation. A dot starts a new word, so `ld.global.f32` is three tokens.

use super::Result;
use crate::program::types::{Class, Type};

pub struct Lexer<'a> {
    /// The text from the next token on.
    rest: &'a str,
    next_length: usize,
    next_line: u32,
    /// The line of the last token taken, which errors are reported at.
    pub line: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Integer(u64),
    Single(u32),
    Double(u64),
}

impl Literal {
    pub fn bits_as(self, wanted: Type) -> Result<u64> {
        Ok(match (self, wanted.class, wanted.bits) {
            (Literal::Integer(value), Class::Predicate, _) => (value != 0).into(),
            (Literal::Integer(value), class, _) if class != Class::Float => value,
            (Literal::Single(bits), Class::Float | Class::Bits, 32) => bits.into(),
            (Literal::Single(bits), Class::Float, 64) => f64::from(f32::from_bits(bits)).to_bits(),
            (Literal::Double(bits), Class::Float | Class::Bits, 64) => bits,
            (Literal::Double(bits), Class::Float, 32) => (f64::from_bits(bits) as f32).to_bits().into(),
            _ => return Err(format!("this literal cannot be a {wanted}")),
        })
    }

    fn parse(word: &str) -> Option<Literal> {
        let integer = |digits: &str, radix| {
            u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok().map(Literal::Integer)
        };
        match word.split_at_checked(2) {
            Some(("0f" | "0F", digits)) if digits.len() == 8 => {
                u32::from_str_radix(digits, 16).ok().map(Literal::Single)
            }
            Some(("0d" | "0D", digits)) if digits.len() == 16 => {
                u64::from_str_radix(digits, 16).ok().map(Literal::Double)
            }
            Some(("0x" | "0X", digits)) => integer(digits, 16),
            Some(("0b" | "0B", digits)) => integer(digits, 2),
            _ if word.contains(['.', 'e', 'E']) => word.parse().ok().map(|value: f64| Literal::Double(value.to_bits())),
            _ => integer(word, if word.starts_with('0') { 8 } else { 10 }),
        }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let run = |continues: &dyn Fn(usize) -> bool| (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len());
    match bytes.first() {
        Some(b'"') => {
            let mut escaped = false;
            let closes = |&byte: &u8| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = byte == b'\\';
                    byte == b'"'
                }
            };
            bytes[1..].iter().position(closes).map_or(bytes.len(), |at| at + 2)
        }
        Some(b'0'..=b'9') => run(&|at| {
            let is_exponent_sign = matches!(bytes[at - 1..=at], [b'e' | b'E', b'+' | b'-'])
                && bytes[..at - 1].iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
            is_word_byte(bytes[at]) || bytes[at] == b'.' || is_exponent_sign
        }),
        // Modifiers may hold colons, as in `.L2::128B`.
        Some(b'.') => run(&|at| is_word_byte(bytes[at]) || bytes[at] == b':'),
        Some(&first) if is_word_byte(first) || first == b'%' => run(&|at| is_word_byte(bytes[at])),
        _ => text.chars().next().map_or(0, char::len_utf8),
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        let mut lexer = Lexer { rest: text, next_length: 0, next_line: 1, line: 1 };
        lexer.next();
        lexer
    }

    /// The next token, which is empty at the end of the text.
    pub fn peek(&self) -> &'a str {
        &self.rest[..self.next_length]
    }

    pub fn next(&mut self) -> &'a str {
        let (token, after) = self.rest.split_at(self.next_length);
        self.line = self.next_line;
        self.rest = after.trim_ascii_start();
        loop {
            let end = match self.rest.as_bytes() {
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => self.rest[2..].find("*/").map_or(self.rest.len(), |at| at + 4),
                _ => break,
            };
            self.rest = self.rest[end..].trim_ascii_start();
        }
        self.next_line +=
            after.bytes().take(after.len() - self.rest.len()).filter(|&byte| byte == b'\n').count() as u32;
        self.next_length = token_length(self.rest);
        token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && !self.next().is_empty()
    }

    fn unexpected<T>(&mut self, wanted: &str) -> Result<T> {
        match self.next() {
            "" => Err(format!("expected {wanted}, found the end of the text")),
            found => Err(format!("expected {wanted}, found `{found}`")),
        }
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { self.unexpected(&format!("`{token}`")) }
    }

    pub fn skip_past(&mut self, token: &str) -> Result<()> {
        while !self.peek().is_empty() && self.peek() != token {
            self.next();
        }
        self.expect(token)
    }

    pub fn at_name(&self) -> bool {
        self.peek().starts_with(|first: char| first.is_ascii_alphabetic() || matches!(first, '_' | '$' | '%'))
    }

    pub fn name(&mut self) -> Result<&'a str> {
        if self.at_name() { Ok(self.next()) } else { self.unexpected("a name") }
    }

    pub fn literal(&mut self) -> Result<Literal> {
        let negative = self.eat("-");
        let Some(literal) = Literal::parse(self.peek()) else { return self.unexpected("a number") };
        self.next();
        Ok(match literal {
            _ if !negative => literal,
            Literal::Integer(value) => Literal::Integer(value.wrapping_neg()),
            Literal::Single(bits) => Literal::Single(bits ^ 1 << 31),
            Literal::Double(bits) => Literal::Double(bits ^ 1 << 63),
        })
    }

    pub fn integer(&mut self) -> Result<u64> {
        self.literal()?.bits_as(Type::U64)
    }

    pub fn count(&mut self) -> Result<u32> {
        u32::try_from(self.integer()?).map_err(|_| "this number is out of range".into())
    }

    /// Reads the `+ 4` or `+ -4` after a name, if it is there.
    pub fn offset(&mut self) -> Result<i64> {
        Ok(if self.eat("+") { self.integer()? as i64 } else { 0 })
    }
}
