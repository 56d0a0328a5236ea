//! The preprocessed text as tokens, line markers and pragmas. Everything else refers to it by byte offset.

use std::ops::Range;

use polygpu_ir::Loc;
use rustc_hash::FxHashMap;

pub type Offset = u32;
pub type Span = Range<Offset>;

/// The kind of an identifier or keyword. Punctuation has its own byte as its kind, one character to a token.
pub const WORD: u8 = b'a';
const LITERAL: u8 = b'0';

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub start: Offset,
    pub end: Offset,
    pub kind: u8,
    pub in_system_header: bool,
}

/// Says that the physical line with index `first_line` is `line` of `file`.
struct Marker {
    first_line: u32,
    file: u32,
    line: u32,
}

pub struct Pragma {
    /// The whole line.
    pub span: Span,
    /// What follows `#pragma`, split at blanks and punctuation.
    pub words: Vec<String>,
}

impl Pragma {
    /// Its first two words, for remarks.
    pub fn name(&self) -> String {
        self.words[..self.words.len().min(2)].join(" ")
    }

    pub fn starts_with(&self, words: &[&str]) -> bool {
        self.words.len() >= words.len() && self.words.iter().zip(words).all(|(left, right)| left == right)
    }
}

pub struct Source<'t> {
    pub text: &'t [u8],
    pub tokens: Vec<Token>,
    pub pragmas: Vec<Pragma>,
    /// Every line that begins with `#`.
    pub directives: Vec<Span>,
    /// The main file is the first.
    pub files: Vec<String>,
    markers: Vec<Marker>,
    line_starts: Vec<Offset>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

/// The words of a pragma or an attribute. A word may hold `-`, `=` and `.`, as compiler options do.
pub fn split_words(text: &[u8]) -> Vec<String> {
    text.split(|&byte| !is_word_byte(byte) && !b"-=.".contains(&byte))
        .filter(|word| !word.is_empty())
        .map(|word| String::from_utf8_lossy(word).into_owned())
        .collect()
}

/// The end of the string or character literal that opens at `start`.
fn literal_end(text: &[u8], start: usize) -> usize {
    let mut position = start + 1;
    while position < text.len() && text[position] != text[start] && text[position] != b'\n' {
        position += if text[position] == b'\\' { 2 } else { 1 };
    }
    (position + 1).min(text.len())
}

/// What is between the quotes of a line marker's path, or of a string as libclang spells it.
pub fn unescape(mut quoted: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while !quoted.is_empty() {
        let (byte, length) = match *quoted {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, 4)
            }
            [b'\\', escaped, ..] => {
                let control = b"abtnvfr".iter().position(|&letter| letter == escaped);
                (control.map_or(escaped, |position| 7 + position as u8), 2)
            }
            _ => (quoted[0], 1),
        };
        bytes.push(byte);
        quoted = &quoted[length..];
    }
    bytes
}

/// The kind of the token at `start`, or none for a blank or a comment, and its end.
fn token_at(text: &[u8], start: usize) -> (Option<u8>, usize) {
    let until = |from: usize, stop: &[u8]| memchr::memmem::find(&text[from..], stop).map(|found| from + found);
    match text[start..] {
        [b' ' | b'\t'..=b'\r', ..] => (None, start + 1),
        [b'/', b'*', ..] => (None, until(start + 2, b"*/").map_or(text.len(), |close| close + 2)),
        [b'/', b'/', ..] | [b'#', ..] => (None, until(start, b"\n").unwrap_or(text.len())),
        [b'"' | b'\'', ..] => (Some(LITERAL), literal_end(text, start)),
        [b'<', b'%', ..] => (Some(b'{'), start + 2),
        [b'%', b'>', ..] => (Some(b'}'), start + 2),
        [b'<', b':', ..] => (Some(b'['), start + 2),
        [b':', b'>', ..] => (Some(b']'), start + 2),
        [first, ..] if is_word_byte(first) => {
            let is_number = first.is_ascii_digit();
            let mut end = start + 1;
            while end < text.len() && (is_word_byte(text[end]) || is_number && b".'".contains(&text[end])) {
                end += 1;
            }
            (Some(if is_number { LITERAL } else { WORD }), end)
        }
        _ => (Some(text[start]), start + 1),
    }
}

impl<'t> Source<'t> {
    pub fn new(text: &'t [u8]) -> Source<'t> {
        let line_starts = memchr::memchr_iter(b'\n', text).map(|newline| newline as Offset + 1);
        let mut source = Source {
            text,
            tokens: Vec::with_capacity(text.len() / 6),
            pragmas: Vec::new(),
            directives: Vec::new(),
            files: Vec::new(),
            markers: vec![Marker { first_line: 0, file: 0, line: 1 }],
            line_starts: std::iter::once(0).chain(line_starts).collect(),
        };
        source.scan();
        if source.files.is_empty() {
            source.files.push("<input>".into());
        }
        source
    }

    fn scan(&mut self) {
        let text = self.text;
        let mut file_numbers = FxHashMap::default();
        let (mut start, mut in_system_header) = (0, false);
        while start < text.len() {
            let (kind, end) = token_at(text, start);
            if text[start] == b'#' {
                let span = start as Offset..end as Offset;
                in_system_header = self.directive(span, &mut file_numbers).unwrap_or(in_system_header);
            }
            if let Some(kind) = kind {
                self.tokens.push(Token { start: start as Offset, end: end as Offset, kind, in_system_header });
            }
            start = end;
        }
    }

    /// Records a directive. For a line marker with a file, gives whether a system header follows.
    fn directive(&mut self, span: Span, file_numbers: &mut FxHashMap<&'t [u8], u32>) -> Option<bool> {
        self.directives.push(span.clone());
        let rest = self.slice(&span)[1..].trim_ascii_start();
        if let Some(words) = rest.strip_prefix(b"pragma") {
            self.pragmas.push(Pragma { span, words: split_words(words) });
            return None;
        }
        let rest = rest.strip_prefix(b"line").unwrap_or(rest).trim_ascii_start();
        let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let line = str::from_utf8(digits).ok()?.parse().ok()?;
        let mut marker = Marker { first_line: self.line_index(span.start) + 1, file: self.markers.last()?.file, line };
        let rest = rest.trim_ascii_start();
        let mut in_system_header = None;
        if rest.starts_with(b"\"") {
            let (path, flags) = rest.split_at(literal_end(rest, 0));
            marker.file = *file_numbers.entry(path).or_insert_with(|| {
                let bytes = unescape(path[1..].strip_suffix(b"\"").unwrap_or(&path[1..]));
                self.files.push(String::from_utf8_lossy(&bytes).into_owned());
                self.files.len() as u32 - 1
            });
            in_system_header = Some(flags.contains(&b'3'));
        }
        self.markers.push(marker);
        in_system_header
    }

    /// The tokens of a line that begins with `#`, after that.
    pub fn tokens_of_directive(&self, line: &Span) -> Vec<Token> {
        let (mut tokens, mut start) = (Vec::new(), line.start + 1);
        while start < line.end {
            let (kind, end) = token_at(&self.text[..line.end as usize], start as usize);
            tokens.extend(kind.map(|kind| Token { start, end: end as Offset, kind, in_system_header: false }));
            start = end as Offset;
        }
        tokens
    }

    fn line_index(&self, offset: Offset) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32 - 1
    }

    pub fn loc(&self, offset: Offset) -> Loc {
        let index = self.line_index(offset);
        let marker = &self.markers[self.markers.partition_point(|marker| marker.first_line <= index) - 1];
        let column = offset - self.line_starts[index as usize] + 1;
        Loc { file: marker.file, line: marker.line.saturating_add(index - marker.first_line), column }
    }

    pub fn slice(&self, span: &Span) -> &'t [u8] {
        &self.text[span.start as usize..span.end as usize]
    }

    pub fn spelling(&self, token: &Token) -> &'t [u8] {
        self.slice(&(token.start..token.end))
    }

    /// The index of the first token that starts at or after `offset`.
    pub fn token_index(&self, offset: Offset) -> usize {
        self.tokens.partition_point(|token| token.start < offset)
    }

    pub fn token_from(&self, offset: Offset) -> Option<&Token> {
        self.tokens.get(self.token_index(offset))
    }

    pub fn is_token_start(&self, offset: Offset) -> bool {
        self.token_from(offset).is_some_and(|token| token.start == offset)
    }

    pub fn spelling_from(&self, offset: Offset) -> &'t [u8] {
        self.token_from(offset).map_or(b"", |token| self.spelling(token))
    }

    pub fn tokens_in(&self, span: &Span) -> &[Token] {
        &self.tokens[self.token_index(span.start)..self.token_index(span.end.max(span.start))]
    }

    pub fn words_in<'s>(&'s self, span: &Span) -> impl Iterator<Item = &'t [u8]> + use<'s, 't> {
        self.tokens_in(span).iter().filter(|token| token.kind == WORD).map(|token| self.spelling(token))
    }

    /// The index of the bracket that closes the one at `open`, or of the last token.
    pub fn closing(&self, open: usize) -> usize {
        let mut depth = 0;
        let closes = |token: &Token| {
            match token.kind {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth -= 1,
                _ => {}
            }
            depth <= 0
        };
        self.tokens[open..].iter().position(closes).map_or(self.tokens.len() - 1, |length| open + length)
    }

    /// The `}` of the innermost block around an offset.
    pub fn end_of_block(&self, offset: Offset) -> Offset {
        let mut index = self.token_index(offset);
        while self.tokens.get(index).is_some_and(|token| token.kind != b'}') {
            index = self.closing(index) + 1;
        }
        self.tokens.get(index).map_or(Offset::MAX, |brace| brace.start)
    }

    pub fn pragmas_in(&self, span: &Span) -> &[Pragma] {
        let index = |offset| self.pragmas.partition_point(|pragma| pragma.span.start < offset);
        &self.pragmas[index(span.start)..index(span.end)]
    }

    /// The pragmas between the token at `offset` and the one before it.
    pub fn pragmas_before(&self, offset: Offset) -> &[Pragma] {
        let previous = self.token_index(offset).checked_sub(1).map_or(0, |index| self.tokens[index].end);
        self.pragmas_in(&(previous..offset))
    }

    /// The `for` and `while` keywords in a span, but for the `while (0)` of macros.
    pub fn loop_keywords(&self, span: &Span) -> impl Iterator<Item = Offset> {
        let is_loop = |tokens: &&[Token]| match self.spelling(&tokens[0]) {
            b"for" => true,
            b"while" => self.spelling(&tokens[2]) != b"0" || tokens[3].kind != b')',
            _ => false,
        };
        self.tokens_in(span).windows(4).filter(is_loop).map(|tokens| tokens[0].start)
    }
}
