//! Splits the text into top-level declarations without parsing it, to spare libclang most of the headers.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::openmp::{Declarations, Declared, Directive, Directives};
use crate::source::{Offset, Source, Span, WORD, split_words};

/// A top-level declaration or function definition. An old-style definition falls into several, its body last.
#[derive(Default)]
pub struct Item<'t> {
    pub span: Span,
    /// The name of the one function that it declares, where that is plain to see.
    function: Option<&'t [u8]>,
    /// A function's body, with its braces.
    body: Option<Span>,
    attributes: Vec<Span>,
    pub in_system_header: bool,
    is_static: bool,
    is_inline: bool,
    /// libclang sees an empty body in its place.
    pub body_is_hidden: bool,
    is_hidden: bool,
}

pub struct Outline<'t> {
    items: Vec<Item<'t>>,
    /// The bodies in which to look for candidates.
    searched: Vec<Span>,
    declarations: Declarations<'t>,
}

/// Whether the parentheses after this word are no declarator's.
fn takes_parentheses(word: &[u8]) -> bool {
    let word = str::from_utf8(word).unwrap_or_default().trim_matches('_');
    matches!(word, "attribute" | "asm" | "typeof" | "typeof_unqual" | "Alignas" | "alignas" | "Atomic" | "BitInt")
}

/// Reads the item that begins at token `first`. Gives the index of its last token too.
fn read_item<'t>(source: &Source<'t>, first: usize) -> (Item<'t>, usize) {
    let tokens = &source.tokens;
    let kind = |index: usize| tokens.get(index).map_or(0, |token| token.kind);
    let mut item = Item::default();
    let (mut has_parameters, mut has_initializer, mut is_plain) = (false, false, true);
    let mut index = first;
    loop {
        let opens = matches!(kind(index), b'(' | b'[' | b'{');
        let last = if opens { source.closing(index) } else { index };
        let span = tokens[index].start..tokens[last].end;
        let previous = if index > first { source.spelling(&tokens[index - 1]) } else { b"" };
        match kind(index) {
            b'(' if previous.starts_with(b"__attribute") => item.attributes.push(span),
            b'[' if kind(index + 1) == b'[' => item.attributes.push(span),
            b'(' if !takes_parentheses(previous) => {
                let follows_name = index > first && kind(index - 1) == WORD;
                is_plain &= follows_name && !has_parameters && kind(index + 1) != b'*';
                item.function = Some(previous);
                has_parameters = true;
            }
            b'{' if index == first || has_parameters && !has_initializer => item.body = Some(span),
            b'=' => (has_initializer, is_plain) = (true, false),
            b'{' | b',' => is_plain = false,
            WORD => match source.spelling(&tokens[index]) {
                b"static" => item.is_static = true,
                b"inline" | b"__inline" | b"__inline__" => item.is_inline = true,
                b"typedef" => is_plain = false,
                _ => {}
            },
            _ => {}
        }
        if item.body.is_some() || kind(index) == b';' || last + 1 == tokens.len() {
            item.span = tokens[first].start..tokens[last].end;
            item.in_system_header = tokens[last].in_system_header;
            item.function = item.function.filter(|_| is_plain);
            return (item, last);
        }
        index = last + 1;
    }
}

fn read_items<'t>(source: &Source<'t>) -> Vec<Item<'t>> {
    let (mut items, mut next) = (Vec::new(), 0);
    while next < source.tokens.len() {
        let (item, last) = read_item(source, next);
        items.push(item);
        next = last + 1;
    }
    items
}

/// The name and the body of each function outside the system's headers. A name that is not plain to see is empty.
pub fn definitions<'t>(source: &Source<'t>) -> impl Iterator<Item = (&'t [u8], Span)> {
    let own = read_items(source).into_iter().filter(|item| !item.in_system_header);
    own.filter_map(|item| Some((item.function.unwrap_or_default(), item.body?)))
}

impl<'t> Outline<'t> {
    pub fn new(source: &Source<'t>, directives: &Directives, declarations: Declarations<'t>) -> Outline<'t> {
        let mut outline = Outline { items: read_items(source), searched: Vec::new(), declarations };
        let in_clauses: FxHashSet<&[u8]> = (directives.all().flat_map(|found| source.tokens_of_directive(&found.span)))
            .map(|token| source.spelling(&token))
            .collect();
        let is_wanted = |item: &Item| {
            item.function.is_some_and(|name| {
                let declared = outline.declarations.find(name, item.span.start, item.in_system_header);
                in_clauses.contains(name) || declared == Some(Declared::To)
            })
        };
        // The definition of a function whose prototype is `declare target` is wanted too.
        let wanted: FxHashSet<&[u8]> =
            outline.items.iter().filter(|item| is_wanted(item)).filter_map(|item| item.function).collect();
        let is_wanted = |item: &Item| item.function.is_some_and(|name| wanted.contains(name));
        let is_emitted = outline
            .reachable(source, |_, item| !item.in_system_header && !is_optional(source, item) || is_wanted(item));
        let is_searched: Vec<bool> = (outline.items.iter().zip(&is_emitted))
            .map(|(item, &is_emitted)| {
                let has_loop = |body| source.loop_keywords(body).next().is_some();
                is_emitted && !item.in_system_header && item.body.as_ref().is_some_and(has_loop)
            })
            .collect();
        let is_needed = outline.reachable(source, |index, item| {
            let has_constructs = is_emitted[index] && directives.within(&item.span).any(Directive::is_for_device);
            is_searched[index] || item.function.is_none() || has_constructs || is_wanted(item)
        });
        let mentioned: FxHashSet<&[u8]> = (outline.items.iter().filter(|item| !item.in_system_header))
            .flat_map(|item| source.words_in(&item.span))
            .collect();
        for (index, item) in outline.items.iter_mut().enumerate() {
            item.body_is_hidden = !is_needed[index];
            item.is_hidden = !is_needed[index]
                && item.in_system_header
                && item.function.is_some_and(|name| !mentioned.contains(name));
            outline.searched.extend(item.body.clone().filter(|_| is_searched[index]));
        }
        outline
    }

    /// For each item, whether it is a root or declares a function that a reachable item names.
    fn reachable(&self, source: &Source<'t>, is_root: impl Fn(usize, &Item) -> bool) -> Vec<bool> {
        let mut unreached: FxHashMap<&[u8], Vec<usize>> = FxHashMap::default();
        let mut pending = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            if is_root(index, item) {
                pending.push(index);
            } else if let Some(name) = item.function {
                unreached.entry(name).or_default().push(index);
            }
        }
        let mut reached = vec![false; self.items.len()];
        while let Some(index) = pending.pop() {
            reached[index] = true;
            let words = source.words_in(&self.items[index].span);
            pending.extend(words.filter_map(|word| unreached.remove(word)).flatten());
        }
        reached
    }

    pub fn has_loops(&self) -> bool {
        !self.searched.is_empty()
    }

    pub fn searched(&self) -> &[Span] {
        &self.searched
    }

    pub fn declarations(&self) -> &Declarations<'t> {
        &self.declarations
    }

    pub fn is_in_body(&self, offset: Offset) -> bool {
        !self.items.is_empty() && self.item_at(offset).body.as_ref().is_some_and(|body| body.contains(&offset))
    }

    /// Whether an offset is in the body of a function that nothing needs.
    pub fn hides(&self, offset: Offset) -> bool {
        self.is_in_body(offset) && self.item_at(offset).body_is_hidden
    }

    pub fn item_at(&self, offset: Offset) -> &Item<'t> {
        &self.items[self.items.partition_point(|item| item.span.start <= offset).saturating_sub(1)]
    }

    /// What libclang parses: the text with blanks for all that it need not see, so that offsets stay the same.
    pub fn text_to_parse(&self, source: &Source, directives: &Directives) -> Vec<u8> {
        let mut text = source.text.to_vec();
        let mut blank = |span: &Span| text[span.start as usize..span.end as usize].fill(b' ');
        source.directives.iter().for_each(&mut blank);
        for item in &self.items {
            match &item.body {
                _ if item.is_hidden => blank(&item.span),
                Some(body) if item.body_is_hidden => {
                    if let [open, .., close] = source.tokens_in(body) {
                        blank(&(open.end..close.start));
                    }
                }
                _ => {}
            }
        }
        for pragma in &source.pragmas {
            if [&["pack"][..], &["ms_struct"], &["GCC", "visibility"]].iter().any(|words| pragma.starts_with(words)) {
                let line = pragma.span.start.saturating_sub(1) as usize..text.len().min(pragma.span.end as usize + 1);
                text[line.clone()].copy_from_slice(&source.text[line]);
            }
        }
        directives.write_markers(source, self, &mut text);
        text
    }
}

/// Whether this is a helper that the host compiler drops when nothing calls it.
fn is_optional(source: &Source, item: &Item) -> bool {
    item.function.is_some()
        && item.is_static
        && (item.is_inline || source.loc(item.span.end - 1).file != 0)
        && !["used", "constructor", "destructor"].iter().any(|name| item.has_attribute(source, name))
}

impl Item<'_> {
    pub fn has_attribute(&self, source: &Source, name: &str) -> bool {
        !self.attributes_named(source, name).is_empty()
    }

    /// The arguments of each attribute of this name, outside its body and parameters.
    pub fn attributes_named(&self, source: &Source, name: &str) -> Vec<Vec<String>> {
        let tokens = self.attributes.iter().flat_map(|span| source.tokens_in(span));
        tokens
            .filter(|token| str::from_utf8(source.spelling(token)).is_ok_and(|word| word.trim_matches('_') == name))
            .map(|token| {
                let next = source.token_index(token.end);
                let has_arguments = source.tokens.get(next).is_some_and(|next| next.kind == b'(');
                let end = if has_arguments { source.tokens[source.closing(next)].end } else { token.end };
                split_words(source.slice(&(token.end..end)))
            })
            .collect()
    }
}
