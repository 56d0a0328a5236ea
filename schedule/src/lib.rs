//! From a SCoP's dependences to a plan: host loops, kernels, and what is copied.

mod axes;
mod conflict;
mod contraction;
mod dependences;
mod describe;
mod directives;
mod folding;
mod footprint;
mod fusion;
mod kernel;
mod mapping;
mod outline;
mod pauses;
mod phases;
mod plan;
mod positions;
mod privatize;
mod product;
mod promotion;
mod reduction;
mod sequential;
mod shapes;
mod staging;
mod stencil;
mod strategy;
mod team;
mod thread;
mod tile;
mod transform;
mod wavefront;

use polygpu_arch::{Arch, ContractionTile};
use polygpu_ir::{Diagnostic, Remarks};
use polygpu_poly::{Result, Tree, with_budget};
use polygpu_scop::Scop;

pub use conflict::{Carried, Conflict, Touch, carried_by_loops};
pub use dependences::{Analysis, Dependence, Dependences};
pub use describe::Line;
pub use directives::carried_by_shared_loop;
pub use plan::*;
pub use privatize::{is_in_parallel_loop, is_parallel_loop, scopes_to_keep_whole};
pub use product::{MATRIX_LANES, MATRIX_RUN};
pub use reduction::{Cell, Formula, Operator, Reduction, Role, Rule, Table, Variable, Watch};
pub use sequential::deepest_sequential_kernel;
pub use shapes::is_light;
pub use stencil::{Field, Home, Margins, Offset, Pipeline, Stage, Stencil, Tap};
pub use tile::{Layout, Tile};

use strategy::General;
use transform::Program;

/// isl operations for one step of the compiler: about a second.
pub const BUDGET: u64 = 8_000_000;

/// The target, and which optional transformations may be used.
#[derive(Clone, Copy)]
pub struct Options {
    pub arch: &'static Arch,
    /// Overrides the architecture's shape for contractions.
    pub tile: Option<ContractionTile>,
    pub untiling: bool,
    pub expansion: bool,
    pub snapshots: bool,
    pub solvers: bool,
    pub contractions: bool,
    pub wavefronts: bool,
    pub time_tiles: bool,
    pub fusion: bool,
    pub teams: bool,
    pub shared_memory: bool,
    pub registers: bool,
    pub tensor_cores: bool,
    pub streams: bool,
    pub reductions: bool,
}

impl Options {
    /// With none of the transformations that change a SCoP's statements.
    fn without_new_statements(&self) -> Options {
        Options { untiling: false, expansion: false, snapshots: false, solvers: false, ..*self }
    }
}

pub struct Scheduled {
    /// The SCoP that the plan speaks of. It may have more statements and arrays than the source's.
    pub scop: Scop,
    pub plan: Plan,
    /// The order that the plan was made from.
    pub tree: Tree,
    /// A whole nest that has no parallel loop, with the reason. It is better left out of the region.
    pub sequential_nest: Option<Diagnostic>,
    pub remarks: Remarks,
}

/// Finds the dependences and the values that come from outside.
pub fn analyze(scop: &Scop) -> Result<Analysis> {
    with_budget(analysis_budget(scop), || Analysis::new(scop))
}

/// Ordinary code takes a few thousand operations for each pair of a write and an access of one array. A few accesses
/// that take far more have dependences of so many cases that scheduling them is slow too, and rarely finds anything.
fn analysis_budget(scop: &Scop) -> u64 {
    const FOR_ANY_REGION: u64 = 1_000_000;
    const FOR_A_PAIR: u64 = 10_000;
    let pairs = |array| scop.relations(array, |access| access.is_write).len() * scop.accesses_to(array).count();
    BUDGET.min(FOR_ANY_REGION + FOR_A_PAIR * (0..scop.arrays.len()).map(pairs).sum::<usize>() as u64)
}

/// Orders the statements, and maps them to kernels. Each attempt that is past the budget leads to a simpler one.
pub fn schedule(scop: &Scop, analysis: &Analysis, options: &Options) -> Result<Scheduled> {
    let Some(pausing) = pauses::first_loop(scop) else { return schedule_with(scop, analysis, options) };
    let fixed = options.without_new_statements();
    let mut scheduled = schedule_with(scop, analysis, &fixed)?;
    if scheduled.sequential_nest.is_none() {
        let forgone = || pauses::forgone_transformation(Program::new(scop, analysis, *options), pausing);
        scheduled.sequential_nest = with_budget(BUDGET, forgone).unwrap_or_default();
    }
    Ok(scheduled)
}

fn schedule_with(scop: &Scop, analysis: &Analysis, options: &Options) -> Result<Scheduled> {
    let plain = Options { wavefronts: false, teams: false, ..options.without_new_statements() };
    let attempt = |options, general| with_budget(BUDGET, || attempt(Program::new(scop, analysis, options), general));
    // The transformations find parallelism, which a target region's directives have given already.
    attempt(if scop.is_resident { plain } else { *options }, General::Isl)
        .or_else(|_| attempt(Options { time_tiles: false, ..plain }, General::Isl))
        .or_else(|_| attempt(Options { time_tiles: false, ..plain }, General::SourceOrder))
}

/// Maps an order that has been checked against the dependences, with no transformation of the SCoP.
pub fn follow(scop: &Scop, analysis: &Analysis, tree: &Tree, options: &Options) -> Result<Scheduled> {
    if !scop.pauses.is_empty() {
        // The dependences do not say that nothing may move across a pause.
        return Err(polygpu_poly::Error);
    }
    let program = Program::new(scop, analysis, *options);
    let mut scheduled = with_budget(BUDGET, || lay_out(program, scop, tree.clone(), &[]))?;
    if let Some(nest) = &mut scheduled.sequential_nest {
        nest.message = format!("it has no parallel loop for the nest at line {}", nest.loc.line);
    }
    Ok(scheduled)
}

fn attempt(mut program: Program, general: General) -> Result<Scheduled> {
    let options = program.options;
    if options.untiling {
        transform::remove_tile_loops(&mut program)?;
    }
    if options.expansion {
        transform::expand_scratch_arrays(&mut program)?;
    }
    if options.snapshots {
        transform::snapshot_operands(&mut program)?;
    }
    let stencils = if options.time_tiles { stencil::tile_time_loops(&mut program)? } else { Vec::new() };
    // Blocking changes no footprint, but it splits statements into pieces whose footprints are harder to join.
    let unblocked = program.scop.clone();
    if options.solvers {
        transform::block_solvers(&mut program)?;
    }
    let tree = strategy::arrange(&program, general)?;
    wavefront::remark(&tree, &mut program);
    lay_out(program, &unblocked, tree, &stencils)
}

/// Maps `tree` to kernels, and finds what is copied.
fn lay_out(program: Program, unblocked: &Scop, tree: Tree, stencils: &[Stencil]) -> Result<Scheduled> {
    let Program { mut scop, analysis, mut remarks, options, .. } = program;
    let mut finder = reduction::Finder::new(&scop, &analysis.dependences);
    let mut plan = mapping::map(&mut finder, &tree, stencils, &options)?;
    let Plan { kernels, footprints, .. } = &mut plan;

    let mut sequential_nest = sequential::sequential_nest(&scop, &analysis.dependences, kernels)?;
    finder.name_flag(sequential_nest.as_mut(), &mut remarks);
    let footprint = |array| {
        // Where the host chooses between kernels, a local may be private in only one.
        let uses = |kernel: &&Kernel| {
            scop.accesses_to(array).any(|(statement, _)| kernel.statements.contains(&statement))
                || kernel.private.contains(&array)
        };
        let mut users = kernels.iter().filter(uses).peekable();
        let is_private = users.peek().is_some() && users.all(|kernel| kernel.private.contains(&array));
        let needs_none = is_private || sequential_nest.is_some() || scop.accesses_to(array).next().is_none();
        if needs_none { Ok(None) } else { footprint::find(unblocked, array, &analysis.live_in[array]).map(Some) }
    };
    *footprints = (0..scop.arrays.len()).map(footprint).collect::<Result<_>>()?;
    kernels.iter().flat_map(|kernel| &kernel.stencil).for_each(|stencil| stencil.size_spares(footprints));
    reduction::settle(&mut scop, kernels, footprints);
    Ok(Scheduled { scop, plan, tree, sequential_nest, remarks })
}
