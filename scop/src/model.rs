//! The polyhedral model of a region.

use polygpu_abi::irregular::Table;
use polygpu_ir::{Block, Function, Inst, Loc, Type, Value};
use polygpu_poly::{Bounds, Expr, Map, Order, Set, Symbol, Tree};
use rustc_hash::{FxHashMap, FxHashSet};

/// A static control part: statements whose instances and accesses are affine in counters and parameters.
#[derive(Clone)]
pub struct Scop {
    /// The region's code, with one more parameter at the end: the address of an 8-byte slot for each result. Its
    /// invariant instructions come first, and scalars that pass between statements are in memory.
    pub function: Function,
    /// The values that are fixed during a run. The host computes them.
    pub invariants: FxHashSet<Value>,
    /// The instructions that compute data, and not only addresses and bounds, which the model replaces.
    pub needed: FxHashSet<Inst>,
    pub parameters: Vec<Parameter>,
    /// What each `Symbol::Data` stands for.
    pub data: Vec<Value>,
    /// In an order in which each depends only on earlier ones.
    pub invariant_loads: Vec<InvariantLoad>,
    pub assumptions: Vec<Assumption>,
    pub loops: Vec<Loop>,
    /// The source's counters, in their loops and after them, as sums of products.
    pub counters: FxHashMap<Value, Vec<Product>>,
    pub arrays: Vec<Array>,
    pub statements: Vec<Statement>,
    /// The source's order. Each band is one loop.
    pub order: Tree,
    /// In the source's order.
    pub pauses: Vec<Pause>,
    /// Its arrays are in device memory already, and the kernels work on them where they are.
    pub is_resident: bool,
}

/// Affine factors.
pub type Product = Vec<Expr>;

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub source: ParameterSource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterSource {
    /// An invariant integer, as a signed number, or a condition as 0 or 1.
    Value(Value),
    /// The product of earlier parameters.
    Product(Vec<u32>),
}

#[derive(Clone)]
pub struct InvariantLoad {
    pub inst: Inst,
    pub name: String,
    /// The values of the parameters for which the source reaches the load, or may reach it.
    pub context: Expr,
    /// Elsewhere its address is in an array that the region writes, and is checked for overlap as part of that.
    pub unchanged_if: Expr,
    /// The source might not make this load although the context holds, so it must not be allowed to fault.
    pub speculative: bool,
    /// The context is right only under these assumptions.
    pub assumptions: Vec<usize>,
}

/// What the model needs and C does not promise.
#[derive(Clone)]
pub struct Assumption {
    pub loc: Loc,
    pub kind: AssumptionKind,
}

#[derive(Clone)]
pub enum AssumptionKind {
    /// This condition on the parameters is false.
    Never(Expr),
    /// `value`, which need not be affine, stays in `range` while its counters are in their bounds. They stand for the
    /// parts of it that vary.
    Fits { counters: Bounds, value: Expr, range: [i64; 2] },
}

#[derive(Clone)]
pub struct Loop {
    pub inst: Inst,
    pub name: String,
    pub loc: Loc,
    /// The first and last value of the model's counter, which always goes up by one. None if they are not affine.
    pub range: Option<[Expr; 2]>,
    /// Of an open loop: a guess at the last value of its counter.
    pub expected_last: Option<Expr>,
}

/// The trips of an open loop in the model. After so many, the original code runs.
pub const MAX_ROUNDS: i64 = 1 << 28;

/// After each instance of a statement, the host waits for the device and acts if the statement has set a flag.
#[derive(Clone, Copy)]
pub struct Pause {
    pub statement: usize,
    /// The array that holds the flag, and then an 8-byte slot for each value.
    pub record: usize,
    pub action: Action,
    pub loc: Loc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Leaves the innermost loop around the statement.
    Leave,
    /// Calls an invariant function on the slots, and puts its results in their place.
    Call { function: Value, context: Value, arguments: usize, results: usize },
}

impl Loop {
    /// Whether a pause may leave it. The model then has instances that never run.
    pub fn is_open(&self) -> bool {
        self.expected_last.is_some()
    }

    /// The range that the cost model reckons with.
    pub fn expected_range(&self) -> Option<[Expr; 2]> {
        self.expected_last.clone().map(|last| [Expr::Int(0), last]).or_else(|| self.range.clone())
    }
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub storage: Storage,
    /// The bytes between subscripts of each dimension, as a polynomial in the parameters. The last one is `unit`.
    pub strides: Vec<Expr>,
    pub unit: u32,
    /// The size of the widest access.
    pub align: u32,
    /// The tables of pointers between its base and its rows. Only the runtime knows of them.
    pub tables: Vec<Table>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The caller's memory at an invariant address.
    Host { base: Value },
    /// A variable of `bytes` that is new in each run of `scope`. Its first `depth` subscripts are the counters of
    /// the loops around that block, so that it causes no false dependences.
    Local { scope: Block, depth: usize, bytes: u32 },
    /// Device memory that a transformation has added.
    Device,
}

#[derive(Clone)]
pub struct Statement {
    pub loc: Loc,
    /// The enclosing loops, outermost first.
    pub loops: Vec<usize>,
    /// The instances: one value for the counter of each loop.
    pub domain: Set,
    /// What one instance runs, in order. It reads nothing but invariants, counters and memory.
    pub insts: Vec<Inst>,
    /// In the order of the instructions.
    pub accesses: Vec<Access>,
    pub work: Vec<Work>,
    pub may_set_errno: bool,
}

#[derive(Clone)]
pub struct Access {
    pub inst: Inst,
    pub array: usize,
    pub ty: Type,
    pub is_write: bool,
    /// It depends on data whether the access happens, or where.
    pub conditional: bool,
    /// These may use the counters of loops inside the statement.
    pub subscripts: Vec<Expr>,
    /// `Statement[counters] -> [subscripts]`, with every unit that the access covers.
    pub relation: Map,
    /// A write whose value nothing reads is skipped where this does not hold.
    pub guard: Expr,
}

/// Operations that run once in each iteration of these loops.
#[derive(Clone)]
pub struct Work {
    pub loops: Vec<usize>,
    pub operations: u32,
}

impl Statement {
    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    /// The most loops around any of its operations.
    pub fn deepest_nest(&self) -> usize {
        self.work.iter().map(|work| work.loops.len()).max().unwrap_or(0).max(self.depth())
    }

    /// Whether it has no loop inside it.
    pub fn is_flat(&self) -> bool {
        self.deepest_nest() == self.depth()
    }

    /// The reads that may see a value from before this instance, and not only one that it has just written.
    pub fn exposed_reads(&self, array: usize) -> impl Iterator<Item = &Access> {
        let accesses = self.accesses.iter().enumerate();
        accesses.filter_map(move |(position, read)| {
            let covers = |write: &Access| {
                let always_runs = self.insts.contains(&write.inst) && write.guard == Expr::Bool(true);
                write.is_write
                    && always_runs
                    && (write.array, write.ty, &write.subscripts) == (array, read.ty, &read.subscripts)
            };
            (read.array == array && !read.is_write && !self.accesses[..position].iter().any(covers)).then_some(read)
        })
    }

    pub fn is_exposed_read(&self, access: &Access) -> bool {
        self.exposed_reads(access.array).any(|read| read.inst == access.inst)
    }

    pub fn accesses_to(&self, array: usize) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(move |access| access.array == array)
    }

    pub fn writes(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.is_write)
    }

    /// Its write, if it has exactly one.
    pub fn only_write(&self) -> Option<&Access> {
        let mut writes = self.writes();
        writes.next().filter(|_| writes.next().is_none())
    }
}

impl Access {
    pub fn is_certain_write(&self) -> bool {
        self.is_write && !self.conditional
    }

    pub fn is_conditional_write(&self) -> bool {
        self.is_write && self.conditional
    }

    /// Whether a subscript uses the counter at `depth`.
    pub fn moves_with(&self, depth: usize) -> bool {
        self.subscripts.iter().any(|subscript| subscript.uses(Symbol::Counter(depth as u32)))
    }

    /// How many subscripts use counters or data.
    pub fn moving_subscripts(&self) -> usize {
        self.subscripts.iter().filter(|subscript| subscript.uses_counters()).count()
    }
}

impl Array {
    pub fn is_on_host(&self) -> bool {
        matches!(self.storage, Storage::Host { .. })
    }

    pub fn rank(&self) -> usize {
        self.strides.len()
    }

    /// How many subscripts of the last dimension a `ty` covers.
    pub fn units(&self, ty: Type) -> u32 {
        ty.bytes() / self.unit
    }
}

impl Scop {
    /// For a target region. The host can read its memory only through the runtime, as it does speculatively.
    pub fn make_resident(&mut self) {
        self.is_resident = true;
        self.invariant_loads.iter_mut().for_each(|load| load.speculative = true);
    }

    /// Whether the kernels must flag which elements an access writes, so that only those are copied back.
    pub fn needs_mask(&self, access: &Access) -> bool {
        access.is_conditional_write() && self.arrays[access.array].is_on_host() && !self.is_resident
    }

    pub fn is_masked(&self, array: usize) -> bool {
        self.accesses_to(array).any(|(_, access)| self.needs_mask(access))
    }

    /// Whether an access covers just one subscript of its array.
    pub fn is_one_unit(&self, access: &Access) -> bool {
        self.arrays[access.array].units(access.ty) == 1
    }

    /// Whether a statement is in an open loop, so that its instances may never run.
    pub fn may_be_cut_short(&self, statement: usize) -> bool {
        self.statements[statement].loops.iter().any(|&index| self.loops[index].is_open())
    }

    /// The first and last value of a loop's counter, if `inst` is a loop with affine bounds.
    pub fn affine_range(&self, inst: Inst) -> Option<&[Expr; 2]> {
        self.loops.iter().filter(|model| model.inst == inst).find_map(|model| model.range.as_ref())
    }

    pub fn source_order(&self) -> Order {
        Order::new(&self.order, &|statement| self.statements[statement].domain.clone())
    }

    /// Whether an array stands for a scalar variable of the source: a local one, or a result of the region.
    pub fn is_variable(&self, array: usize) -> bool {
        match self.arrays[array].storage {
            Storage::Host { base } => self.function.params().last() == Some(&base),
            Storage::Local { bytes, .. } => bytes == self.arrays[array].unit,
            Storage::Device => false,
        }
    }

    pub fn in_source_order(&self, statements: &[usize]) -> Vec<usize> {
        self.order.restricted(statements).statements()
    }

    /// The statements inside these nested loops, in the source's order.
    pub fn inside(&self, loops: &[usize]) -> Vec<usize> {
        let mut statements = self.order.statements();
        statements.retain(|&statement| self.statements[statement].loops.starts_with(loops));
        statements
    }

    /// Those of a statement, at any depth.
    pub fn instructions(&self, statement: usize) -> impl Iterator<Item = Inst> {
        self.statements[statement].insts.iter().flat_map(|&inst| self.function.walk_inst(inst))
    }

    /// Every access of `statements`, with its statement.
    pub fn accesses_of(&self, statements: &[usize]) -> impl Iterator<Item = (usize, &Access)> {
        statements.iter().flat_map(|&index| self.statements[index].accesses.iter().map(move |access| (index, access)))
    }

    pub fn is_written(&self, array: usize) -> bool {
        self.accesses_to(array).any(|(_, access)| access.is_write)
    }

    /// Every access to `array`, with its statement.
    pub fn accesses_to(&self, array: usize) -> impl Iterator<Item = (usize, &Access)> {
        let statements = self.statements.iter().enumerate();
        statements.flat_map(move |(index, statement)| statement.accesses_to(array).map(move |access| (index, access)))
    }

    /// The relations of the accesses to `array` that `wanted` picks.
    pub fn relations(&self, array: usize, wanted: impl Fn(&Access) -> bool) -> Vec<&Map> {
        self.accesses_to(array).filter(|(_, access)| wanted(access)).map(|(_, access)| &access.relation).collect()
    }
}
