//! The model as text, for `--emit=scop`.

use std::fmt::{self, Display};

use polygpu_poly::{Expr, Symbol};

use crate::{Access, AssumptionKind, Parameter, Scop, Storage};

pub(crate) fn symbol_name(parameters: &[Parameter], counters: &[&str], symbol: Symbol) -> String {
    match symbol {
        Symbol::Parameter(index) => parameters[index as usize].name.clone(),
        Symbol::Counter(depth) => counters.get(depth as usize).map_or_else(|| format!("i{depth}"), ToString::to_string),
        Symbol::Time(depth) => format!("t{depth}"),
    }
}

impl Scop {
    /// `expr` with the names that a statement's loops have in the source.
    pub fn describe(&self, expr: &Expr, statement: Option<usize>) -> String {
        let loops = statement.iter().flat_map(|&statement| &self.statements[statement].loops);
        let counters: Vec<&str> = loops.map(|&index| &*self.loops[index].name).collect();
        expr.describe(&|symbol| symbol_name(&self.parameters, &counters, symbol))
    }

    pub fn describe_access(&self, statement: usize, access: &Access) -> String {
        let subscripts =
            access.subscripts.iter().map(|subscript| format!("[{}]", self.describe(subscript, Some(statement))));
        self.arrays[access.array].name.clone() + &subscripts.collect::<String>()
    }

    /// `S1[i, j]`
    pub fn describe_statement(&self, statement: usize) -> String {
        let counters: Vec<&str> =
            self.statements[statement].loops.iter().map(|&index| &*self.loops[index].name).collect();
        format!("S{statement}[{}]", counters.join(", "))
    }
}

impl Display for Scop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<&str> = self.parameters.iter().map(|parameter| &*parameter.name).collect();
        writeln!(f, "parameters: {}", if names.is_empty() { "none".into() } else { names.join(", ") })?;
        for load in &self.invariant_loads {
            let manner = if load.speculative { ", probed" } else { "" };
            writeln!(f, "invariant load {}{manner}, context: {}", load.name, self.describe(&load.context, None))?;
        }
        for assumption in &self.assumptions {
            write!(f, "assume, for line {}: ", assumption.loc.line)?;
            match &assumption.kind {
                AssumptionKind::Never(condition) => writeln!(f, "not ({})", self.describe(condition, None))?,
                AssumptionKind::Fits { value, .. } => writeln!(f, "{} does not wrap", self.describe(value, None))?,
            }
        }
        for (index, array) in self.arrays.iter().enumerate() {
            let strides: Vec<String> = array.strides.iter().map(|stride| self.describe(stride, None)).collect();
            match array.storage {
                Storage::Host { .. } => writeln!(f, "array {}, strides in bytes: {}", array.name, strides.join(", "))?,
                Storage::Device => writeln!(f, "device array {}", array.name)?,
                Storage::Local { depth, .. } => {
                    writeln!(f, "local {}, new in each iteration of {depth} loops", array.name)?
                }
            }
            if matches!(array.storage, Storage::Host { .. })
                && self.accesses_to(index).any(|(_, access)| access.is_write)
            {
                writeln!(f, "assume: what is written of {} overlaps neither itself nor anything else", array.name)?;
            }
        }
        for (index, statement) in self.statements.iter().enumerate() {
            let domain =
                statement.domain.condition().map_or("too complex".into(), |domain| self.describe(&domain, Some(index)));
            writeln!(f, "statement {}, line {}: {domain}", self.describe_statement(index), statement.loc.line)?;
            for access in &statement.accesses {
                let verb = if access.is_write { "write" } else { "read" };
                write!(
                    f,
                    "  {}{verb} {}",
                    if access.conditional { "may " } else { "" },
                    self.describe_access(index, access)
                )?;
                match &access.guard {
                    Expr::Bool(true) => writeln!(f)?,
                    guard => writeln!(f, " if {}", self.describe(guard, Some(index)))?,
                }
            }
        }
        Ok(())
    }
}
