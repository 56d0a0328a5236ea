//! Reductions in words.

use polygpu_ir::{self as ir, Diagnostic, Remarks};
use polygpu_scop::Scop;

use super::{Finder, Operator, Reduction, Role};

fn noun(operator: Operator) -> &'static str {
    use ir::Reduction::*;
    match operator {
        Operator::Fold(Add) => "sum",
        Operator::Fold(Mul) => "product",
        Operator::Fold(And) => "bitwise and",
        Operator::Fold(Or) => "bitwise or",
        Operator::Fold(Xor) => "exclusive or",
        Operator::Fold(SMin | UMin | FMin) => "minimum",
        Operator::Fold(SMax | UMax | FMax) => "maximum",
        Operator::Fold(LogicalAnd) | Operator::Truth(And) => "logical and",
        Operator::Fold(LogicalOr) | Operator::Truth(_) => "logical or",
        Operator::Choice(Some(rule)) => noun(Operator::Fold(rule.extreme())),
        Operator::Choice(None) => "last value",
    }
}

impl Reduction {
    /// As "the sum `s`, the first maximum `m` with `i`".
    pub(crate) fn results(&self, scop: &Scop) -> String {
        let name = |array: usize| format!("`{}`", scop.arrays[array].source_name());
        let variables = self.variables.iter().map(|variable| {
            let (key, noun) = (name(variable.cells[0].array), noun(variable.operator));
            let followers: Vec<String> = variable.cells[1..].iter().map(|cell| name(cell.array)).collect();
            match variable.operator {
                Operator::Choice(Some(rule)) if !followers.is_empty() => {
                    let which = if rule.takes_equal { "last" } else { "first" };
                    format!("the {which} {noun} {key} with {}", followers.join(" and "))
                }
                _ => format!("the {noun} {key}"),
            }
        });
        let tables = self
            .tables
            .iter()
            .map(|table| format!("the {} in each bin of {}", noun(table.operator), name(table.array)));
        let marks = self.marked.iter().map(|&array| format!("the marks in {}", name(array)));
        variables.chain(tables).chain(marks).collect::<Vec<_>>().join(", ")
    }

    /// What its kernel does, in one line.
    pub fn summary(&self, scop: &Scop) -> String {
        match self.role {
            Role::Accumulate(_) => {
                let mut text = format!(
                    "up to {} blocks of {} threads share {}",
                    self.most_blocks,
                    self.threads,
                    self.results(scop)
                );
                if self.rows.dimensions > 0 {
                    text += &match self.lanes {
                        1 => ", a row to a block".into(),
                        lanes => format!(", {lanes} rows to a block"),
                    };
                }
                if !self.tables.is_empty() {
                    text += &format!("; up to {} bins in shared memory", self.shared_bins);
                }
                text
            }
            Role::Gather(table) => {
                format!("combines the blocks' bins of `{}`", scop.arrays[self.tables[table].array].name)
            }
            Role::Finish(_) if self.variables.is_empty() => "one thread".into(),
            Role::Finish(_) => "combines the blocks' partial results".into(),
        }
    }
}

impl Finder<'_> {
    /// Names the flag that floating-point sums need: as part of `obstacle` for a nest that stays on the host.
    pub fn name_flag(&self, mut obstacle: Option<&mut Diagnostic>, remarks: &mut Remarks) {
        for (&statement, &array) in &self.kept_in_order {
            let (own, name) = (&self.scop.statements[statement], self.scop.arrays[array].source_name());
            let message = format!(
                "the floating-point reduction into `{name}` keeps the source's order, and would run in parallel with \
                 -fassociative-math or -ffast-math"
            );
            match obstacle.take_if(|obstacle| obstacle.loc == self.scop.loops[own.loops[0]].loc) {
                Some(obstacle) => obstacle.message += &format!("; {message}"),
                None => remarks.missed("reduction", own.loc, message),
            }
        }
    }
}
