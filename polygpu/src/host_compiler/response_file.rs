//! `@FILE` arguments, in the syntax that gcc and clang share.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::Error;

/// More than this many means that a file names itself.
const MOST_FILES: usize = 2000;

/// Replaces each `@FILE` by the words in it. One that cannot be read stays, for the host compiler to report.
pub fn expand(words: &[OsString]) -> Result<Vec<OsString>, Error> {
    let mut pending: Vec<OsString> = words.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::new(), 0);
    while let Some(word) = pending.pop() {
        match word.as_bytes().strip_prefix(b"@").and_then(|path| std::fs::read(OsStr::from_bytes(path)).ok()) {
            Some(_) if files == MOST_FILES => {
                return Err(Error::Unsupported(format!("too many response files at '{}'", word.display())));
            }
            Some(text) => {
                files += 1;
                pending.extend(split(&text).into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    Ok(expanded)
}

fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// The text of a response file that expands to `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes_survive_a_round_trip() {
        let words = split(b"-DA='x y'\r\n \"it's\" a\\ b '' \\\"\xff\\\\");
        let expected: [&[u8]; 5] = [b"-DA=x y", b"it's", b"a b", b"", b"\"\xff\\"];
        assert_eq!(words, expected.map(OsStr::from_bytes));
        assert_eq!(split(&join(&words)), words);
    }
}
