//! Keeps a small function inlinable although a size test and a cold call have been added to it.

use super::Region;
use crate::ast::{CFunction, Unit};
use crate::source::{Offset, Source, WORD};

/// About the longest body that a compiler inlines without being asked to.
const MOST_TOKENS: usize = 100;

/// The specifiers to insert before each such function's definition. They change neither its linkage nor its symbol.
pub fn hints(source: &Source, unit: &Unit, regions: &[Region]) -> Vec<(Offset, String)> {
    let functions =
        unit.functions.values().filter(|function| function.replaceable.is_none() && function.name != "main");
    let definitions = functions.filter_map(CFunction::imported);
    definitions
        .filter(|definition| regions.iter().any(|region| definition.span.contains(&region.span.start)))
        .filter(|definition| source.tokens_in(&definition.body.span).len() <= MOST_TOKENS)
        .filter_map(|definition| {
            let header = definition.span.start..definition.body.span.start;
            let has =
                |part: &str| source.words_in(&header).any(|word| memchr::memmem::find(word, part.as_bytes()).is_some());
            let hint = match source.token_from(header.start)?.kind {
                _ if has("inline") || has("noipa") || has("extern") || definition.is_variadic => return None,
                WORD if definition.is_exported => "__inline__ __attribute__((__gnu_inline__)) ",
                WORD if source.words_in(&header).any(|word| word == b"static") => "__inline__ ",
                _ => return None,
            };
            Some((header.start, hint.to_owned()))
        })
        .collect()
}
