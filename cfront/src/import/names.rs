//! What the tokens say of names, also in the code that libclang does not see.

use rustc_hash::FxHashSet;

use crate::source::{Source, WORD};

/// The words whose address may be taken.
pub fn addressed<'a>(source: &Source<'a>) -> FxHashSet<&'a [u8]> {
    let mut words = FxHashSet::default();
    let mut follows_ampersand = false;
    for (index, token) in source.tokens.iter().enumerate() {
        if follows_ampersand && token.kind == WORD {
            words.insert(source.spelling(token));
            // Keywords such as `_Generic` and `__extension__` pass an lvalue on.
            if source.spelling(token).starts_with(b"_") && index + 1 < source.tokens.len() {
                words.extend(source.words_in(&(token.end..source.tokens[source.closing(index + 1)].end)));
            }
        }
        let is_logical = source.text[..token.end as usize].ends_with(b"&&");
        follows_ampersand = token.kind == b'&' && !is_logical || follows_ampersand && token.kind == b'(';
    }
    words
}

/// The symbols that an attribute, an `asm` label or a pragma gives another name, and the names that pragmas give.
pub fn aliased<'a>(source: &'a Source) -> FxHashSet<&'a [u8]> {
    let quoted = source.tokens.windows(3).filter(|tokens| tokens[1].kind == b'(').filter_map(|tokens| {
        let symbol = source.spelling(&tokens[2]).strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        let word = str::from_utf8(source.spelling(&tokens[0])).ok()?;
        matches!(word.trim_matches('_'), "alias" | "weakref" | "asm").then_some(symbol)
    });
    let pragmas = source.pragmas.iter().filter(|pragma| {
        pragma.starts_with(&["redefine_extname"])
            || pragma.starts_with(&["weak"]) && source.slice(&pragma.span).contains(&b'=')
    });
    quoted
        .chain(pragmas.flat_map(|pragma| &pragma.words[1..]).flat_map(|word| word.split('=')).map(str::as_bytes))
        .collect()
}
