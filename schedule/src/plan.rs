//! What code generation is to build.

use std::collections::BTreeMap;

use polygpu_ir::{Inst, Loc, Type, Value};
use polygpu_poly::{Ast, Bounds, Expr, Symbol};

use crate::{Reduction, Stencil, Tile};

pub struct Plan {
    pub nodes: Vec<Node>,
    pub kernels: Vec<Kernel>,
    /// For each array of the SCoP. None for one that is private to threads.
    pub footprints: Vec<Option<Footprint>>,
    /// For each local that has any: its leading dimensions that count the iterations of host loops. Those iterations
    /// use one copy in turn.
    pub reused_dimensions: BTreeMap<usize, usize>,
}

pub enum Node {
    /// A sequential loop on the host. It counts in `Symbol::Time(d)`, where `d` host loops enclose it.
    Loop {
        bounds: Bounds,
        body: Vec<Node>,
    },
    /// The same for an open loop, which only a pause in its body ends.
    Rounds {
        /// Exact, unlike the bounds: where the source passes the loop by, no pause would end it.
        is_entered: Expr,
        /// A guess at the range of its counter.
        expected: [Expr; 2],
        bounds: Bounds,
        body: Vec<Node>,
    },
    Launch(usize),
    /// One of the SCoP's pauses, in the iterations in which its flag may have been set.
    Pause {
        index: usize,
        is_reached: Expr,
    },
    /// Elements of arrays that the launches since the last pause have written. Only in an open loop, whose writes are
    /// not in the footprints.
    Written(Vec<(usize, Elements)>),
}

/// The subscripts of an array that one run of the region uses.
pub struct Footprint {
    pub accessed: Bounds,
    pub live_in: Bounds,
    /// The source reads every element of the live-in box.
    pub live_in_is_exact: bool,
    pub written: Bounds,
    /// Together, exactly the elements that are certainly written.
    pub certainly_written: Vec<Elements>,
    /// The boxes above leave out indirect accesses. This one has them too, but says nothing of windowed dimensions.
    pub beside_windows: Option<Bounds>,
    /// For rows behind pointers that are not all accessed alike: `column - row` and `column + row`.
    pub slants: Option<Bounds>,
}

pub enum Elements {
    Box(Bounds),
    /// Loops whose instances are subscripts.
    Scan(Ast),
}

pub struct Kernel {
    pub loc: Loc,
    pub statements: Vec<usize>,
    pub symbols: Symbols,
    /// x first. With none, one thread runs everything.
    pub axes: Vec<Axis>,
    /// The coordinates along the axes that one launch must cover.
    pub bounds: Bounds,
    /// The values of the parameters for which it is launched. Other kernels do its work otherwise.
    pub only_if: Expr,
    /// Whether a block has anything to do. It is the same for all its threads.
    pub block_has_work: Expr,
    /// Locals of which each point has a copy of its own.
    pub private: Vec<usize>,
    pub accumulators: Vec<Accumulator>,
    /// Each runs for all of a thread's points before the next starts.
    pub phases: Vec<Phase>,
    /// More threads along x, which have no points. Their whole warps copy the tiles.
    pub helpers: u32,
    /// The same work in smaller blocks, and the condition under which the host launches that instead.
    pub smaller: Option<(Expr, Box<Kernel>)>,
    /// In place of phases, where a point of the grid is the work of a whole block.
    pub team: Option<Team>,
    /// In place of phases, where a launch takes several steps of a time loop.
    pub stencil: Option<Stencil>,
    /// In place of axes and phases, where threads share loops that accumulate.
    pub reduction: Option<Box<Reduction>>,
}

/// The threads of a block, running sequential loops together.
pub struct Team {
    pub threads: u32,
    pub resident: Vec<Resident>,
    pub nodes: Vec<TeamNode>,
}

/// Each dimension of `bounds` counts in the next `Symbol::Time` after those of the enclosing loops and the grid.
pub enum TeamNode {
    Loop {
        bounds: Bounds,
        body: Vec<TeamNode>,
    },
    /// Points that are dealt out to so many `threads` along each axis. A barrier follows.
    Parallel {
        bounds: Bounds,
        threads: Vec<u32>,
        body: Ast,
    },
}

/// A box of an array that stays in shared memory while a team works on it.
pub struct Resident {
    pub array: usize,
    pub ty: Type,
    pub origin: Vec<Expr>,
    pub extents: Vec<u32>,
    pub pitches: Vec<u32>,
    /// Which subscripts, as counters, are loaded before the work, and which are stored after it.
    pub load_if: Expr,
    pub store_if: Expr,
    /// The loads and stores that it serves, each with its statement.
    pub accesses: Vec<(usize, Inst)>,
}

impl Resident {
    pub fn bytes(&self) -> u32 {
        self.extents[0] * self.pitches[0] * self.ty.bytes()
    }
}

/// A block covers `threads * points` coordinates. Code generation deals them out to the threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub threads: u32,
    pub points: u32,
}

/// How a kernel numbers its `Symbol::Time`s, after those of the enclosing host loops.
#[derive(Clone, Copy)]
pub struct Symbols {
    pub host_loops: usize,
    pub axes: usize,
}

/// The one element of an array that a point accesses, kept in a register.
#[derive(Clone)]
pub struct Accumulator {
    pub array: usize,
    pub ty: Type,
    pub subscripts: Vec<Expr>,
    pub load_if: Expr,
    pub store_if: Expr,
    /// The loads and stores that it serves, each with its statement.
    pub accesses: Vec<(usize, Inst)>,
}

pub struct Phase {
    pub statements: Vec<usize>,
    /// A sequential loop that the block runs strip by strip, staging the tiles for each.
    pub strips: Option<Strips>,
    pub tiles: Vec<Tile>,
    /// What one point does, in one iteration of that loop if there is one.
    pub body: Ast,
    pub unguarded: Option<Unguarded>,
    /// The same with longer strips, for architectures with more shared memory. A block that has a multiprocessor to
    /// itself leaves it idle at each barrier.
    pub longer: Option<Box<Phase>>,
}

/// Simpler code that does the same as a phase's body wherever `condition` holds.
#[derive(Clone)]
pub struct Unguarded {
    pub condition: Expr,
    pub body: Ast,
}

pub struct Strips {
    pub bounds: Bounds,
    pub length: u32,
    /// How many iterations of a full strip are written out together. It divides the length.
    pub unrolled: u32,
    /// No strip reads what an earlier one writes, so tiles may be fetched early.
    pub may_prefetch: bool,
    pub product: Option<Product>,
}

/// A statement that adds the product of two factors to an `f64` in a register, or subtracts it, and may round once.
#[derive(Clone)]
pub struct Product {
    pub statement: usize,

    /// The one is the same along x, and the other along y.
    pub of_row: Factor,
    pub of_column: Factor,
    pub is_subtracted: bool,
}

/// A value of a statement, and the instructions that compute it from tiles and invariants.
#[derive(Clone)]
pub struct Factor {
    pub insts: Vec<Inst>,
    pub value: Value,
}

impl Accumulator {
    pub fn serves(&self, statement: usize, access: Inst) -> bool {
        self.accesses.contains(&(statement, access))
    }
}

impl Axis {
    pub fn size(self) -> u32 {
        self.threads * self.points
    }
}

impl Symbols {
    fn after(self, count: usize) -> Symbol {
        Symbol::Time((self.host_loops + count) as u32)
    }

    /// A point's position along an axis.
    pub fn coordinate(self, axis: usize) -> Symbol {
        self.after(axis)
    }

    /// The first coordinate of the block.
    pub fn origin(self, axis: usize) -> Symbol {
        self.after(self.axes + axis)
    }

    pub fn strip_start(self) -> Symbol {
        self.after(2 * self.axes)
    }

    pub fn strip_counter(self) -> Symbol {
        self.after(2 * self.axes + 1)
    }

    /// The number of the first `Symbol::Time` that is free for loops inside a thread.
    pub fn first_free(self) -> usize {
        self.host_loops + 2 * self.axes + 2
    }
}

impl Kernel {
    /// One that is always launched, and has no work yet.
    pub(crate) fn new(loc: Loc, statements: Vec<usize>, host_loops: usize, axes: Vec<Axis>, bounds: Bounds) -> Kernel {
        Kernel {
            loc,
            statements,
            symbols: Symbols { host_loops, axes: axes.len() },
            axes,
            bounds,
            only_if: Expr::Bool(true),
            block_has_work: Expr::Bool(true),
            private: Vec::new(),
            accumulators: Vec::new(),
            phases: Vec::new(),
            helpers: 0,
            smaller: None,
            team: None,
            stencil: None,
            reduction: None,
        }
    }

    pub fn block(&self) -> [u32; 3] {
        match &self.team {
            _ if let Some(stencil) = &self.stencil => [stencil.pipeline.threads(), 1, 1],
            _ if let Some(reduction) = &self.reduction => [reduction.threads, 1, 1],
            Some(team) => [team.threads, 1, 1],
            None => [0, 1, 2].map(|axis| self.axes.get(axis).map_or(1, |axis| axis.threads + self.helpers)),
        }
    }

    pub fn is_parallel(&self) -> bool {
        let is_shared = |it: &Reduction| it.rows.dimensions > 0 || !matches!(it.role, crate::Role::Finish(_));
        !self.axes.is_empty() || self.team.is_some() || self.reduction.as_deref().is_some_and(is_shared)
    }
}
