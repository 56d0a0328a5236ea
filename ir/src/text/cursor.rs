//! A position in the tokens, and the small phrases that occur everywhere.

use super::lexer::Token;
use super::{literal, spelling};
use crate::{Diagnostic, Loc, Type};

pub type Parsed<T> = Result<T, Diagnostic>;

/// The tokens that are left. The final [`Token::End`] is never consumed.
#[derive(Clone, Copy)]
pub struct Cursor<'t>(pub &'t [(Token<'t>, Loc)]);

impl<'t> Cursor<'t> {
    pub fn peek(&self) -> Token<'t> {
        self.0[0].0
    }

    pub fn loc(&self) -> Loc {
        self.0[0].1
    }

    pub fn advance(&mut self) {
        if self.peek() != Token::End {
            self.0 = &self.0[1..];
        }
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(Diagnostic::new(self.loc(), message))
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.error(format!("expected {what}, found {}", self.peek()))
    }

    /// Consumes the next token if `choose` makes something of it.
    pub fn accept<T>(&mut self, choose: impl FnOnce(Token<'t>) -> Option<T>) -> Option<T> {
        choose(self.peek()).inspect(|_| self.advance())
    }

    pub fn require<T>(&mut self, what: &str, choose: impl FnOnce(Token<'t>) -> Option<T>) -> Parsed<T> {
        self.accept(choose).map_or_else(|| self.expected(what), Ok)
    }

    /// Whether this keyword or punctuation is next.
    pub fn at(&self, text: &str) -> bool {
        matches!(self.peek(), Token::Word(next) | Token::Punctuation(next) if next == text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.accept(|_| found.then_some(())).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn skip_newlines(&mut self) {
        while self.peek() == Token::Newline {
            self.advance();
        }
    }

    pub fn at_statement_end(&self) -> bool {
        matches!(self.peek(), Token::Newline | Token::End | Token::Punctuation("}"))
    }

    pub fn end_statement(&mut self) -> Parsed<()> {
        if !self.at_statement_end() {
            return self.expected("the end of the line");
        }
        self.skip_newlines();
        Ok(())
    }

    pub fn word<T>(&mut self, what: &str, meaning: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        self.require(what, |token| if let Token::Word(word) = token { meaning(word) } else { None })
    }

    pub fn symbol(&mut self) -> Parsed<&'t str> {
        self.require("a name such as `@f`", |token| if let Token::Symbol(name) = token { Some(name) } else { None })
    }

    pub fn value_name(&mut self) -> Parsed<(&'t str, Loc)> {
        let loc = self.loc();
        self.require(
            "a name such as `%x`",
            |token| if let Token::Value(name) = token { Some((name, loc)) } else { None },
        )
    }

    pub fn label(&mut self) -> Option<&'t str> {
        self.accept(|token| if let Token::Label(name) = token { Some(name) } else { None })
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.word("a type", spelling::type_named)
    }

    pub fn optional_type(&mut self) -> Option<Type> {
        self.accept(|token| if let Token::Word(word) = token { spelling::type_named(word) } else { None })
    }

    pub fn count(&mut self) -> Parsed<u32> {
        self.word("a number from 0 to 4294967295", |word| word.parse().ok())
    }

    pub fn constant(&mut self, ty: Type) -> Parsed<i64> {
        let loc = self.loc();
        literal::parse_constant(self.word("a literal", Some)?, ty).map_err(|message| Diagnostic::new(loc, message))
    }

    /// One or more items with commas between.
    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items in brackets. A comma may follow the last.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.at(close) {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        Ok(items)
    }

    /// `-> TYPE, ...`, or nothing.
    pub fn result_types(&mut self) -> Parsed<Vec<Type>> {
        if self.eat("->") { self.separated(Self::ty) } else { Ok(Vec::new()) }
    }
}
