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
mod omp_host;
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
pub use omp_host::{CompiledDevice, DeviceSource, KernelSource, Linkable, TargetCompiler};
use rewrite::Additions;
pub use rewrite::string_literal;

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
    /// Preprocessed C that calls the accepted regions and runs the device constructs; none when there are neither.
    pub text: Option<Vec<u8>>,
    /// The paths that locations refer to, the same as in every candidate.
    pub files: Vec<String>,
    /// One missed remark for each loop that stays on the host.
    pub remarks: Remarks,
    /// Why the OpenMP constructs cannot be compiled. With any, there is no text.
    pub errors: Vec<Diagnostic>,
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
    offload_with_openmp(preprocessed, dialect, compile, None)
}

/// As [`offload`], and under `-fopenmp` hands the device constructs to `targets`.
pub fn offload_with_openmp(
    preprocessed: &[u8],
    dialect: &Dialect,
    compile: &mut dyn FnMut(&Candidate) -> Result<Accepted, Refusal>,
    targets: Option<&mut dyn TargetCompiler>,
) -> Result<Outcome, Error> {
    if source::Offset::try_from(preprocessed.len()).is_err() {
        return Err(Error("the preprocessed text is larger than 4 GB".into()));
    }
    let source = source::Source::new(preprocessed);
    let outline = outline::Outline::new(&source);
    let (mut unit, searched) =
        if outline.has_loops() { import::import(&source, &outline, dialect)? } else { Default::default() };
    escape::mark(&mut unit, &source, dialect);
    let mut search = search::Search::new(&unit, &source, dialect, compile);
    searched.iter().for_each(|function| search.function(function));
    let mut outcome = Outcome { files: source.files.clone(), remarks: search.remarks, ..Outcome::default() };

    let spans: Vec<_> = search.regions.iter().map(|region| region.span.clone()).collect();
    let targets = targets.filter(|_| dialect.openmp);
    match targets.map_or(Ok(None), |targets| openmp_additions(&source, dialect, &spans, targets)) {
        Ok(None) if spans.is_empty() => {}
        Ok(additions) => {
            let mut additions = additions.unwrap_or_default();
            additions.add_regions(&source, dialect, &unit, &search.regions);
            outcome.text = Some(rewrite::rewrite(&source, dialect, additions));
        }
        Err(errors) => outcome.errors = errors,
    }
    Ok(outcome)
}

/// The text for a file's device constructs, if it has any. `regions` are the automatic ones.
fn openmp_additions(
    source: &source::Source,
    dialect: &Dialect,
    regions: &[source::Span],
    compiler: &mut dyn TargetCompiler,
) -> Result<Option<Additions>, Vec<Diagnostic>> {
    let program: Option<openmp::Program> = None;
    let additions = program.map(|program| omp_host::additions(source, dialect, &program, regions, compiler));
    additions.transpose().map_err(|error| vec![error])
}
