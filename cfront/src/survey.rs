//! The loops and the spellings of a C text, found from its tokens alone, for those who show the source to its author.

use polygpu_ir::Loc;
use rustc_hash::FxHashMap;

use crate::outline::definitions;
use crate::source::{Source, Token, WORD};

/// A C text, preprocessed or as it was written.
pub struct Survey<'t> {
    source: Source<'t>,
    /// The tokens of each line of each file.
    lines: FxHashMap<(u32, u32), Vec<usize>>,
}

/// A `for`, `while` or `do` statement.
#[derive(Clone, Debug)]
pub struct SourceLoop {
    pub loc: Loc,
    /// Its last token.
    pub end: Loc,
    /// The variable that a `for` sets first.
    pub counter: Option<String>,
    pub function: String,
}

impl<'t> Survey<'t> {
    pub fn new(text: &'t [u8]) -> Survey<'t> {
        let (source, mut lines) = (Source::new(text), FxHashMap::<_, Vec<usize>>::default());
        for (index, token) in source.tokens.iter().enumerate() {
            let loc = source.loc(token.start);
            lines.entry((loc.file, loc.line)).or_default().push(index);
        }
        Survey { source, lines }
    }

    fn kind(&self, index: usize) -> u8 {
        self.source.tokens.get(index).map_or(0, |token| token.kind)
    }

    fn word(&self, index: usize) -> &'t [u8] {
        self.source.tokens.get(index).map_or(b"", |token| self.source.spelling(token))
    }

    fn loc(&self, index: usize) -> Loc {
        self.source.loc(self.source.tokens[index.min(self.source.tokens.len() - 1)].start)
    }

    fn closing(&self, open: usize) -> usize {
        if open < self.source.tokens.len() { self.source.closing(open) } else { open }
    }

    fn on_line(&self, loc: Loc) -> &[usize] {
        self.lines.get(&(loc.file, loc.line)).map_or(&[], Vec::as_slice)
    }

    fn token_at(&self, loc: Loc) -> Option<usize> {
        self.on_line(loc).iter().copied().find(|&index| self.loc(index) == loc)
    }

    /// The tokens with one blank wherever the text has a gap.
    fn text(&self, tokens: &[Token]) -> String {
        let (mut text, mut end) = (Vec::new(), tokens.first().map_or(0, |first| first.start));
        for token in tokens {
            text.extend((token.start != end).then_some(b' ').iter().chain(self.source.spelling(token)));
            end = token.end;
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    /// The tokens of the line that `loc` is in.
    pub fn line(&self, loc: Loc) -> String {
        self.text(&self.on_line(loc).iter().map(|&index| self.source.tokens[index]).collect::<Vec<_>>())
    }

    /// Every loop outside the system's headers, in the order of the text.
    pub fn loops(&self) -> Vec<SourceLoop> {
        let mut loops = Vec::new();
        for (function, body) in definitions(&self.source) {
            let mut tails = Vec::new();
            for index in self.source.token_index(body.start)..self.source.token_index(body.end) {
                let is_loop = match self.word(index) {
                    b"for" => true,
                    b"while" => !tails.contains(&index),
                    b"do" => {
                        let tail = self.statement_end(index + 1) + 1;
                        tails.push(tail);
                        self.word(tail + 2) != b"0" || self.kind(tail + 3) != b')'
                    }
                    _ => false,
                };
                loops.extend(is_loop.then(|| SourceLoop {
                    loc: self.loc(index),
                    end: self.loc(self.statement_end(index)),
                    counter: self.counter(index),
                    function: String::from_utf8_lossy(function).into_owned(),
                }));
            }
        }
        loops
    }

    fn counter(&self, keyword: usize) -> Option<String> {
        let stop = (keyword..self.closing(keyword + 1)).find(|&index| b"=;".contains(&self.kind(index)))?;
        let is_set = self.word(keyword) == b"for" && self.kind(stop) == b'=' && self.kind(stop - 1) == WORD;
        is_set.then(|| String::from_utf8_lossy(self.word(stop - 1)).into_owned())
    }

    /// The last token of the statement that begins at `first`.
    fn statement_end(&self, first: usize) -> usize {
        let after_header = || self.statement_end(self.closing(first + 1) + 1);
        match self.word(first) {
            _ if self.kind(first) == b'{' => self.closing(first),
            b"for" | b"while" | b"switch" => after_header(),
            b"if" => match after_header() {
                end if self.word(end + 1) == b"else" => self.statement_end(end + 2),
                end => end,
            },
            b"do" => self.closing(self.statement_end(first + 1) + 2) + 1,
            _ if self.kind(first) == WORD && self.kind(first + 1) == b':' => self.statement_end(first + 2),
            _ => {
                let mut index = first;
                while !matches!(self.kind(index), b';' | b'}' | 0) {
                    index = self.closing(index) + 1;
                }
                index
            }
        }
    }

    /// Where the token at `loc` of this preprocessed text stands in the `written` text, which begins with its line. None
    /// if a macro has made it.
    pub fn counterpart(&self, loc: Loc, written: &Survey) -> Option<Loc> {
        let token = self.token_at(loc)?;
        let alike = |survey: &Survey, loc| -> Vec<usize> {
            survey.on_line(loc).iter().copied().filter(|&index| survey.word(index) == self.word(token)).collect()
        };
        let (own, others) = (alike(self, loc), alike(written, Loc { file: 0, line: 1, column: 1 }));
        let position = own.iter().position(|&index| index == token).filter(|_| own.len() == others.len())?;
        Some(written.loc(others[position]))
    }

    /// The text of the lvalue whose load or store is located at `loc`: at its first token, or at its last member.
    pub fn access(&self, loc: Loc) -> Option<String> {
        let at = self.token_at(loc)?;
        let mut last = (at..).find(|&index| !b"*+-".contains(&self.kind(index)))?;
        last = matches!(self.kind(last), b'(' | WORD).then(|| self.closing(last))?;
        loop {
            last = match [1, 2].map(|ahead| self.kind(last + ahead)) {
                [b'[', _] => self.closing(last + 1),
                [b'.', WORD] => last + 2,
                [b'-', b'>'] => last + 3,
                [sign @ (b'+' | b'-'), next] if sign == next && self.kind(at) == b'*' => last + 2,
                _ => break,
            };
        }
        let mut first = at;
        while first > 2 && matches!([2, 1].map(|back| self.kind(first - back)), [_, b'.'] | [b'-', b'>']) {
            first -= if self.kind(first - 1) == b'.' { 2 } else { 3 };
            while b"])".contains(&self.kind(first)) {
                first = (0..first).rfind(|&open| self.closing(open) == first)?;
                first = first.checked_sub((self.kind(first) == b'[').into())?;
            }
        }
        Some(self.text(self.source.tokens.get(first..=last)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_is_spelt_whole_from_where_it_is_located() {
        let text = "x = 2 * a[i - 1][j] + s->p[k].y - *q++ * (*m)[i];";
        let survey = Survey::new(text.as_bytes());
        let at = |mark: &str| survey.access(Loc { file: 0, line: 1, column: text.find(mark).unwrap() as u32 + 1 });
        let spelt = ["a[", "y", "*q", "(*m"].map(|mark| at(mark).unwrap());
        assert_eq!(spelt, ["a[i - 1][j]", "s->p[k].y", "*q++", "(*m)[i]"]);
    }

    #[test]
    fn loops_end_with_their_statements() {
        let text = "void f() {\nfor (i = 0;;) if (a) b;\nelse c;\ndo\nx;\nwhile (y);\ndo {} while (0);\nwhile (z);\n}";
        let loops = Survey::new(text.as_bytes()).loops();
        let found: Vec<_> = loops.iter().map(|it| (it.loc.line, it.end.line, it.counter.as_deref())).collect();
        assert_eq!(found, [(2, 3, Some("i")), (4, 6, None), (8, 8, None)]);
    }
}
