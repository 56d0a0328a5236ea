//! The syntax of one instruction, before any meaning is given to it.

use super::Result;
use super::lexer::{Lexer, Literal};

#[derive(Clone, Debug)]
pub enum Syntax<'a> {
    Name(&'a str),
    /// `%tid.x`
    Component(&'a str, &'a str),
    /// `!%p`
    Negated(&'a str),
    /// `variable+4`
    Displaced(&'a str, i64),
    /// `%r|%p`
    Pair(&'a str, &'a str),
    Literal(Literal),
    /// `[name+4]`, or `[4]` without a name.
    Address(Option<&'a str>, i64),
    /// In braces or parentheses.
    List(Vec<Syntax<'a>>),
}

pub struct Statement<'a> {
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Syntax<'a>>,
}

impl<'a> Statement<'a> {
    /// Reads what follows the opcode, up to and with the semicolon.
    pub fn parse(opcode: &'a str, lexer: &mut Lexer<'a>) -> Result<Statement<'a>> {
        let mut modifiers = Vec::new();
        while lexer.peek().starts_with('.') {
            modifiers.push(lexer.next());
        }
        Ok(Statement { opcode, modifiers, operands: list(lexer, ";", operand)? })
    }
}

/// Reads items with commas between them, and then `end`.
pub fn list<'a, T>(lexer: &mut Lexer<'a>, end: &str, item: fn(&mut Lexer<'a>) -> Result<T>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while !lexer.eat(end) {
        if !items.is_empty() && !lexer.eat(",") {
            lexer.expect(end)?;
        }
        items.push(item(lexer)?);
    }
    Ok(items)
}

fn operand<'a>(lexer: &mut Lexer<'a>) -> Result<Syntax<'a>> {
    if lexer.eat("{") {
        list(lexer, "}", scalar).map(Syntax::List)
    } else if lexer.eat("(") {
        list(lexer, ")", scalar).map(Syntax::List)
    } else if lexer.eat("[") {
        let address = match lexer.at_name() {
            true => Syntax::Address(Some(lexer.next()), lexer.offset()?),
            false => Syntax::Address(None, lexer.integer()? as i64),
        };
        lexer.expect("]").map(|()| address)
    } else {
        scalar(lexer)
    }
}

fn scalar<'a>(lexer: &mut Lexer<'a>) -> Result<Syntax<'a>> {
    if lexer.eat("!") {
        return lexer.name().map(Syntax::Negated);
    }
    if lexer.eat("WARP_SZ") {
        return Ok(Syntax::Literal(Literal::Integer(crate::hardware::WARP_SIZE as u64)));
    }
    if !lexer.at_name() {
        return lexer.literal().map(Syntax::Literal);
    }
    let name = lexer.next();
    Ok(if lexer.eat("|") {
        Syntax::Pair(name, lexer.name()?)
    } else if lexer.peek() == "+" {
        Syntax::Displaced(name, lexer.offset()?)
    } else if lexer.peek().starts_with('.') {
        Syntax::Component(name, lexer.next())
    } else {
        Syntax::Name(name)
    })
}
