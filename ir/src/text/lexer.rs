//! Splits text into tokens.

use std::fmt;

use crate::{Diagnostic, Loc};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'t> {
    /// A keyword, a type or a literal.
    Word(&'t str),
    /// `%name`
    Value(&'t str),
    /// `@name`
    Symbol(&'t str),
    /// `^name`
    Label(&'t str),
    /// What is between the quotes, with its escapes as written.
    String(&'t str),
    Punctuation(&'t str),
    /// Not given inside round or square brackets, so that lists can span lines.
    Newline,
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Token::Word(text) | Token::Punctuation(text) => write!(f, "`{text}`"),
            Token::Value(name) => write!(f, "`%{name}`"),
            Token::Symbol(name) => write!(f, "`@{name}`"),
            Token::Label(name) => write!(f, "`^{name}`"),
            Token::String(_) => f.write_str("a string"),
            Token::Newline => f.write_str("the end of the line"),
            Token::End => f.write_str("the end of the file"),
        }
    }
}

/// Every C identifier is a name.
pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character, '_' | '.' | '$')
        || !(character.is_ascii() || character.is_whitespace() || character.is_control())
}

/// The tokens of `text`. The last is [`Token::End`].
pub fn tokenize(text: &str) -> Result<Vec<(Token<'_>, Loc)>, Diagnostic> {
    let mut tokens = Vec::new();
    let mut open_brackets = 0usize;
    let mut loc = Loc { file: 0, line: 1, column: 1 };
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    while let Some(first) = rest.chars().next() {
        let (token, length) = next_token(rest, first).map_err(|message| Diagnostic::new(loc, message))?;
        match token {
            Some(Token::Punctuation("(" | "[")) => open_brackets += 1,
            Some(Token::Punctuation(")" | "]")) => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        tokens.extend(token.filter(|&token| token != Token::Newline || open_brackets == 0).map(|token| (token, loc)));
        if first == '\n' {
            loc = Loc { line: loc.line.saturating_add(1), column: 1, ..loc };
        } else {
            loc.column = loc.column.saturating_add(rest[..length].chars().count() as u32);
        }
        rest = &rest[length..];
    }
    tokens.push((Token::End, loc));
    Ok(tokens)
}

/// The token that `text` starts with, or none for blanks and comments, and its length in bytes.
fn next_token(text: &str, first: char) -> Result<(Option<Token<'_>>, usize), String> {
    let punctuation = |length| Ok((Some(Token::Punctuation(&text[..length])), length));
    match first {
        '\n' => Ok((Some(Token::Newline), 1)),
        ' ' | '\t' | '\r' => Ok((None, 1)),
        '/' if text.starts_with("//") => Ok((None, text.find('\n').unwrap_or(text.len()))),
        '-' if text.starts_with("->") => punctuation(2),
        '(' | ')' | '[' | ']' | '{' | '}' | ',' | ':' | '=' => punctuation(1),
        '"' => string_length(text).map(|length| (Some(Token::String(&text[1..length - 1])), length)),
        '%' | '@' | '^' => {
            let name = &text[1..1 + name_length(&text[1..])];
            let token = match first {
                _ if name.is_empty() => return Err(format!("expected a name after `{first}`")),
                '%' => Token::Value(name),
                '@' => Token::Symbol(name),
                _ => Token::Label(name),
            };
            Ok((Some(token), 1 + name.len()))
        }
        _ if first == '-' || is_name_character(first) => {
            let length = word_length(text);
            Ok((Some(Token::Word(&text[..length])), length))
        }
        _ => Err(format!("unexpected character {first:?}")),
    }
}

fn name_length(text: &str) -> usize {
    text.find(|character| !is_name_character(character)).unwrap_or(text.len())
}

/// A number may have a sign in front, and another in its exponent.
fn word_length(text: &str) -> usize {
    let sign = usize::from(text.starts_with('-'));
    let length = sign + name_length(&text[sign..]);
    let (word, rest) = text.split_at(length);
    let is_number = word[sign..].starts_with(|first: char| first.is_ascii_digit());
    if is_number && word.ends_with(['e', 'E']) && rest.starts_with(['+', '-']) {
        length + 1 + name_length(&rest[1..])
    } else {
        length
    }
}

fn string_length(text: &str) -> Result<usize, String> {
    let mut escaped = false;
    for (position, byte) in text.bytes().enumerate().skip(1).take_while(|&(_, byte)| byte != b'\n') {
        if byte == b'"' && !escaped {
            return Ok(position + 1);
        }
        escaped = byte == b'\\' && !escaped;
    }
    Err("the string does not end on this line".into())
}
