//! Recognizes the statements with which code gives up: a failed `assert`, an error report, a jump to error handling.
//!
//! A region that meets one leaves the whole range to the original code, so a wrong guess costs only time. An ordinary
//! way out of a loop must not be taken for one, though: that region would never finish on the device.

use crate::ast::{Expr, ExprKind, Stmt, StmtKind, Unit};
use crate::source::Source;

const MAX_HELPER_DEPTH: usize = 2;

/// Parts of the names that people give to error handlers and their labels.
const ALARMING: [&str; 12] =
    ["abort", "assert", "die", "err", "error", "errx", "fail", "failed", "failure", "fatal", "panic", "trap"];

/// Splits at underscores and capitals.
fn is_alarming(name: &str) -> bool {
    let spaced: String =
        name.chars().flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain([letter])).collect();
    let mut parts = name.split('_').chain(spaced.split('_'));
    parts.any(|part| ALARMING.contains(&&*part.to_lowercase())) || name.ends_with("error")
}

pub struct ErrorExits<'a> {
    pub unit: &'a Unit,
    pub source: &'a Source<'a>,
}

impl ErrorExits<'_> {
    /// Whether this arm of an `if` is for errors only.
    pub fn is_arm(&self, arm: &Stmt) -> bool {
        self.ends_badly(arm, MAX_HELPER_DEPTH)
    }

    pub fn is_call(&self, call: &Expr) -> bool {
        self.calls_handler(call, MAX_HELPER_DEPTH)
    }

    fn calls_handler(&self, expr: &Expr, depth: usize) -> bool {
        let call = expr.unconverted();
        let ExprKind::Call(callee) = call.kind else { return false };
        let function = &self.unit.functions[callee];
        match (&function.definition, function.name.as_str()) {
            (Some(Ok(definition)), _) => depth > 0 && self.ends_badly(&definition.body, depth - 1),
            (None, "exit" | "_exit" | "_Exit" | "quick_exit") => !call.operands.iter().all(Expr::is_zero),
            (_, name) => is_alarming(name),
        }
    }

    fn ends_badly(&self, statement: &Stmt, depth: usize) -> bool {
        let Some((last, earlier)) = statement.as_sequence().split_last() else { return false };
        let complains = || {
            let words = earlier.iter().flat_map(|statement| self.source.words_in(&statement.span));
            words.into_iter().any(|word| word == b"stderr" || word == b"perror")
        };
        match &last.kind {
            StmtKind::Expr(expr) => self.calls_handler(expr, depth),
            StmtKind::Block(_) => self.ends_badly(last, depth),
            StmtKind::Once(body) => self.ends_badly(body, depth),
            // A helper that returns has not given up.
            _ if depth < MAX_HELPER_DEPTH => false,
            StmtKind::Return(value) => {
                let is_negative = |value: &Expr| value.unconverted().integer(self.unit).is_some_and(|code| code < 0);
                value.as_ref().is_some_and(is_negative) || complains()
            }
            StmtKind::Goto(_) => {
                self.source.words_in(&last.span).any(|word| is_alarming(&String::from_utf8_lossy(word))) || complains()
            }
            _ => false,
        }
    }
}
