//! Parses one `#pragma omp` line. Expressions are only delimited here; libclang parses them.

use super::*;
use crate::ast::Obstacle;
use crate::source::{Offset, Source, Span, Token, WORD};

pub(super) type Parsed<T> = Result<T, Obstacle>;

/// The directives that combine with no other.
const SINGLE: [(&str, Leaf); 20] = [
    ("target data", Leaf::TargetData),
    ("target enter data", Leaf::TargetEnterData),
    ("target exit data", Leaf::TargetExitData),
    ("target update", Leaf::TargetUpdate),
    ("section", Leaf::Section),
    ("single", Leaf::Single),
    ("critical", Leaf::Critical),
    ("atomic", Leaf::Atomic),
    ("ordered", Leaf::Ordered),
    ("barrier", Leaf::Barrier),
    ("flush", Leaf::Flush),
    ("task", Leaf::Task),
    ("taskgroup", Leaf::Taskgroup),
    ("taskwait", Leaf::Taskwait),
    ("taskyield", Leaf::Taskyield),
    ("declare target", Leaf::DeclareTarget),
    ("begin declare target", Leaf::DeclareTarget),
    ("end declare target", Leaf::EndDeclareTarget),
    ("declare reduction", Leaf::DeclareReduction),
    ("requires", Leaf::Requires),
];

/// The others, each with those that it may follow.
const COMBINING: [(&str, Leaf, &[Leaf]); 11] = [
    ("target", Leaf::Target, &[]),
    ("teams", Leaf::Teams, &[Leaf::Target]),
    ("distribute", Leaf::Distribute, &[Leaf::Teams]),
    ("parallel", Leaf::Parallel, &[Leaf::Target, Leaf::Distribute]),
    ("for", Leaf::For, &[Leaf::Parallel]),
    ("simd", Leaf::Simd, &[Leaf::Target, Leaf::Distribute, Leaf::For, Leaf::Taskloop]),
    ("loop", Leaf::Loop, &[Leaf::Teams, Leaf::Parallel]),
    ("sections", Leaf::Sections, &[Leaf::Parallel]),
    ("master", Leaf::Master, &[Leaf::Parallel]),
    ("masked", Leaf::Master, &[Leaf::Parallel]),
    ("taskloop", Leaf::Taskloop, &[Leaf::Master]),
];

/// The tokens that are left of a line, or of a part of it.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'p> {
    source: &'p Source<'p>,
    rest: &'p [Token],
    /// Where the part ends.
    end: Offset,
}

impl<'p> Tokens<'p> {
    pub fn at(&self) -> Offset {
        self.rest.first().map_or(self.end, |token| token.start)
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(Obstacle::new(self.at(), message))
    }

    /// The text of the next token.
    pub fn peek(&self) -> &'p str {
        self.rest.first().and_then(|token| str::from_utf8(self.source.spelling(token)).ok()).unwrap_or_default()
    }

    /// Takes these tokens, which blanks separate in `text`, if all are next.
    pub fn eat(&mut self, text: &str) -> bool {
        let mut ahead = *self;
        let is_next = text.split(' ').all(|word| ahead.peek() == word && ahead.rest.split_off_first().is_some());
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// Takes the first of these choices that is next.
    pub fn choose<T: Clone>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(text, _)| self.eat(text)).map(|(_, meaning)| meaning.clone())
    }

    pub fn name(&mut self, what: &str) -> Parsed<Span> {
        match self.rest {
            [token, rest @ ..] if token.kind == WORD => {
                self.rest = rest;
                Ok(token.start..token.end)
            }
            _ => self.error(format!("expected {what}")),
        }
    }

    pub fn finish(&self) -> Parsed<()> {
        if self.is_empty() { Ok(()) } else { self.error(format!("unexpected `{}`", self.peek())) }
    }

    /// The position of the first token of this kind outside brackets. The colon of a conditional does not count.
    fn find(&self, kind: u8) -> Option<usize> {
        let (mut depth, mut conditionals) = (0, 0);
        self.rest.iter().position(|token| {
            let is_found = token.kind == kind && depth == 0 && (kind != b':' || conditionals == 0);
            match token.kind {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth -= 1,
                b'?' if depth == 0 => conditionals += 1,
                b':' if depth == 0 => conditionals -= 1,
                _ => {}
            }
            is_found
        })
    }

    /// If there is such a separator, takes it and gives what was before it.
    pub fn until(&mut self, separator: u8) -> Option<Tokens<'p>> {
        let (before, after) = self.rest.split_at(self.find(separator)?);
        self.rest = &after[1..];
        Some(Tokens { source: self.source, rest: before, end: after[0].start })
    }

    /// If the bracket `open` is next, takes all up to `close`, and gives what is between them.
    pub fn bracketed(&mut self, open: &str, close: u8) -> Parsed<Option<Tokens<'p>>> {
        let opening = *self;
        if !self.eat(open) {
            return Ok(None);
        }
        self.until(close).map_or_else(|| opening.error(format!("this `{open}` is not closed")), |inner| Ok(Some(inner)))
    }

    /// All the tokens, which must look like one expression.
    pub fn expression(self) -> Parsed<Span> {
        self.expression_without(b",:;")
    }

    /// All the tokens, as an expression that may have the comma operator.
    pub fn comma_expression(self) -> Parsed<Span> {
        self.expression_without(b":;")
    }

    fn expression_without(mut self, separators: &[u8]) -> Parsed<Span> {
        let ([first, .., last] | [first @ last]) = self.rest else { return self.error("expected an expression") };
        if let Some(position) = separators.iter().filter_map(|&separator| self.find(separator)).min() {
            self.rest = &self.rest[position..];
            self.finish()?;
        }
        Ok(first.start..last.end)
    }

    /// All the tokens, with no blanks between them.
    pub fn joined(self) -> String {
        self.rest.iter().map(|token| String::from_utf8_lossy(self.source.spelling(token))).collect()
    }

    fn optional_expression(self) -> Parsed<Option<Span>> {
        (!self.is_empty()).then(|| self.expression()).transpose()
    }

    /// All the tokens, as a list of items.
    pub fn items(mut self) -> Parsed<Vec<Item>> {
        let mut items = vec![self.item()?];
        while self.eat(",") {
            items.push(self.item()?);
        }
        self.finish().map(|()| items)
    }

    fn item(&mut self) -> Parsed<Item> {
        let name = self.name("the name of a variable")?;
        let mut item = Item { span: name.clone(), name, selectors: Vec::new() };
        loop {
            let start = self.at();
            let kind = if let Some(kind) = self.choose(&[(".", SelectorKind::Dot), ("- >", SelectorKind::Arrow)]) {
                item.span.end = self.name("the name of a member")?.end;
                kind
            } else if let Some(mut subscript) = self.bracketed("[", b']')? {
                item.span.end = subscript.end + 1;
                match subscript.until(b':') {
                    Some(lower) => SelectorKind::Section {
                        lower: lower.optional_expression()?,
                        colon: lower.end,
                        length: subscript.optional_expression()?,
                    },
                    None => subscript.expression().map(|_| SelectorKind::Element)?,
                }
            } else {
                return Ok(item);
            };
            item.selectors.push(Selector { span: start..item.span.end, kind });
        }
    }

    fn leaves(&mut self) -> Parsed<Vec<Leaf>> {
        if let Some(leaf) = self.choose(&SINGLE) {
            return Ok(vec![leaf]);
        }
        let mut leaves = Vec::new();
        loop {
            let may_follow = |outer: &[Leaf]| leaves.last().is_none_or(|last| outer.contains(last));
            match COMBINING.iter().find(|(word, _, outer)| may_follow(outer) && self.eat(word)) {
                Some(&(_, leaf, _)) => leaves.push(leaf),
                None if leaves.is_empty() => {
                    return self.error(format!("`#pragma omp {}` is not supported on the device", self.peek()));
                }
                None => break,
            }
        }
        if leaves.contains(&Leaf::Distribute) && leaves.contains(&Leaf::Parallel) && !leaves.contains(&Leaf::For) {
            return self.error("expected `for` after `distribute parallel`");
        }
        Ok(leaves)
    }
}

/// Parses a line that begins with `#pragma omp`.
pub fn parse(source: &Source, line: &Span) -> Parsed<Directive> {
    let all = source.tokens_of_directive(line);
    let mut tokens = Tokens { source, rest: &all, end: line.end };
    tokens.eat("pragma omp");
    let before = tokens.rest;
    let leaves = tokens.leaves()?;
    let words = before[..before.len() - tokens.rest.len()].iter();
    let name = words.map(|word| String::from_utf8_lossy(source.spelling(word))).collect::<Vec<_>>().join(" ");
    let mut directive = Directive { span: line.clone(), name, leaves, clauses: Vec::new() };
    while !tokens.is_empty() {
        let (start, word) = (tokens.at(), tokens.peek());
        let is_unnamed = word == "(" && directive.clauses.is_empty();
        let name_end = if is_unnamed { start } else { tokens.name("a clause")?.end };
        let arguments = tokens.bracketed("(", b')')?;
        let span = start..arguments.map_or(name_end, |arguments| arguments.end + 1);
        let clause = clauses::parse(&directive, if is_unnamed { "" } else { word }, span, arguments)?;
        directive.clauses.push(clause);
        tokens.eat(",");
    }
    clauses::check(&directive)?;
    map_reduced_sections(source, &mut directive);
    Ok(directive)
}

/// A reduction on a `target` maps its sections, unless the user has mapped their variables.
fn map_reduced_sections(source: &Source, directive: &mut Directive) {
    let is_mapped = |name: &Span| {
        let mapped = directive.items().filter(|(clause, _)| {
            matches!(clause.kind, ClauseKind::Map(_) | ClauseKind::IsDevicePtr | ClauseKind::HasDeviceAddr)
        });
        mapped.map(|(_, item)| source.slice(&item.name)).any(|mapped| mapped == source.slice(name))
    };
    let reduced = directive.items().filter(|(clause, _)| matches!(clause.kind, ClauseKind::Reduction(..)));
    let sections = reduced.map(|(_, item)| item).filter(|item| !item.selectors.is_empty() && !is_mapped(&item.name));
    let items: Vec<Item> = sections.cloned().collect();
    if directive.has(Leaf::Target) && !items.is_empty() {
        let (kind, end) = (ClauseKind::Map(Mapping::plain(MapType::ToFrom)), directive.span.end);
        directive.clauses.push(Clause { name: "map".into(), span: end..end, kind, items, expression: None });
    }
}
