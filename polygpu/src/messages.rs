//! What a compilation has to say beside its result.

use std::collections::HashSet;

use polygpu_ir::{Diagnostic, Remark, RemarkKind};
use serde_json::{Value, json};

#[derive(Clone, Debug, Default)]
pub struct Messages {
    /// The paths that locations refer to.
    pub files: Vec<String>,
    /// In source order, each once.
    pub remarks: Vec<Remark>,
    /// Loops that stay on the host through no fault of the source: a bug of ours, or a missing libclang.
    pub warnings: Vec<Diagnostic>,
    /// The IR after the passes in [`Options::print_after`](crate::Options::print_after).
    pub printed: String,
    /// The host compiler's warnings.
    pub from_host_compiler: String,
}

impl Messages {
    /// A loop inside a refused candidate is compiled again as part of a smaller one, and says the same again.
    pub(crate) fn put_in_order(&mut self) {
        let mut seen = HashSet::new();
        self.remarks.retain(|remark| seen.insert(remark.clone()));
        self.remarks.sort_by_key(|remark| remark.loc);
    }

    /// Each remark as one line of JSON, with its `file`, `line`, `column`, `pass`, `kind` and `message`.
    pub fn remarks_as_json_lines(&self) -> String {
        self.remarks.iter().map(|remark| format!("{}\n", self.remark_as_json(remark))).collect()
    }

    pub(crate) fn remark_as_json(&self, Remark { kind, pass, loc, message }: &Remark) -> Value {
        let (file, kind) =
            (self.files.get(loc.file as usize), if *kind == RemarkKind::Done { "done" } else { "missed" });
        json!({ "file": file, "line": loc.line, "column": loc.column, "pass": pass, "kind": kind, "message": message })
    }

    /// Each warning as `FILE:LINE:COL: warning: TEXT`, or as `polygpu: warning: TEXT` if it has no place.
    pub fn rendered_warnings(&self) -> impl Iterator<Item = String> {
        self.warnings.iter().map(|Diagnostic { loc, message }| {
            let place = if loc.line == 0 { "polygpu".to_owned() } else { loc.describe(&self.files) };
            format!("{place}: warning: {message}")
        })
    }
}
