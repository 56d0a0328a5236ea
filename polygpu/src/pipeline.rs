//! The whole pipeline, from a candidate region in the IR to host code and kernels.

use std::rc::Rc;

use polygpu_abi::RegionImage;
use polygpu_arch::{Arch, ContractionTile};
use polygpu_codegen::nodes;
use polygpu_ir::{Diagnostic, Function, Level, Linkage, Module, Remarks};
use polygpu_opt::{self as opt, LicmMode};
use polygpu_schedule::{self as schedule, Analysis, Plan};
use polygpu_scop::{self as scop, Scop};

use crate::detection;
use crate::device_code::Printed;
use crate::effort::Effort;
use crate::explain::Evidence;
use crate::guide::Guide;
use crate::omp_polyhedral;
use crate::passes::Passes;
use crate::plans;
use crate::tiny_loops;
use crate::verification;

/// The passes that can be disabled, and after which the IR can be printed.
pub const PASS_NAMES: &[&str] = &[
    "promote-scalars",
    "structure-exits",
    "fold",
    "cse",
    "dce",
    "inline",
    "licm",
    "induction",
    "unroll",
    "invariant-load",
    "rotate-buffers",
    "convergence",
    "host-calls",
    tiny_loops::PASS,
    "gather",
    "row-pointers",
    "raise-loops",
    "scop",
    "untile",
    "expand",
    "snapshot",
    "block-solver",
    "contraction",
    "wavefront",
    "time-tile",
    "merge-kernels",
    "fold-launches",
    "shared-memory",
    "register-promotion",
    "tensor-cores",
    "stream",
    "reduction",
    "offload",
    "fuse",
    "reduce-strength",
    "address-space",
    "barrier-elim",
    "internalize",
    "heap-to-stack",
    "heap-to-shared",
    "spmd",
    "state-machine",
    "execution-domain",
    "fold-runtime",
    "fold-control-variables",
    "deduplicate-calls",
    "offload-arrays",
    "split-transfer",
    omp_polyhedral::PASS,
];

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// With none, the code runs on every architecture of NVIDIA's.
    pub archs: Vec<&'static Arch>,
    pub disabled_passes: Vec<String>,
    pub print_after: Vec<String>,
    /// Overrides the shape of contractions.
    pub tile: Option<ContractionTile>,
    /// In objects and in [`load`](crate::load), each automatic region runs on the device and then on the host, and the
    /// program stops if their results differ.
    pub verify: bool,
}

impl Options {
    pub(crate) fn disables(&self, pass: &str) -> bool {
        self.disabled_passes.iter().any(|disabled| disabled == pass)
    }

    /// The architectures that share a plan, for each plan. It keeps to the limits of the first, which is the oldest.
    pub(crate) fn families(&self) -> Vec<Vec<&'static Arch>> {
        let mut archs = if self.archs.is_empty() { vec![Arch::DEFAULT] } else { self.archs.clone() };
        archs.sort_by_key(|arch| (arch.family, arch.compute_capability, arch.name));
        archs.dedup();
        archs.chunk_by(|one, other| one.family == other.family).map(<[_]>::to_vec).collect()
    }
}

#[derive(Default)]
pub struct Report {
    pub remarks: Remarks,
    /// What `print_after` asked for.
    pub printed: String,
    /// Candidates with a few constant iterations are refused.
    pub leaves_tiny_loops: bool,
    pub effort: Effort,
    pub guide: Guide,
    pub evidence: Evidence,
}

/// Why a region stays on the host.
pub struct Refusal {
    pub obstacle: Diagnostic,
    /// Whether a part of it might not.
    pub try_parts: bool,
}

pub struct Region {
    /// `i64 (runtime table, image, outputs, inputs...)`, free of relocations. It gives 1 if the device did the work,
    /// with result `k` in the 8-byte slot `outputs[k]`, and 0 if nothing has changed.
    pub host: Function,
    /// The first plan's, without code.
    pub image: RegionImage,
    /// The image and the code of each family's plan.
    pub plans: Vec<(RegionImage, Vec<Printed>)>,
    /// The estimated work as a function of the inputs, in operations that print as C.
    pub size_test: Option<Function>,
    pub scop: String,
    pub schedule: String,
    /// For the first architecture.
    pub kernels: Module,
}

/// Compiles the first function of `candidate`, which comes from `source_function`. With `describe`, the region has its
/// SCoP and its schedule as text. A candidate of OpenMP's level works on device memory: see [`omp_polyhedral`].
pub fn compile_region(
    candidate: &Module,
    source_function: &str,
    options: &Options,
    describe: bool,
    report: &mut Report,
) -> Result<Region, Refusal> {
    let mut effort = std::mem::take(&mut report.effort);
    let compile = || build_region(candidate, source_function, options, describe, report);
    let region = effort.spend(source_function, candidate, compile);
    report.effort = effort;
    report.guide.review_outcome(region)
}

fn build_region(
    candidate: &Module,
    source_function: &str,
    options: &Options,
    describe: bool,
    report: &mut Report,
) -> Result<Region, Refusal> {
    // The remarks of a refused attempt would speak of code that never runs.
    let mut passes = Passes::new(options, &mut report.printed);

    let region = canonicalize(candidate, &mut passes);
    if report.leaves_tiny_loops
        && candidate.level != Level::OpenMp
        && passes.is_enabled(tiny_loops::PASS)
        && let Some(obstacle) = tiny_loops::obstacle(&region)
    {
        return Err(Refusal { obstacle, try_parts: false });
    }
    let (mut scop, mut analysis) = detection::model(&region, candidate.level == Level::OpenMp, &mut passes)?;
    if let Some(raised) = detection::model_with_raised_loops(&region, &scop, &mut passes) {
        (scop, analysis) = raised;
    }
    report.guide.review_model(candidate, source_function, &mut scop, &analysis)?;
    report.evidence.keep_model(candidate, &scop, &analysis);
    let source_scop = if describe { scop.to_string() } else { String::new() };
    let (mut first, mut hosts, mut plans) = (None, Vec::new(), Vec::new());
    for archs in options.families() {
        let (source, (scop, plan)) = (&scop, plan(&scop, &analysis, archs[0], &mut report.guide, &mut passes)?);
        let mut code = plans::generate(&scop, &plan, &archs, &candidate.files, source_function, &mut passes)?;
        if options.verify && !scop.is_resident {
            code.image.verified_stores = verification::stores(source, &analysis.dependences, &plan);
        }
        hosts.push(code.host);
        plans.push((code.image, code.code));
        let plan = Rc::new(plan);
        report.evidence.keep_plan(archs[0], &scop, &plan);
        // The other plans differ in little but their numbers.
        first.get_or_insert_with(|| (scop, plan, code.kernels, std::mem::take(&mut passes.remarks)));
    }
    let (scop, plan, kernels, remarks) = first.expect("there is a default architecture");
    let mut size_test = nodes::size_test(&scop);
    size_test.iter_mut().for_each(|function| passes.tidy(function));
    // The barriers of these kernels are the scheduler's, so the source can do nothing about them.
    report.remarks.0.extend(remarks.0.into_iter().filter(|remark| remark.pass != "barrier-elim"));
    let (scop, schedule) = (source_scop, if describe { plan.describe(&scop) } else { String::new() });
    let (host, image) = (nodes::join_plans(hosts), plans[0].0.clone());
    Ok(Region { host, image, plans, size_test, scop, schedule, kernels })
}

/// The region as one function of `for` loops, `if`s and values in registers.
fn canonicalize(candidate: &Module, passes: &mut Passes) -> Function {
    let mut module = candidate.clone();
    module.functions[0].linkage = Linkage::Export;
    scop::mark_error_exits(&mut module);
    passes.inline(&mut module, &|_| true, simplify);
    let mut region = module.functions.swap_remove(0);
    guess_invariant_loads(&mut region, passes);
    if candidate.level == Level::Source {
        fix_swapped_pointers(&mut region, passes);
        if passes.run("gather", &mut region, |region, _| scop::mark_invariant_bounds(region)) {
            simplify(&mut region, passes);
        }
    }
    for prepare in [opt::peel_first_step, opt::carry_keys] {
        if candidate.level == Level::Source && passes.run("reduction", &mut region, prepare) {
            simplify(&mut region, passes);
        }
    }
    // These make code slower that does not become a SCoP.
    if passes.run("induction", &mut region, opt::induction_with_variable_steps)
        | passes.run("gather", &mut region, opt::quadratic_induction)
        | passes.run("gather", &mut region, opt::count_pointer_steps)
        | passes.run("row-pointers", &mut region, opt::choose_rows)
        | passes.run("induction", &mut region, opt::flag_early_exits)
    {
        simplify(&mut region, passes);
    }
    region
}

/// A bound that is read from memory only becomes invariant with this guess, and only then is its loop counted.
fn guess_invariant_loads(region: &mut Function, passes: &mut Passes) {
    if passes.run("invariant-load", region, |region, _| scop::mark_invariant_loads(region)) {
        simplify(region, passes);
        passes.run("invariant-load", region, |region, _| scop::mark_invariant_loads(region));
    }
}

/// Makes the pointers of time loops invariant, and then those of the code after them.
fn fix_swapped_pointers(region: &mut Function, passes: &mut Passes) {
    /// Each serves one more level of loops, or one more choice.
    const MAX_ROUNDS: usize = 6;
    let mut run = |pass: fn(&mut Function, &mut Remarks) -> bool| {
        let changed = passes.run("rotate-buffers", region, pass);
        if changed {
            simplify(region, passes);
            guess_invariant_loads(region, passes);
        }
        changed
    };
    run(scop::promote_written_cells);
    if run(opt::rotate_buffers) {
        (0..MAX_ROUNDS).all(|_| run(opt::split_pointer_choices) || run(opt::rotate_buffers));
    }
}

pub(crate) fn simplify(function: &mut Function, passes: &mut Passes) {
    // Each round can make the loops one level further out countable, or a small local array plain values.
    for _ in 0..8 {
        passes.run("promote-scalars", function, opt::promote_scalars);
        passes.run("fold", function, opt::fold);
        passes.run("structure-exits", function, opt::structure_exits);
        passes.tidy(function);
        passes.run("licm", function, |function, remarks| opt::licm(function, LicmMode::Source, remarks));
        if !passes.run("induction", function, opt::induction) && !passes.run("unroll", function, opt::unroll) {
            break;
        }
    }
    passes.tidy(function);
}

fn plan(
    scop: &Scop,
    analysis: &Analysis,
    arch: &'static Arch,
    guide: &mut Guide,
    passes: &mut Passes,
) -> Result<(Scop, Plan), Refusal> {
    passes.require("offload", scop.function.loc)?;
    let options = schedule::Options {
        arch,
        tile: passes.options.tile,
        untiling: passes.is_enabled("untile"),
        expansion: passes.is_enabled("expand"),
        snapshots: passes.is_enabled("snapshot"),
        solvers: passes.is_enabled("block-solver"),
        contractions: passes.is_enabled("contraction"),
        wavefronts: passes.is_enabled("wavefront"),
        time_tiles: passes.is_enabled("time-tile"),
        fusion: passes.is_enabled("merge-kernels"),
        teams: passes.is_enabled("fold-launches"),
        shared_memory: passes.is_enabled("shared-memory"),
        registers: passes.is_enabled("register-promotion"),
        tensor_cores: passes.is_enabled("tensor-cores") && passes.is_enabled("fuse"),
        streams: passes.is_enabled("stream"),
        reductions: passes.is_enabled("reduction"),
    };
    let scheduled = guide.schedule(scop, analysis, &options).map_err(|_| Refusal::past_budget(&scop.function))?;
    let schedule::Scheduled { scop, plan, sequential_nest, remarks, .. } = scheduled;
    if let Some(obstacle) = sequential_nest {
        return Err(Refusal { obstacle, try_parts: scop.loops.len() > 1 });
    }
    if scop.is_resident {
        omp_polyhedral::check_gain(&scop, analysis, &plan)?;
    }
    // The scheduler's passes have one result.
    for pass in PASS_NAMES.iter().skip_while(|&&pass| pass != "untile").take_while(|&&pass| pass != "fuse") {
        passes.print(pass, &std::fmt::from_fn(|f| f.write_str(&plan.describe(&scop))));
    }
    passes.remarks.0.extend(remarks.0);
    plan.remark(&scop, &mut passes.remarks);
    Ok((scop, plan))
}

/// The passes on every kernel module, whatever its origin.
pub(crate) fn optimize_kernels(module: &mut Module, passes: &mut Passes) {
    polygpu_math::lower_math(module);
    passes.inline(module, &polygpu_math::worth_inlining, |function, passes| {
        passes.run("fold", function, opt::fold);
        passes.run("promote-scalars", function, opt::promote_scalars);
        passes.tidy(function);
    });
    // Spaces tell accesses apart, and with fewer barriers more of them may move.
    if passes.run("address-space", module, polygpu_omp::passes::infer_address_spaces) {
        passes.each_function(module, |function, passes| passes.tidy(function));
    }
    passes.each_function(module, |function, passes| {
        passes.run("barrier-elim", function, polygpu_omp::passes::eliminate_barriers);
        passes.run("cse", function, opt::cse_memory);
        passes.run("licm", function, |function, remarks| opt::licm(function, LicmMode::Full, remarks));
        passes.run("fuse", function, opt::fuse_multiply_add);
        passes.run("reduce-strength", function, opt::reduce_strength);
        passes.tidy(function);
    });
}

impl Refusal {
    pub(crate) fn past_budget(region: &Function) -> Refusal {
        Refusal::to_halve(region, polygpu_poly::Error.to_string())
    }

    /// No instruction has this obstacle's location, so the caller halves the region.
    pub(crate) fn to_halve(region: &Function, cause: String) -> Refusal {
        Diagnostic::new(polygpu_ir::Loc { column: 0, ..region.loc }, cause).into()
    }
}

impl From<Diagnostic> for Refusal {
    fn from(obstacle: Diagnostic) -> Refusal {
        Refusal { obstacle, try_parts: true }
    }
}
