//! Preprocessed C text to candidates in IR, and back to C text that calls the accepted ones.

mod ast;
#[allow(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]
mod clang;
mod dialect;
mod escape;
#[allow(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]
mod import;
mod liveness;
mod lower;
#[allow(dead_code)]
mod openmp;
mod outline;
mod pragmas;
mod rewrite;
mod search;
mod source;
mod types;

use polygpu_ir::{Diagnostic, Function, Module, Remarks};

pub use dialect::{Dialect, Machine};

/// A range of statements, outlined.
pub struct Candidate {
    /// At source level. The first function is the range, located at its first loop; its callees follow.
    pub module: Module,
    /// The C function in which the range is written.
    pub function: String,
}

/// What the C text needs to call a region.
pub struct Accepted {
    /// Machine code without relocations, for `i64 host(ptr runtime, ptr image, ptr outputs, inputs...)`.
    pub code: Vec<u8>,
    /// The encoded region image.
    pub image: Vec<u8>,
    /// A straight-line function from the candidate's parameters to the estimated work.
    pub size_test: Option<Function>,
}

/// Why a candidate stays on the host.
pub struct Refusal {
    pub obstacle: Diagnostic,
    /// Whether smaller ranges inside it are worth trying.
    pub try_parts: bool,
}

/// What became of a translation unit.
#[derive(Default)]
pub struct Outcome {
    /// Preprocessed C that calls the accepted regions; none when there is no such region.
    pub text: Option<Vec<u8>>,
    /// The paths that locations refer to, the same as in every candidate.
    pub files: Vec<String>,
    /// One missed remark for each loop that stays on the host.
    pub remarks: Remarks,
}

/// libclang is missing, too old or has failed.
#[derive(Debug)]
pub struct Error(pub String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Offers each candidate of a preprocessed translation unit to `compile`, outermost first.
pub fn offload(
    preprocessed: &[u8],
    dialect: &Dialect,
    compile: &mut dyn FnMut(&Candidate) -> Result<Accepted, Refusal>,
) -> Result<Outcome, Error> {
    if source::Offset::try_from(preprocessed.len()).is_err() {
        return Err(Error("the preprocessed text is larger than 4 GB".into()));
    }
    let source = source::Source::new(preprocessed);
    let outline = outline::Outline::new(&source);
    if !outline.has_loops() {
        return Ok(Outcome { files: source.files, ..Outcome::default() });
    }
    let (mut unit, searched) = import::import(&source, &outline, dialect)?;
    escape::mark(&mut unit, &source, dialect);
    let mut search = search::Search::new(&unit, &source, dialect, compile);
    searched.iter().for_each(|function| search.function(function));
    let text = (!search.regions.is_empty()).then(|| rewrite::rewrite(&source, dialect, &unit, &search.regions));
    Ok(Outcome { text, files: source.files.clone(), remarks: search.remarks })
}
