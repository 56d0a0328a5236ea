//! Preprocessed C text to candidates in IR, and back to C text that calls the accepted ones.

mod ast;
#[allow(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]
mod clang;
mod dialect;
mod error_exits;
mod escape;
mod harmless;
#[allow(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]
mod import;
mod liveness;
mod lower;
mod omp_host;
mod openmp;
mod other_languages;
mod outline;
mod pragmas;
mod rewrite;
mod search;
mod source;
mod surroundings;
mod survey;
mod types;

use polygpu_ir::{Diagnostic, Function, Module, Remarks};

pub use clang::load as load_libclang;
pub use dialect::{Dialect, Machine};
pub use omp_host::{CompiledDevice, DeviceSource, KernelSource, Linkable, TargetCompiler};
pub use openmp::{ConstructSynopsis, DeviceSynopsis, Motion, MovedItem};
pub use other_languages::refuse_target_constructs;
pub use rewrite::string_literal;
pub use search::MAX_NESTS;
pub use survey::{SourceLoop, Survey};

/// A range of statements, outlined.
pub struct Candidate {
    /// At source level. The first function is the range, located at its first loop; its callees follow.
    pub module: Module,
    /// The C function in which the range is written.
    pub function: String,
}

/// An encoded image. It is read only when the text is written, so its code may be made in the meantime.
pub type LazyImage = std::cell::LazyCell<Vec<u8>, Box<dyn FnOnce() -> Vec<u8>>>;

/// What the C text needs to call a region.
pub struct Accepted {
    /// Machine code without relocations, for `i64 host(ptr runtime, ptr image, ptr outputs, inputs...)`.
    pub code: Vec<u8>,
    pub image: LazyImage,
    /// A function without loops from the candidate's parameters to the estimated work.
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
    /// The `#pragma polygpu` lines that mean nothing.
    pub warnings: Vec<Diagnostic>,
    pub device: DeviceSynopsis,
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
    let mut outcome = Outcome { files: source.files.clone(), warnings: pragmas::faults(&source), ..Outcome::default() };
    match translate(&source, dialect, compile, targets.filter(|_| dialect.openmp), &mut outcome) {
        Ok(()) => {}
        Err(Failure::Library(error)) => return Err(error),
        Err(Failure::Errors(mut errors)) => {
            errors.sort_by_key(|error| error.at);
            outcome.errors.extend(errors.into_iter().map(|error| Diagnostic::new(source.loc(error.at), error.message)));
            outcome.errors.dedup();
        }
    }
    Ok(outcome)
}

enum Failure {
    Library(Error),
    Errors(Vec<ast::Obstacle>),
}

impl From<Vec<ast::Obstacle>> for Failure {
    fn from(errors: Vec<ast::Obstacle>) -> Failure {
        Failure::Errors(errors)
    }
}

fn translate(
    source: &source::Source,
    dialect: &Dialect,
    compile: &mut dyn FnMut(&Candidate) -> Result<Accepted, Refusal>,
    targets: Option<&mut dyn TargetCompiler>,
    outcome: &mut Outcome,
) -> Result<(), Failure> {
    let directives = if targets.is_some() { openmp::Directives::new(source)? } else { openmp::Directives::default() };
    let declarations = openmp::Declarations::new(source, &directives).map_err(|error| vec![error])?;
    let outline = outline::Outline::new(source, &directives, declarations);
    if !outline.has_loops() && directives.is_empty() {
        return Ok(());
    }
    let parsed = import::Parsed::new(source, &outline, &directives, dialect).map_err(Failure::Library)?;

    let mut device_unit = (!directives.is_empty()).then(|| parsed.for_device()).transpose()?;
    device_unit.iter_mut().for_each(|unit| escape::mark(unit, source, dialect));
    let program = device_unit.as_ref().map(|unit| openmp::translate(unit, source, &directives, dialect)).transpose()?;
    let device_code = program.as_ref().map(openmp::Program::device_code).unwrap_or_default();
    outcome.device = program.as_ref().map(|program| program.synopsis(source)).unwrap_or_default();

    let (mut unit, searched) = if outline.has_loops() { parsed.for_search() } else { Default::default() };
    escape::mark(&mut unit, source, dialect);
    let mut search = search::Search::new(&unit, source, dialect, &device_code, compile);
    searched.iter().for_each(|function| search.function(function));
    outcome.remarks = search.remarks;

    let spans: Vec<_> = search.regions.iter().map(|region| region.span.clone()).collect();
    let additions =
        program.zip(targets).map(|(program, targets)| omp_host::additions(source, dialect, &program, &spans, targets));
    match additions.transpose() {
        Ok(None) if spans.is_empty() => {}
        Ok(additions) => {
            let mut additions = additions.unwrap_or_default();
            additions.add_regions(source, dialect, &unit, &search.regions);
            outcome.text = Some(rewrite::rewrite(source, dialect, additions));
        }
        Err(error) => outcome.errors.push(error),
    }
    Ok(())
}
