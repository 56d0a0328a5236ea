//! Builds a region's host code: preloads, checks, host loops and launches. The `abi` crate describes the protocol.

use std::mem::offset_of;

use polygpu_abi::{ArrayInfo, Decline, Estimate, Runtime};
use polygpu_arch::Arch;
use polygpu_ir::{Binary, Builder, Cast, Compare, Diagnostic, Function, Inst, Linkage, Type, Value};
use polygpu_poly::{Expr, Operator, Symbol};
use polygpu_schedule::{Kernel, Node, Plan};
use polygpu_scop::Scop;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arrays::Descriptors;
use super::index::Indices;
use super::kernel::{Kernels, smaller_number};
use super::memory::Argument;
use super::pauses::{self, Stop};
use super::preload::Invariants;
use super::runtime::{Link, allocate, load_at, return_declined, slots, store_at};
use super::sample::sample_trips;

/// With the status pointer, they fit the 4,096 bytes of a launch.
const MAX_ARGUMENTS: usize = 500;

pub struct Host {
    /// `i64 (runtime table, image, outputs, inputs...)`: 1 if the device did the work, 0 if nothing has changed.
    pub function: Function,
    pub arrays: Vec<ArrayInfo>,
}

/// Drops the parameters that the optimized `kernels` no longer use, and builds the code that launches them.
/// With `takes_any_size`, no work is too small for it.
pub fn build_host(
    scop: &Scop,
    plan: &Plan,
    kernels: &mut Kernels,
    arch: &Arch,
    takes_any_size: bool,
) -> Result<Host, Diagnostic> {
    let arguments = settle_arguments(kernels);
    let source = &scop.function;
    let inputs = source.types(&source.params()[..source.params().len() - 1]);
    let mut function =
        Function::new(source.name.clone(), Linkage::Internal, &[&[Type::PTR; 3], &inputs[..]].concat(), &[Type::I64]);
    function.loc = source.loc;
    let params = function.params().to_vec();
    let (builder, link) = (&mut Builder::new(&mut function), Link { table: params[0], image: params[1] });
    let mut invariants = Invariants::new(scop, link, &[&params[3..], &params[2..3]].concat());
    invariants.indices.limits = kernels.limits.clone();

    let estimates = estimate(builder, &mut invariants, plan, takes_any_size);
    for load in &scop.invariant_loads {
        invariants.value(builder, source[load.inst].results[0]);
    }
    (0..scop.parameters.len()).for_each(|parameter| _ = invariants.parameter(builder, parameter));
    (0..scop.assumptions.len()).for_each(|assumption| invariants.check_assumption(builder, assumption));
    let descriptors = Descriptors::build(builder, &mut invariants, plan);
    let session =
        link.ask(builder, offset_of!(Runtime, begin), &[link.image, descriptors.address, estimates], Type::PTR);
    let is_refused = builder.compare_int(Compare::Eq, session, 0);
    builder.if_then(is_refused, return_declined);

    let mut launch_all = |builder: &mut Builder| {
        let mut constants = FxHashMap::default();
        for &argument in arguments.iter().flatten() {
            let value = match argument {
                Argument::Symbol(_) => continue,
                Argument::Invariant(value) => invariants.value(builder, value),
                Argument::Window { array, part } => descriptors.window(builder, array, part),
                Argument::Origin { array, of_mask } => descriptors.origin(builder, array, of_mask),
                Argument::Pitch { array, dimension, of_mask } => descriptors.pitch(builder, array, dimension, of_mask),
            };
            constants.insert(
                argument,
                if builder.ty(value) == Type::Bool { builder.cast(Cast::ZExt, value, Type::I32) } else { value },
            );
        }
        let stops = scop.pauses.iter().map(|pause| Stop::new(builder, &mut invariants, &descriptors, pause)).collect();
        let launcher =
            Launcher { plan, arch, link, session, arguments: &arguments, constants, descriptors: &descriptors, stops };
        launcher.nodes(builder, &mut invariants.indices, &plan.nodes, 0, None);
    };
    if scop.has_windows() {
        builder.loop_(&[], &[], |builder, rounds, _| {
            launch_all(builder);
            let again = link.ask(builder, offset_of!(Runtime, again), &[session], Type::I64);
            let is_done = builder.compare_int(Compare::Eq, again, 0);
            builder.if_then(is_done, |builder| builder.break_(rounds, &[]));
            Vec::new()
        });
    } else {
        launch_all(builder);
    }
    if !scop.is_resident {
        descriptors.report_writes(builder, &mut invariants, plan, session);
    }
    let succeeded = link.ask(builder, offset_of!(Runtime, end), &[session], Type::I64);
    builder.return_(&[succeeded]);

    if invariants.indices.limits.unattainable {
        return Err(Diagnostic::new(source.loc, "its subscripts or bounds do not fit in 64 bits"));
    }
    if let Some(index) = arguments.iter().position(|arguments| arguments.len() > MAX_ARGUMENTS) {
        return Err(Diagnostic::new(
            plan.kernels.get(index).map_or(source.loc, |kernel| kernel.loc),
            format!("its kernel needs more than {MAX_ARGUMENTS} arguments"),
        ));
    }
    invariants.finish(builder);
    Ok(Host { function, arrays: descriptors.infos })
}

/// Gives all versions of a kernel the same parameters: those that any of them uses.
fn settle_arguments(kernels: &mut Kernels) -> Vec<Vec<Argument>> {
    let mut lists = Vec::new();
    for versions in &kernels.versions {
        let mut kept: Vec<(Argument, Type)> = Vec::new();
        for version in versions {
            let kernel = kernels.module.function(&version.name).expect("passes keep every kernel");
            let used: FxHashSet<Value> =
                kernel.walk(kernel.body()).into_iter().flat_map(|inst| kernel[inst].args.clone()).collect();
            for (param, &argument) in kernel.params()[1..].iter().zip(&version.arguments) {
                if used.contains(param) && kept.iter().all(|(known, _)| *known != argument) {
                    kept.push((argument, kernel.ty(*param)));
                }
            }
        }
        for version in versions {
            let kernel = kernels.module.function_mut(&version.name).expect("passes keep every kernel");
            let mut params = vec![kernel.params()[0]];
            for &(argument, ty) in &kept {
                params.push(match version.arguments.iter().position(|own| *own == argument) {
                    Some(position) => kernel.params()[position + 1],
                    None => kernel.add_param(kernel.body(), ty),
                });
            }
            kernel.noalias.retain(|param| params.contains(param));
            kernel.set_params(kernel.body(), params);
        }
        lists.push(kept.into_iter().map(|(argument, _)| argument).collect());
    }
    lists
}

/// Declines a region with too little work, before anything else is loaded or checked. Gives the kernels' estimates.
fn estimate(builder: &mut Builder, invariants: &mut Invariants, plan: &Plan, takes_any_size: bool) -> Value {
    let (scop, link) = (invariants.scop, invariants.link);
    let work_of_kernels = |builder: &mut Builder, invariants: &mut Invariants| -> Vec<Value> {
        invariants.estimate(|estimator| plan.kernels.iter().map(|it| estimator.work_of(builder, scop, it)).collect())
    };
    let mut work = work_of_kernels(builder, invariants);
    let zero = builder.float(Type::F64, 0.0);
    let total = work.iter().fold(zero, |total, &work| builder.binary(Binary::FAdd, total, work));
    if !takes_any_size {
        let least = load_at(builder, link.table, offset_of!(Runtime, min_work), Type::F64);
        let is_small = builder.compare(Compare::FLt, total, least);
        link.decline_if(builder, is_small, Decline::TooSmall);
    }
    invariants.trips = sample_trips(builder, invariants, total);
    if !invariants.trips.is_empty() {
        work = work_of_kernels(builder, invariants);
    }

    let count = smaller_number(plan, plan.kernels.len());
    let (estimates, once) = (allocate::<Estimate>(builder, count), builder.float(Type::F64, 1.0));
    let launches = invariants.estimate(|estimator| estimator.launches(builder, plan, &plan.nodes, once, 0));
    // A smaller shape is counted with its kernel.
    let all = launches.into_iter().zip(work).chain(std::iter::repeat(([zero, once], zero)));
    for (kernel, ([launches, threads], work)) in all.take(count).enumerate() {
        let fields = [
            (offset_of!(Estimate, launches), launches),
            (offset_of!(Estimate, threads), threads),
            (offset_of!(Estimate, work), work),
        ];
        fields
            .into_iter()
            .for_each(|(field, value)| store_at(builder, estimates, kernel * size_of::<Estimate>() + field, value));
    }
    estimates
}

struct Launcher<'a> {
    plan: &'a Plan,
    arch: &'a Arch,
    link: Link,
    session: Value,
    arguments: &'a [Vec<Argument>],
    /// The arguments that are the same in every launch.
    constants: FxHashMap<Argument, Value>,
    descriptors: &'a Descriptors,
    stops: Vec<Stop>,
}

impl Launcher<'_> {
    /// `rounds` is the innermost loop that a pause may leave.
    fn nodes(&self, builder: &mut Builder, indices: &mut Indices, nodes: &[Node], depth: u32, rounds: Option<Inst>) {
        let run = (self.link, self.session);
        for node in nodes {
            match node {
                Node::Loop { bounds, body } => {
                    indices.for_each(builder, Symbol::Time(depth), &bounds.range(0), 1, |builder, indices| {
                        self.nodes(builder, indices, body, depth + 1, rounds);
                    })
                }
                Node::Rounds { is_entered, body, .. } => indices.when(builder, is_entered, |builder, indices| {
                    pauses::rounds(builder, indices, run, Symbol::Time(depth), |builder, indices, rounds| {
                        self.nodes(builder, indices, body, depth + 1, Some(rounds));
                    })
                }),
                Node::Pause { index, is_reached } => {
                    self.stops[*index].build(builder, indices, run, is_reached, rounds)
                }
                Node::Written(all) => all
                    .iter()
                    .for_each(|(array, elements)| self.descriptors.report(builder, indices, run, *array, elements)),
                &Node::Launch(index) => {
                    let kernel = &self.plan.kernels[index];
                    indices.when(builder, &kernel.only_if.clone().and(kernel.bounds.present()), |builder, indices| {
                        if let Some(reduction) = &kernel.reduction {
                            let blocks = super::reduction::blocks(builder, indices, reduction, &self.constants);
                            return self.launch(builder, indices, kernel, index, &blocks);
                        }
                        let Some((is_small, smaller)) = &kernel.smaller else {
                            return self.launch(builder, indices, kernel, index, &[]);
                        };
                        let is_small = indices.value(builder, is_small);
                        indices.either(builder, is_small, |builder, indices, is_small| match is_small {
                            true => self.launch(builder, indices, smaller, smaller_number(self.plan, index), &[]),
                            false => self.launch(builder, indices, kernel, index, &[]),
                        });
                    })
                }
            }
        }
    }

    /// Covers the axes after those whose `blocks` are known. A grid past the device's limit takes several launches.
    fn launch(&self, builder: &mut Builder, indices: &mut Indices, kernel: &Kernel, index: usize, blocks: &[Value]) {
        let axis = blocks.len();
        if let Some(size) = kernel.axes.get(axis).map(|axis| i64::from(axis.size())) {
            let (range, origin, most) =
                (kernel.bounds.range(axis), kernel.symbols.origin(axis), i64::from(self.arch.max_grid[axis]));
            return indices.for_each(builder, origin, &range, most * size, |builder, indices| {
                let left =
                    (range[1].clone() - Expr::Symbol(origin)).apply(Operator::Div, Expr::Int(size)) + Expr::Int(1);
                let count = indices.value(builder, &left.apply(Operator::Min, Expr::Int(most)));
                self.launch(builder, indices, kernel, index, &[blocks, &[count]].concat());
            });
        }
        let mut blocks = blocks.to_vec();
        blocks.resize(3, builder.int(Type::I64, 1));
        let value = |argument: &Argument| match argument {
            Argument::Symbol(symbol) => indices.bound(*symbol).expect("a kernel takes only symbols of the host"),
            constant => self.constants[constant],
        };
        let arguments: Vec<Value> = self.arguments[index].iter().map(value).collect();
        let args =
            [self.session, builder.int(Type::I64, index as i64), slots(builder, &blocks), slots(builder, &arguments)];
        self.link.call(builder, offset_of!(Runtime, launch), &args);
    }
}
