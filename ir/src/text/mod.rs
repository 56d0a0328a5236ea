//! The `.loop` text form, which `docs/loop-format.md` describes.

mod body;
mod cursor;
mod lexer;
mod literal;
mod parser;
mod printer;
mod spelling;

pub(crate) use lexer::is_name_character;
pub use parser::{parse, parse_source};
pub(crate) use spelling::{FLAG_NAMES, mnemonic};

/// The number on the first line of a file.
const FORMAT_VERSION: u32 = 1;
