//! From a SCoP's dependences to a plan: host loops, kernels, and what is copied.

mod axes;
mod contraction;
mod dependences;
mod describe;
mod footprint;
mod kernel;
mod mapping;
mod plan;
mod privatize;
mod promotion;
mod sequential;
mod staging;
mod strategy;
mod thread;

use polygpu_arch::{Arch, ContractionTile};
use polygpu_poly::{Result, with_budget};
use polygpu_scop::Scop;

pub use dependences::{Analysis, Dependence, Dependences};
pub use plan::*;
pub use privatize::scopes_to_keep_whole;
pub use sequential::{deepest_sequential_kernel, sequential_nest};

/// isl operations for one step. The largest PolyBench program needs a tenth of this.
pub const BUDGET: u64 = 20_000_000;

#[derive(Clone, Copy)]
pub struct Options {
    pub arch: &'static Arch,
    /// Overrides the architecture's shape for contractions.
    pub tile: Option<ContractionTile>,
    pub contractions: bool,
    pub shared_memory: bool,
    pub registers: bool,
}

/// Finds the dependences and the values that come from outside.
pub fn analyze(scop: &Scop) -> Result<Analysis> {
    with_budget(BUDGET, || Analysis::new(scop))
}

/// Orders the statements, and maps them to kernels.
pub fn schedule(scop: &Scop, analysis: &Analysis, options: &Options) -> Result<Plan> {
    let attempt = |general| {
        with_budget(BUDGET, || {
            let tree = strategy::arrange(scop, &analysis.dependences, options, general)?;
            mapping::map(scop, analysis, &tree, options)
        })
    };
    attempt(strategy::General::Isl).or_else(|_| attempt(strategy::General::SourceOrder))
}
