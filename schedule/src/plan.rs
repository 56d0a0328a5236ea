//! What code generation is to build.

use polygpu_ir::{Inst, Loc, Type};
use polygpu_poly::{Ast, Bounds, Expr, Symbol};

pub struct Plan {
    pub nodes: Vec<Node>,
    pub kernels: Vec<Kernel>,
    /// For each array of the SCoP. None for one that is private to threads.
    pub footprints: Vec<Option<Footprint>>,
}

pub enum Node {
    /// A sequential loop on the host. It counts in `Symbol::Time(d)`, where `d` host loops enclose it.
    Loop {
        bounds: Bounds,
        body: Vec<Node>,
    },
    Launch(usize),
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
    /// Whether a block has anything to do. It is the same for all its threads.
    pub block_has_work: Expr,
    /// Locals of which each point has a copy of its own.
    pub private: Vec<usize>,
    pub accumulators: Vec<Accumulator>,
    /// Each runs for all of a thread's points before the next starts.
    pub phases: Vec<Phase>,
    /// In place of phases, where a point of the grid is the work of a whole block.
    pub team: Option<Team>,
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

/// A block covers `threads * points` coordinates. Thread `t` takes `t`, `t + threads`, and so on.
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
pub struct Accumulator {
    pub array: usize,
    pub ty: Type,
    pub subscripts: Vec<Expr>,
    pub load_if: Expr,
    pub store_if: Expr,
}

pub struct Phase {
    pub statements: Vec<usize>,
    /// A sequential loop that the block runs strip by strip, staging the tiles for each.
    pub strips: Option<Strips>,
    pub tiles: Vec<Tile>,
    /// What one point does, in one iteration of that loop if there is one.
    pub body: Ast,
}

pub struct Strips {
    pub bounds: Bounds,
    pub length: u32,
}

/// A box of an array that the threads of a block copy to shared memory together.
pub struct Tile {
    pub array: usize,
    pub ty: Type,
    /// The first subscripts.
    pub origin: Vec<Expr>,
    pub extents: Vec<u32>,
    /// Elements of shared memory between subscripts of each dimension.
    pub pitches: Vec<u32>,
    /// Which subscripts, as counters, the kernel may read. The tile holds zero for the others.
    pub present: Expr,
    /// Each load that the tile serves, with its statement, and the element that it reads at the block's first point.
    pub reads: Vec<(usize, Inst, i64)>,
    /// How many elements further it reads for each step along each axis, and last for each step in the strip.
    pub steps: Vec<i64>,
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

impl Tile {
    pub fn bytes(&self) -> u32 {
        self.extents[0] * self.pitches[0] * self.ty.bytes()
    }
}

impl Kernel {
    pub fn block(&self) -> [u32; 3] {
        match &self.team {
            Some(team) => [team.threads, 1, 1],
            None => [0, 1, 2].map(|axis| self.axes.get(axis).map_or(1, |axis| axis.threads)),
        }
    }

    pub fn is_parallel(&self) -> bool {
        !self.axes.is_empty() || self.team.is_some()
    }
}
