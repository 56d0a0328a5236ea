//! Parallel reductions and histograms.
//!
//! They are found last, in what the schedule would leave to one thread or to a few, so that no better schedule is lost.
//!
//! ```text
//! s = 0                              accumulate   each thread runs its share of `for i` on an s of its own,
//! for i  { y[i] = ..; s += .. }  =>               and each block leaves one partial result
//! norm = sqrt(s)                     finish       s = 0; s += the partial results; norm = sqrt(s)
//! ```
//!
//! Shares depend only on the sizes of the loops, and are combined in a fixed order, so results repeat.

mod describe;
mod execution;
mod kernels;
mod neighbours;
mod nests;
mod operators;
mod terms;
mod time_loops;
mod variables;

use polygpu_ir::{self as ir, Binary, Compare, Inst, Op, Type, Value};
use polygpu_poly::{Ast, Bounds, Expr};

pub(crate) use kernels::{plan, settle};
pub(crate) use nests::{Finder, Nest};
pub(crate) use time_loops::{holds_reduction, keeps_source_loops};

/// One of the kernels of a reduction.
#[derive(Clone)]
pub struct Reduction {
    pub role: Role,
    /// Parallel loops around it, x first. Each of their points has results of its own. They count in the
    /// `Symbol::Time`s after those of the host loops.
    pub rows: Bounds,
    /// The loops that threads share, outermost first. They count in the symbols after those.
    pub steps: Bounds,
    pub threads: u32,
    pub warp_size: u32,
    /// How many rows lie side by side in a warp.
    pub lanes: u32,
    /// The steps are cut into parts, one for each block. A thread gets so many steps if there are few, and the launch
    /// so many blocks if there are many.
    pub least_steps: u32,
    pub most_blocks: u32,
    pub variables: Vec<Variable>,
    pub tables: Vec<Table>,
    /// Arrays in which the steps store one constant, in any order.
    pub marked: Vec<usize>,
    /// How many bins of each table a block has in shared memory.
    pub shared_bins: u32,
    /// The device array of 8-byte slots for partial results.
    pub partials: usize,
    /// Its slots for each cell, and for the position of each choice.
    pub slots_each: u32,
}

#[derive(Clone)]
pub enum Role {
    /// What a thread does in one step.
    Accumulate(Ast),
    /// Combines the blocks' copies of this table.
    Gather(usize),
    /// Combines the blocks' variables. One thread for each row runs the statements before and after that.
    Finish([Ast; 2]),
}

/// A few elements that are reduced together.
#[derive(Clone)]
pub struct Variable {
    pub operator: Operator,
    /// Only a choice has more than one: its key, and then the values that are taken with it.
    pub cells: Vec<Cell>,
    /// For a choice.
    pub watch: Option<Watch>,
    /// For a truth value: the rows and host loops in which some step may read it.
    pub is_reached: Expr,
}

#[derive(Clone, PartialEq)]
pub struct Cell {
    pub array: usize,
    pub ty: Type,
    pub subscripts: Vec<Expr>,
    /// The loads and stores that it serves, each with its statement.
    pub accesses: Vec<(usize, Inst)>,
}

/// An array of bins, of which each update picks one.
#[derive(Clone)]
pub struct Table {
    pub array: usize,
    pub ty: Type,
    /// Those that are the same in all updates of a launch, such as the member in an array of structs.
    pub subscripts: Vec<Option<Expr>>,
    pub operator: Operator,
    pub accesses: Vec<(usize, Inst)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Fold(ir::Reduction),
    /// `&&` or `||`, which is `And` or `Or` as long as the old value is 0 or 1.
    Truth(ir::Reduction),
    /// The values of one step are taken: of the best by a rule, or else of the last that has any.
    Choice(Option<Rule>),
}

/// When a candidate takes the place of a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    /// `candidate better key`, which is `<` or `>`.
    pub better: Compare,
    pub takes_equal: bool,
    /// A NaN takes the place of a number. That forgets all earlier steps, so the original code has to run then.
    pub takes_nan: bool,
    /// A number takes the place of a NaN.
    pub replaces_nan: bool,
    /// So does a NaN.
    pub renews_nan: bool,
}

/// How a thread tells that a step has changed its choice. Equal bits before and after do not say.
#[derive(Clone)]
pub struct Watch {
    /// The answer is known after this one.
    pub last_statement: usize,
    /// Operands are earlier positions here. The last one is the answer.
    pub formulas: Vec<Formula>,
}

#[derive(Clone)]
pub enum Formula {
    /// Whichever of these equal values the statements have used.
    Seen(Vec<Value>, Type),
    Apply(Op, Vec<usize>, Type),
    /// Whether the rule takes the second in place of the first.
    Beats([usize; 2]),
}

impl Rule {
    /// The minimum or maximum that it finds.
    pub fn extreme(self) -> ir::Reduction {
        match self.better {
            Compare::SLt => ir::Reduction::SMin,
            Compare::SGt => ir::Reduction::SMax,
            Compare::ULt => ir::Reduction::UMin,
            Compare::UGt => ir::Reduction::UMax,
            Compare::FLt => ir::Reduction::FMin,
            _ => ir::Reduction::FMax,
        }
    }
}

impl Operator {
    /// The bits that a partial result starts from.
    pub fn neutral(self, ty: Type) -> i64 {
        match self {
            // Only -0 leaves both zeros as they are.
            Operator::Fold(ir::Reduction::Add) if ty.is_float() => ty.wrap(1 << (ty.bits() - 1)),
            Operator::Fold(reduction) => reduction.identity(ty),
            Operator::Truth(reduction) => (reduction == ir::Reduction::And).into(),
            Operator::Choice(Some(rule)) if rule.replaces_nan => -1,
            Operator::Choice(Some(rule)) => rule.extreme().identity(ty),
            Operator::Choice(None) => 0,
        }
    }

    /// The atomic operation that does it, if there is one whose order leaves no trace.
    pub fn atomic(self, ty: Type) -> Option<Binary> {
        let Operator::Fold(reduction) = self else { return None };
        reduction.binary(ty).filter(|&op| ty.is_int() && op != Binary::Mul)
    }
}

impl Table {
    /// The dimensions that tell its bins apart.
    pub fn moving_dimensions(&self) -> impl Iterator<Item = usize> {
        (0..self.subscripts.len()).filter(|&dimension| self.subscripts[dimension].is_none())
    }

    /// Whether threads must take turns at a bin, for want of an atomic operation.
    pub fn takes_turns(&self) -> bool {
        self.operator.atomic(self.ty).is_none()
    }

    /// Whether blocks add their bins to the array itself, and leave nothing to gather.
    pub fn is_direct(&self) -> bool {
        !self.takes_turns() && self.ty.bits() >= 32
    }

    /// What a block keeps its bins in: atomic operations take whole words.
    pub fn bin_type(&self) -> Type {
        if self.ty.bits() < 32 && !self.takes_turns() { Type::I32 } else { self.ty }
    }

    /// Threads that take turns at a bin have a word beside it to claim it with.
    pub fn bin_bytes(&self) -> u32 {
        self.bin_type().bytes() + if self.takes_turns() { 4 } else { 0 }
    }
}

impl Reduction {
    /// The slots for all blocks' copies of a table that is gathered.
    pub const TABLE_SLOTS: u32 = 1 << 21;
    /// With more, too few blocks would have room for their copies.
    pub const MOST_GATHERED_BINS: u32 = 1 << 16;

    /// The first slot for a variable's cells, which its positions follow.
    pub fn variable_slot(&self, variable: usize) -> u32 {
        let fields = |variable: &Variable| variable.cells.len() as u32 + u32::from(variable.watch.is_some());
        self.variables[..variable].iter().map(fields).sum::<u32>() * self.slots_each
    }

    /// The first slot for a table's bins, which their claims follow.
    pub fn table_slot(&self, table: usize) -> u32 {
        let slots = |table: &Table| match table.takes_turns() {
            _ if table.is_direct() => 0,
            false => Self::TABLE_SLOTS / 2,
            true => Self::TABLE_SLOTS / 2 * 3,
        };
        self.variable_slot(self.variables.len()) + self.tables[..table].iter().map(slots).sum::<u32>()
    }

    /// Whether any of its kernels stores results in `array`.
    pub fn reduces_into(&self, array: usize) -> bool {
        let cells = self.variables.iter().flat_map(|variable| &variable.cells).map(|cell| cell.array);
        cells.chain(self.tables.iter().map(|table| table.array)).any(|own| own == array)
    }
}
