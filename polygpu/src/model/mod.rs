//! What the compiler knows about loops, as plain data: SCoPs, dependences and schedules.
//!
//! [`Program::scops`](crate::Program::scops) gives them, and [`Program::set_schedule`](crate::Program::set_schedule)
//! takes a [`Schedule`] back. Statements, arrays and accesses refer to each other by their positions in their lists.

mod dependence;
mod expr;
mod schedule;

use std::fmt;

use polygpu_ir::{Loc, Type};
use polygpu_schedule::{Analysis, Scheduled};
use polygpu_scop as scop;

pub use dependence::{Dependence, DependenceKind};
pub use expr::Expr;
pub use polygpu_poly::Operator;
pub use schedule::{Loop, Schedule, ScheduleError};

/// A place in the source. For a module that was built without locations, it is a place in the module's text form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// A static control part: neighbouring loop nests whose bounds and subscripts are affine.
///
/// Its `Display` form is that of `--emit=scop`, which also lists what is checked at run time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scop {
    /// The function that holds it.
    pub function: String,
    /// Its first loop.
    pub location: Location,
    /// The names of the integers that are fixed during a run, in the order of [`Expr::Parameter`].
    pub parameters: Vec<String>,
    pub arrays: Vec<Array>,
    pub statements: Vec<Statement>,
    pub dependences: Vec<Dependence>,
    /// The source's loops as they are written, all sequential.
    pub source_order: Schedule,
    /// How it runs on the device, or why it does not. The parts of one that does not may be SCoPs of their own.
    pub plan: Result<Plan, String>,
    pub(crate) key: u64,
    text: String,
}

/// Memory that statements access. Scalars that pass from one statement to another are arrays too.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Array {
    pub name: String,
    /// The bytes between subscripts of each dimension.
    pub strides: Vec<Expr>,
    /// It is the SCoP's own, and is never copied.
    pub is_local: bool,
}

/// A store, with the computation of its value.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Statement {
    pub location: Location,
    /// The names of the enclosing loops' counters, outermost first, in the order of [`Expr::Counter`].
    pub counters: Vec<String>,
    /// The condition on counters and parameters under which it runs.
    pub domain: Expr,
    pub accesses: Vec<Access>,
}

/// A load or a store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    pub location: Location,
    pub array: usize,
    pub ty: Type,
    pub is_write: bool,
    /// It depends on data whether it happens.
    pub is_conditional: bool,
    /// Counters past the statement's own are those of loops inside it.
    pub subscripts: Vec<Expr>,
    /// As in `a[i][j + 1]`.
    pub text: String,
}

/// How a SCoP runs on the device. Its `Display` form is that of `--emit=schedule`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The SCoP's arrays, and then those that transformations have added.
    pub arrays: Vec<Array>,
    /// The SCoP's statements as transformations have left them, and then those that they have added.
    pub statements: Vec<Statement>,
    /// The order of these statements.
    pub schedule: Schedule,
    pub kernels: Vec<Kernel>,
    text: String,
}

/// One kernel of a [`Plan`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    pub location: Location,
    /// Which of the plan's statements it runs.
    pub statements: Vec<usize>,
    /// The threads of one block.
    pub block: [u32; 3],
}

impl Location {
    pub(crate) fn of(loc: Loc, files: &[String]) -> Location {
        Location { file: files.get(loc.file as usize).cloned().unwrap_or_default(), line: loc.line, column: loc.column }
    }
}

impl Scop {
    pub(crate) fn of(
        key: u64,
        function: &str,
        scop: &scop::Scop,
        analysis: &Analysis,
        files: &[String],
    ) -> polygpu_poly::Result<Scop> {
        Ok(Scop {
            function: function.to_owned(),
            location: Location::of(scop.function.loc, files),
            parameters: scop.parameters.iter().map(|parameter| parameter.name.clone()).collect(),
            arrays: arrays(scop),
            statements: statements(scop, files)?,
            dependences: Dependence::list(scop, &analysis.dependences.0, files)?,
            source_order: Schedule::of(&scop.order),
            plan: Err(polygpu_poly::Error.to_string()),
            key,
            text: scop.to_string(),
        })
    }
}

impl Statement {
    /// The innermost counter of this name.
    pub fn counter(&self, name: &str) -> Option<Expr> {
        self.counters.iter().rposition(|counter| counter == name).map(Expr::Counter)
    }
}

impl Plan {
    pub(crate) fn of(scheduled: &Scheduled, files: &[String]) -> polygpu_poly::Result<Plan> {
        let Scheduled { scop, plan, tree, .. } = scheduled;
        let kernel = |kernel: &polygpu_schedule::Kernel| Kernel {
            location: Location::of(kernel.loc, files),
            statements: kernel.statements.clone(),
            block: kernel.block(),
        };
        Ok(Plan {
            arrays: arrays(scop),
            statements: statements(scop, files)?,
            schedule: Schedule::of(tree),
            kernels: plan.kernels.iter().map(kernel).collect(),
            text: plan.describe(scop),
        })
    }
}

fn arrays(scop: &scop::Scop) -> Vec<Array> {
    let array = |array: &scop::Array| Array {
        name: array.name.clone(),
        strides: array.strides.iter().map(Expr::of).collect(),
        is_local: !array.is_on_host(),
    };
    scop.arrays.iter().map(array).collect()
}

fn statements(scop: &scop::Scop, files: &[String]) -> polygpu_poly::Result<Vec<Statement>> {
    let statement = |(index, statement): (usize, &scop::Statement)| {
        let access = |access: &scop::Access| Access {
            location: Location::of(scop.function[access.inst].loc, files),
            array: access.array,
            ty: access.ty,
            is_write: access.is_write,
            is_conditional: access.conditional,
            subscripts: access.subscripts.iter().map(Expr::of).collect(),
            text: scop.describe_access(index, access),
        };
        Ok(Statement {
            location: Location::of(statement.loc, files),
            counters: statement.loops.iter().map(|&looping| scop.loops[looping].name.clone()).collect(),
            domain: Expr::of(&statement.domain.condition()?),
            accesses: statement.accesses.iter().map(access).collect(),
        })
    };
    scop.statements.iter().enumerate().map(statement).collect()
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Scop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
