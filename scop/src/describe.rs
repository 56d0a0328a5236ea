//! The model as text, for `--emit=scop`.

use std::fmt::{self, Display};

use polygpu_poly::{Expr, Linear, Operator, Symbol};

use crate::paths::name_of;
use crate::polynomial::sum_of_products;
use crate::{Access, Array, AssumptionKind, Parameter, Scop, Storage};

pub(crate) fn symbol_name(parameters: &[Parameter], counters: &[&str], symbol: Symbol) -> String {
    match symbol {
        Symbol::Parameter(index) => parameters[index as usize].name.clone(),
        Symbol::Counter(depth) => counters.get(depth as usize).map_or_else(|| format!("i{depth}"), ToString::to_string),
        Symbol::Time(depth) => format!("t{depth}"),
        Symbol::Data(number) => format!("d{number}"),
    }
}

/// `expr` as a person would write it. Like terms are gathered, and a comparison has its innermost counter, or else its
/// first parameter, alone on one side.
pub(crate) fn tidied(expr: &Expr) -> Expr {
    let operand = |position: usize| tidied(&expr.operands()[position]);
    match expr {
        Expr::Binary(operator @ (Operator::AtMost | Operator::Equal), sides) => {
            let difference = (sides[0].clone() - sides[1].clone()).linear();
            let Some(Linear { mut coefficients, constant }) = difference else {
                return operand(0).apply(*operator, operand(1));
            };
            let has_counter = coefficients.keys().any(|symbol| !matches!(symbol, Symbol::Parameter(_)));
            let alone = if has_counter { coefficients.pop_last() } else { coefficients.pop_first() };
            let Some((symbol, factor)) = alone else { return Expr::Int(constant).apply(*operator, Expr::Int(0)) };
            let side = Expr::Int(factor.saturating_abs()) * Expr::Symbol(symbol);
            let rest = tidied(&(Expr::Int(-factor.signum()) * Linear { coefficients, constant }.expr()));
            if factor > 0 || *operator == Operator::Equal { side.apply(*operator, rest) } else { rest.at_most(side) }
        }
        Expr::Binary(Operator::Add | Operator::Sub | Operator::Mul, _) if let Some(sum) = expr.linear() => {
            let (counters, parameters): (Vec<_>, Vec<_>) =
                sum.coefficients.into_iter().partition(|(symbol, _)| !matches!(symbol, Symbol::Parameter(_)));
            let terms = counters.into_iter().chain(parameters).map(|(symbol, factor)| (factor, Expr::Symbol(symbol)));
            Expr::sum(terms, sum.constant)
        }
        Expr::Binary(operator, _) => operand(0).apply(*operator, operand(1)),
        Expr::Select(_) => operand(0).select(operand(1), operand(2)),
        _ => expr.clone(),
    }
}

impl Array {
    /// Its name without the number that tells it from an earlier array of the same name.
    pub fn source_name(&self) -> &str {
        self.name.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(&self.name, |it| it.0)
    }
}

impl Scop {
    /// `expr` with the names that a statement's loops have in the source.
    pub fn describe(&self, expr: &Expr, statement: Option<usize>) -> String {
        let counters = statement.map(|statement| self.counter_names(statement)).unwrap_or_default();
        tidied(expr).describe(&|symbol| match self.data_value(symbol) {
            Some(value) => name_of(&self.function, value).unwrap_or_else(|| "?".into()),
            None => symbol_name(&self.parameters, &counters, symbol),
        })
    }

    /// `expr` with the names that `name` has for some symbols.
    pub fn describe_with(&self, expr: &Expr, name: &dyn Fn(Symbol) -> Option<String>) -> String {
        tidied(expr).describe(&|symbol| name(symbol).unwrap_or_else(|| symbol_name(&self.parameters, &[], symbol)))
    }

    pub fn describe_access(&self, statement: usize, access: &Access) -> String {
        let subscripts =
            access.subscripts.iter().map(|subscript| format!("[{}]", self.describe(subscript, Some(statement))));
        self.arrays[access.array].name.clone() + &subscripts.collect::<String>()
    }

    /// `S1[i, j]`
    pub fn describe_statement(&self, statement: usize) -> String {
        format!("S{statement}[{}]", self.counter_names(statement).join(", "))
    }

    fn counter_names(&self, statement: usize) -> Vec<&str> {
        self.statements[statement].loops.iter().map(|&index| &*self.loops[index].name).collect()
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
                AssumptionKind::Never(condition) => writeln!(f, "{}", self.describe(&condition.negated(), None))?,
                AssumptionKind::Fits { value, .. } => writeln!(f, "{} does not wrap", self.describe(value, None))?,
            }
        }
        for (index, array) in self.arrays.iter().enumerate() {
            let strides: Vec<String> = array.strides.iter().map(|stride| self.describe(stride, None)).collect();
            match array.storage {
                Storage::Host { .. } => writeln!(f, "array {}, strides in bytes: {}", array.name, strides.join(", "))?,
                Storage::Device => writeln!(f, "device array {}", array.name)?,
                Storage::Local { depth, .. } => writeln!(f, "local {}, declared at loop depth {depth}", array.name)?,
            }
            for table in &array.tables {
                writeln!(f, "  a pointer is loaded after subscript {}", table.dimensions)?;
            }
            if matches!(array.storage, Storage::Host { .. }) && self.is_written(index) {
                writeln!(f, "assume: what is written of {} overlaps neither itself nor anything else", array.name)?;
            }
        }
        for (index, statement) in self.statements.iter().enumerate() {
            let domain =
                statement.domain.condition().map_or("too complex".into(), |domain| self.describe(&domain, Some(index)));
            writeln!(f, "statement {}, line {}: {domain}", self.describe_statement(index), statement.loc.line)?;
            for looping in statement.loops.iter().map(|&looping| &self.loops[looping]) {
                let Some(source_name) = looping.name.strip_suffix('\'') else { continue };
                let counter = self.function.block_params(self.function[looping.inst].blocks[0])[0];
                let value = sum_of_products(&self.counters[&counter]);
                writeln!(f, "  where {source_name} = {}", self.describe(&value, Some(index)))?;
            }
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
