//! All the `#pragma omp` lines of a file, and the form in which libclang sees them.
//!
//! With `-fopenmp`, libclang hides what a directive governs. So in its copy of the text each line becomes a *marker*,
//! `for(;;0 ,a[0,n] ,n )`, whose body is the governed statement. The clauses' expressions stay where they were, and
//! libclang gives them their types.

use std::collections::BTreeMap;

use super::{Clause, ClauseKind, Directive, Leaf, SelectorKind, parser};
use crate::ast::Obstacle;
use crate::outline::Outline;
use crate::source::{Offset, Pragma, Source, Span};

#[derive(Default)]
pub struct Directives {
    /// By where their lines start. An error matters only in device code, unless the line is about devices.
    lines: BTreeMap<Offset, Result<Directive, Obstacle>>,
    /// `requires` has made every atomic construct a fence too.
    pub orders_atomics: bool,
}

fn is_about_devices(pragma: &Pragma) -> bool {
    let starts: [&[&str]; 4] = [
        &["omp", "target"],
        &["omp", "declare", "target"],
        &["omp", "begin", "declare", "target"],
        &["omp", "end", "declare", "target"],
    ];
    starts.iter().any(|words| pragma.starts_with(words))
}

/// Why we cannot leave this line to the host compiler, though it is no device construct.
fn changes_device_code(pragma: &Pragma) -> Option<&'static str> {
    let mentions = |word: &str| pragma.words.iter().any(|found| found == word);
    if pragma.starts_with(&["omp", "declare", "mapper"]) {
        Some("`declare mapper` is not supported")
    } else if mentions("metadirective") && mentions("target") {
        Some("a `metadirective` that may choose `target` is not supported")
    } else if mentions("variant") && ["device", "target", "teams"].into_iter().any(mentions) {
        Some("a `declare variant` for devices is not supported")
    } else {
        None
    }
}

impl Directives {
    /// Empty for a file with no directive about devices, which is all the host compiler's.
    pub fn new(source: &Source) -> Result<Directives, Vec<Obstacle>> {
        let (mut directives, mut errors) = (Directives::default(), Vec::new());
        if !source.pragmas.iter().any(is_about_devices) {
            return Ok(directives);
        }
        for pragma in source.pragmas.iter().filter(|pragma| pragma.starts_with(&["omp"])) {
            let parsed = parser::parse(source, &pragma.span);
            if is_about_devices(pragma) || pragma.starts_with(&["omp", "requires"]) {
                errors.extend(parsed.as_ref().err().cloned());
            }
            errors.extend(changes_device_code(pragma).map(|message| Obstacle::new(pragma.span.start, message)));
            let is_ordering =
                |found: &Directive| found.has(Leaf::Requires) && found.clause(&ClauseKind::Ordering).is_some();
            directives.orders_atomics |= parsed.as_ref().is_ok_and(is_ordering);
            directives.lines.insert(pragma.span.start, parsed);
        }
        if errors.is_empty() { Ok(directives) } else { Err(errors) }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Those that have been understood.
    pub fn within(&self, span: &Span) -> impl Iterator<Item = &Directive> {
        self.lines.range(span.clone()).filter_map(|(_, parsed)| parsed.as_ref().ok())
    }

    pub fn all(&self) -> impl Iterator<Item = &Directive> {
        self.within(&(0..Offset::MAX))
    }

    pub fn first_error_within(&self, span: &Span) -> Option<&Obstacle> {
        self.lines.range(span.clone()).find_map(|(_, parsed)| parsed.as_ref().err())
    }

    /// The directive whose marker starts here.
    pub fn at(&self, offset: Offset) -> Option<&Directive> {
        self.lines.get(&offset)?.as_ref().ok()
    }

    /// Writes the markers into a copy of the text in which the lines are blank.
    pub fn write_markers(&self, source: &Source, outline: &Outline, text: &mut [u8]) {
        // A marker may take the place of its line's newline.
        let lines = self.all().filter(|directive| (directive.span.end as usize) < source.text.len());
        for directive in lines.filter(|directive| !outline.hides(directive.span.start)) {
            let mut write = |at: Offset, bytes: &[u8]| text[at as usize..][..bytes.len()].copy_from_slice(bytes);
            let is_in_body = outline.is_in_body(directive.span.start);
            match directive.leaves[0] {
                Leaf::DeclareReduction => write_combiner(source, directive, is_in_body, &mut write),
                Leaf::DeclareTarget | Leaf::EndDeclareTarget => {}
                _ if is_in_body => write_construct(source, directive, &mut write),
                _ => {}
            }
        }
    }
}

fn write_construct(source: &Source, directive: &Directive, write: &mut impl FnMut(Offset, &[u8])) {
    const OPENING: &[u8] = b"for(;;0";
    write(directive.span.start, OPENING);
    let mut end = directive.span.start + OPENING.len() as Offset;
    for span in directive.operands() {
        write(span.start - 1, b",");
        write(span.start, source.slice(span));
        end = span.end;
    }
    write(end, if directive.stands_alone() { b");" } else { b")" });
    for selector in directive.items().flat_map(|(_, item)| &item.selectors) {
        match &selector.kind {
            SelectorKind::Section { lower: Some(_), colon, length: Some(_) } => write(*colon, b","),
            SelectorKind::Section { lower: None, colon, length: None } => write(*colon, b"0"),
            SelectorKind::Section { colon, .. } => write(*colon, b" "),
            _ => {}
        }
    }
}

/// What the markers of `declare reduction` have no room to spell out. The last takes the place of `initializer`.
pub const MARKER_MACROS: [&str; 5] = [
    "-D__polygpu_block(type)={ __typeof__(type) omp_in, omp_out, omp_orig, omp_priv;",
    "-D__polygpu_function(type)=void __polygpu_name(__COUNTER__)(void) __polygpu_block(type)",
    "-D__polygpu_name(number)=__polygpu_paste(number)",
    "-D__polygpu_paste(number)=__polygpu_reduction_##number",
    "-D__polygpu_v=__typeof__(omp_in) omp_value",
];

/// `{ type omp_in, omp_out, omp_orig, omp_priv; combiner; initializer; }`, which at file scope is a function's body.
/// Since `omp_priv = value` may have braces, it becomes the declaration of a fifth variable.
fn write_combiner(source: &Source, directive: &Directive, is_in_body: bool, write: &mut impl FnMut(Offset, &[u8])) {
    let first = &directive.clauses[0];
    let ClauseKind::Combiner { ty, .. } = &first.kind else { return };
    let opening: &[u8] = if is_in_body { b"__polygpu_block(" } else { b"__polygpu_function(" };
    write(directive.span.start, &[opening, source.slice(ty), b")"].concat());
    for span in directive.operands() {
        write(span.start, &[source.slice(span), b";"].concat());
    }
    write(directive.span.end, b"}");
    if let Some(Clause { span, expression: Some(value), .. }) = directive.clause(&ClauseKind::Initializer)
        && let Some(rest) = source.slice(value).strip_prefix(b"omp_priv")
        && rest.trim_ascii_start().starts_with(b"=")
    {
        write(value.start, &[b' '; "omp_priv".len()]);
        write(span.start, b"__polygpu_v");
    }
}
