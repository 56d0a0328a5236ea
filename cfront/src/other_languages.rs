//! What can be said of preprocessed text that is not C.

use polygpu_ir::Diagnostic;

use crate::source::Source;

/// An error for each OpenMP `target` construct, and the paths that they refer to. `declare target` runs nothing.
pub fn refuse_target_constructs(preprocessed: &[u8], message: &str) -> (Vec<Diagnostic>, Vec<String>) {
    let source = Source::new(preprocessed);
    let constructs = source.pragmas.iter().filter(|pragma| pragma.starts_with(&["omp", "target"]));
    (constructs.map(|pragma| Diagnostic::new(source.loc(pragma.span.start), message)).collect(), source.files.clone())
}
