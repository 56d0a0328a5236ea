//! Schedule trees, and the checks of one that the user supplies.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use polygpu_poly::{self as poly, Member, Operator, Symbol, Tree};
use polygpu_schedule::Dependences;
use polygpu_scop::Scop;

use super::{Dependence, Expr};

/// An order for the instances of statements.
///
/// Sequential loops down to the first parallel ones run on the host. Those parallel loops become the axes of a kernel,
/// and the compiler chooses their tiles. Below them each thread keeps the source's order.
///
/// ```
/// use polygpu::model::{Expr::Counter, Schedule};
///
/// // One launch for each diagonal of a nest of two loops.
/// let diagonal = Schedule::parallel(Counter(1), Schedule::Statement(0));
/// let wavefront = Schedule::sequential(Counter(0) + Counter(1), diagonal);
/// assert_eq!(wavefront.to_string(), "sequential S0: c0 + c1\n  parallel S0: c1\n    S0\n");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedule {
    Statement(usize),
    /// One after the other.
    Sequence(Vec<Schedule>),
    /// Nested loops that may be interchanged, and their body. No dependence may go backwards in any of them.
    Band(Vec<Loop>, Box<Schedule>),
}

/// One loop of a [`Schedule`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// For each statement in it, the iteration in which an instance runs, as an affine function of its counters.
    pub positions: BTreeMap<usize, Expr>,
    /// Its iterations may run at the same time.
    pub is_parallel: bool,
}

/// Why a [`Schedule`] is refused.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScheduleError {
    /// It runs the sink first, or both ends in parallel.
    #[error("the schedule violates a dependence: {0}")]
    Violates(Box<Dependence>),
    /// It gives both ends the same position in every loop.
    #[error("the schedule needs one more loop to keep a dependence: {0}")]
    LeavesUnordered(Box<Dependence>),
    #[error("the schedule lacks S{0}")]
    MissingStatement(usize),
    #[error("the schedule has S{0} twice")]
    RepeatedStatement(usize),
    #[error("the schedule has S{0}, which the SCoP lacks")]
    UnknownStatement(usize),
    #[error("a loop of the schedule has no position for S{0}")]
    MissingPosition(usize),
    #[error("the position `{position}` of S{statement} {fault}")]
    BadPosition { statement: usize, position: Expr, fault: &'static str },
    #[error("a band of the schedule has no loop")]
    EmptyBand,
    #[error("the schedule is for a SCoP that the program lacks")]
    UnknownScop,
    /// It is legal, but gives no kernels.
    #[error("the schedule cannot run on a device: {0}")]
    Unusable(String),
}

impl From<poly::Error> for ScheduleError {
    fn from(error: poly::Error) -> ScheduleError {
        ScheduleError::Unusable(error.to_string())
    }
}

impl Schedule {
    /// A parallel loop around `body`, with one position for all its statements.
    pub fn parallel(position: Expr, body: Schedule) -> Schedule {
        body.inside(position, true)
    }

    /// A sequential loop around `body`, with one position for all its statements.
    pub fn sequential(position: Expr, body: Schedule) -> Schedule {
        body.inside(position, false)
    }

    fn inside(self, position: Expr, is_parallel: bool) -> Schedule {
        let positions = self.statements().into_iter().map(|statement| (statement, position.clone())).collect();
        Schedule::Band(vec![Loop { positions, is_parallel }], Box::new(self))
    }

    /// The statements, in their order in the tree.
    pub fn statements(&self) -> Vec<usize> {
        match self {
            Schedule::Statement(statement) => vec![*statement],
            Schedule::Sequence(parts) => parts.iter().flat_map(Schedule::statements).collect(),
            Schedule::Band(_, body) => body.statements(),
        }
    }

    pub(super) fn of(tree: &Tree) -> Schedule {
        let looping = |member: &Member| Loop {
            positions: member.position.iter().map(|(&statement, position)| (statement, Expr::of(position))).collect(),
            is_parallel: member.parallel,
        };
        match tree {
            Tree::Statement(statement) => Schedule::Statement(*statement),
            Tree::Sequence(parts) => Schedule::Sequence(parts.iter().map(Schedule::of).collect()),
            Tree::Band(members, body) => {
                Schedule::Band(members.iter().map(looping).collect(), Schedule::of(body).into())
            }
        }
    }

    /// The tree for the scheduler, if this is a whole and legal schedule.
    pub(crate) fn check(
        &self,
        scop: &Scop,
        dependences: &Dependences,
        files: &[String],
    ) -> Result<Tree, ScheduleError> {
        if !scop.pauses.is_empty() {
            return Err(ScheduleError::Unusable(
                "the host must wait between the SCoP's steps, which fixes their order".into(),
            ));
        }
        let mut listed = BTreeSet::new();
        for statement in self.statements() {
            if statement >= scop.statements.len() {
                return Err(ScheduleError::UnknownStatement(statement));
            } else if !listed.insert(statement) {
                return Err(ScheduleError::RepeatedStatement(statement));
            }
        }
        let mut running = Vec::new();
        for statement in scop.order.statements() {
            if !scop.statements[statement].domain.is_empty()? {
                running.push(listed.take(&statement).ok_or(ScheduleError::MissingStatement(statement))?);
            }
        }
        let tree = self.to_tree(scop)?.restricted(&running);
        let violated = |tree: &Tree| Dependence::violated(scop, dependences, tree, files).map(|it| it.map(Box::new));
        let Some(unordered) = violated(&tree)? else { return Ok(tree) };
        Err(violated(&with_source_loops(&tree, scop))?
            .map_or(ScheduleError::LeavesUnordered(unordered), ScheduleError::Violates))
    }

    fn to_tree(&self, scop: &Scop) -> Result<Tree, ScheduleError> {
        let (loops, body) = match self {
            Schedule::Statement(statement) => return Ok(Tree::Statement(*statement)),
            Schedule::Sequence(parts) => {
                return parts.iter().map(|part| part.to_tree(scop)).collect::<Result<_, _>>().map(Tree::Sequence);
            }
            Schedule::Band(loops, _) if loops.is_empty() => return Err(ScheduleError::EmptyBand),
            Schedule::Band(loops, body) => (loops, body),
        };
        let member = |looping: &Loop| {
            let position = |statement: usize| {
                let given = looping.positions.get(&statement).ok_or(ScheduleError::MissingPosition(statement))?;
                let position = given.to_poly();
                match fault(&position, scop, statement) {
                    Some(fault) => Err(ScheduleError::BadPosition { statement, position: given.clone(), fault }),
                    None => Ok((statement, position)),
                }
            };
            let position = body.statements().into_iter().map(position).collect::<Result<_, _>>()?;
            Ok(Member { position, parallel: looping.is_parallel, ..Member::default() })
        };
        Ok(Tree::Band(loops.iter().map(member).collect::<Result<_, ScheduleError>>()?, body.to_tree(scop)?.into()))
    }

    fn write(&self, f: &mut fmt::Formatter, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        match self {
            Schedule::Statement(statement) => writeln!(f, "{indent}S{statement}"),
            Schedule::Sequence(parts) => parts.iter().try_for_each(|part| part.write(f, depth)),
            Schedule::Band(loops, body) => {
                for Loop { positions, is_parallel } in loops {
                    let positions = positions.iter().map(|(statement, position)| format!("S{statement}: {position}"));
                    let kind = if *is_parallel { "parallel" } else { "sequential" };
                    writeln!(f, "{indent}{kind} {}", positions.collect::<Vec<_>>().join(", "))?;
                }
                body.write(f, depth + 1)
            }
        }
    }
}

/// What keeps `position` from being an affine function of a statement's counters.
fn fault(position: &poly::Expr, scop: &Scop, statement: usize) -> Option<&'static str> {
    use poly::Expr::{Binary, Int, Symbol as Named};
    match (position, position.operands()) {
        (Int(_), _) => None,
        (&Named(Symbol::Counter(depth)), _) => {
            (depth as usize >= scop.statements[statement].depth()).then_some("uses a counter that the statement lacks")
        }
        (&Named(Symbol::Parameter(index)), _) => {
            (index as usize >= scop.parameters.len()).then_some("uses a parameter that the SCoP lacks")
        }
        (Binary(Operator::Add | Operator::Sub, _), operands)
        | (Binary(Operator::Mul, _), operands @ ([Int(_), _] | [_, Int(_)]))
        | (Binary(Operator::FloorDiv | Operator::FloorRem, _), operands @ [_, Int(1..)]) => {
            operands.iter().find_map(|operand| fault(operand, scop, statement))
        }
        _ => Some("is not a sum of constant multiples and of floor divisions by positive constants"),
    }
}

/// `tree`, with each statement inside all its own loops once more.
fn with_source_loops(tree: &Tree, scop: &Scop) -> Tree {
    match tree {
        &Tree::Statement(statement) => scop.order.restricted(&[statement]),
        Tree::Sequence(parts) => Tree::Sequence(parts.iter().map(|part| with_source_loops(part, scop)).collect()),
        Tree::Band(members, body) => Tree::Band(members.clone(), with_source_loops(body, scop).into()),
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write(f, 0)
    }
}
