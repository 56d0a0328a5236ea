//! Target regions through the polyhedral scheduler.
//!
//! A region that neither asks who runs it nor fixes how many do means what it would on one team of one thread. So its
//! directives can be stripped, and the loops that are left compiled like a plain C nest whose arrays are on the device
//! already. The shared loops keep [`Flags::COLLAPSE`], as the user's word that their iterations are independent. The
//! region's own kernel is compiled all the same, and runs whenever a run-time check of the scheduled form fails.

use polygpu_codegen::native::{self, Target};
use polygpu_ir::{
    Block, Builder, Diagnostic, EVEN_CHUNKS, Flags, Function, Inst, Level, Linkage, Module, Omp, Op, Remarks, Sharing,
    Type, ValueMap,
};
use polygpu_schedule::{self as schedule, Analysis, Plan};
use polygpu_scop::Scop;

use crate::guard::catch_panic;
use crate::outline::with_callees;
use crate::pipeline::{self, Options, Region, Report};

pub const PASS: &str = "schedule-target";

/// What a [`polygpu_abi::openmp::Launch`] points to.
pub struct Scheduled {
    pub code: Vec<u8>,
    pub region: Region,
}

/// Compiles the target region `kernel` of `module`, if that gains anything. Its construct must have no clause that
/// sets the number of teams or threads. `describe` is as for any region.
pub fn compile(
    module: &Module,
    kernel: &Function,
    source_function: &str,
    options: &Options,
    describe: bool,
    report: &mut Report,
) -> Option<Scheduled> {
    if options.disables(PASS) {
        return None;
    }
    let mut candidate = Module { level: Level::OpenMp, ..with_callees(kernel.clone(), module) };
    // A single loop has nothing to tile or interchange, and should not pay for finding that out.
    if !has_nest(&candidate) {
        return None;
    }
    let remarks_before = report.remarks.0.len();
    let attempt = || {
        strip(&mut candidate)?;
        let mut region = pipeline::compile_region(&candidate, source_function, options, describe, report)
            .map_err(|no| no.obstacle)?;
        if region.plans.iter().flat_map(|(image, _)| &image.kernels).any(|kernel| kernel.sets_status) {
            return Err(Diagnostic::new(kernel.loc, "its kernels might have to hand the work back"));
        }
        take_inputs_from_slots(&mut region.host);
        Ok(Scheduled { code: native::region_code(&region.host, Target::HOST)?, region })
    };
    let bug = |cause| Diagnostic::new(kernel.loc, format!("a bug in polygpu: {cause}"));
    match catch_panic(attempt).map_err(bug).flatten() {
        Ok(scheduled) => {
            report.remarks.done(PASS, kernel.loc, "the polyhedral scheduler maps this region's loops to the device");
            Some(scheduled)
        }
        Err(Diagnostic { loc, message }) => {
            report.remarks.0.truncate(remarks_before);
            let place = if loc.line == kernel.loc.line { String::new() } else { format!(" (line {})", loc.line) };
            let text = format!("the region's loops are mapped as its directives say: {message}{place}");
            report.remarks.missed(PASS, kernel.loc, text);
            None
        }
    }
}

fn is_shared_loop(function: &Function, inst: Inst) -> bool {
    matches!(function[inst].op, Op::Omp(Omp::For { .. }))
}

/// Whether a shared loop may hold another loop, or lies in one.
fn has_nest(candidate: &Module) -> bool {
    let loops = |function: &Function| -> Vec<Inst> {
        let is_loop = |&inst: &Inst| function[inst].op.is_loop() || is_shared_loop(function, inst);
        function.walk(function.body()).into_iter().filter(is_loop).collect()
    };
    let (kernel, own) = (&candidate.functions[0], loops(&candidate.functions[0]));
    let is_nested = |&inst: &Inst| kernel.ancestors(kernel.parent(inst)).any(|outer| own.contains(&outer));
    own.iter().any(|&inst| is_shared_loop(kernel, inst))
        && (own.iter().any(is_nested) || candidate.functions[1..].iter().any(|callee| !loops(callee).is_empty()))
}

/// Turns the region into what one thread would run.
fn strip(candidate: &mut Module) -> Result<(), Diagnostic> {
    // The clauses' operands must be constants.
    polygpu_opt::fold(&mut candidate.functions[0], &mut Remarks::default());
    for (index, function) in candidate.functions.iter().enumerate() {
        for inst in function.walk(function.body()) {
            if let Some(obstacle) = obstacle(candidate, function, inst, index == 0) {
                return Err(Diagnostic::new(function[inst].loc, obstacle));
            }
        }
    }
    let kernel = &mut candidate.functions[0];
    kernel.linkage = Linkage::Export;
    strip_block(kernel, kernel.body(), kernel.body());
    Ok(())
}

fn obstacle(module: &Module, function: &Function, inst: Inst, is_kernel: bool) -> Option<String> {
    let data = &function[inst];
    let is_among = |arg, wanted: &[i64]| function.constant(arg).is_some_and(|value| wanted.contains(&value));
    let is_in_parallel =
        || function.ancestors(function.parent(inst)).any(|outer| function[outer].op == Op::Omp(Omp::Parallel));
    let reason = match &data.op {
        Op::Call(callee) if module.function(callee).is_none_or(|callee| callee.linkage == Linkage::Import) => {
            return Some(format!("it calls `{callee}`"));
        }
        Op::Omp(_) if !is_kernel => "a function that it calls has directives of its own",
        Op::Omp(Omp::Parallel) if !is_among(data.args[0], &[0]) => "it sets the number of threads",
        // An iteration may rely on an earlier one of its own chunk.
        Op::Omp(Omp::For { .. }) if !data.args[2..].iter().all(|&chunk| is_among(chunk, &[0, 1, EVEN_CHUNKS])) => {
            "a loop is ordered, or has a chunk size"
        }
        Op::Omp(Omp::For { sharing, .. }) if *sharing != Sharing::Teams && !is_in_parallel() => {
            "a shared loop is outside every parallel region"
        }
        Op::Omp(Omp::Parallel | Omp::For { .. } | Omp::Barrier) => return None,
        Op::Omp(Omp::Reduce(_)) => "it has a reduction",
        Op::Omp(Omp::Last) => "it has a `lastprivate` variable",
        Op::Omp(_) | Op::Atomic(_) | Op::Fence => "its threads synchronise",
        Op::Trap => "it may abort",
        Op::CallIndirect => "it calls through a pointer",
        _ => return None,
    };
    Some(reason.into())
}

/// Moves the instructions of `from` to the end of `to`, without their directives.
fn strip_block(function: &mut Function, from: Block, to: Block) {
    for inst in function.take_insts(from) {
        match function[inst].op {
            Op::Omp(Omp::Parallel) => {
                strip_block(function, function[inst].blocks[0], to);
                continue;
            }
            Op::Omp(Omp::Barrier) => continue,
            Op::Yield if from != to => continue,
            Op::Omp(Omp::For { compare, step, .. }) => {
                function[inst].op = Op::For { compare, step };
                function[inst].args.truncate(2);
                function[inst].flags.insert(Flags::COLLAPSE);
                function.add_result(inst, function.ty(function[inst].args[0]));
            }
            _ => {}
        }
        function[inst].blocks.clone().into_iter().for_each(|inner| strip_block(function, inner, inner));
        function.append(to, inst);
    }
}

/// Refuses a plan that is no better than the directives' own mapping.
pub fn check_gain(scop: &Scop, analysis: &Analysis, plan: &Plan) -> Result<(), Diagnostic> {
    let refuse = |loc, reason: &str| Err(Diagnostic::new(loc, reason));
    let is_shared = |inst: Inst| scop.function[inst].flags.contains(Flags::COLLAPSE);
    let mut in_statements =
        scop.statements.iter().flat_map(|statement| &statement.insts).flat_map(|&inst| scop.function.walk_inst(inst));
    if let Some(hidden) = in_statements.find(|&inst| is_shared(inst)) {
        return refuse(
            scop.function[hidden].loc,
            "a shared loop's bounds, or the conditions around it, are not affine",
        );
    }
    match schedule::carried_by_shared_loop(scop, &analysis.dependences) {
        Ok(None) => {}
        Ok(Some(array)) => {
            return refuse(
                scop.function.loc,
                &format!("iterations of a shared loop reuse `{}`", scop.arrays[array].name),
            );
        }
        Err(error) => return refuse(scop.function.loc, &error.to_string()),
    }
    for kernel in &plan.kernels {
        let shared_loops = |&statement: &usize| {
            scop.statements[statement].loops.iter().filter(|&&index| is_shared(scop.loops[index].inst)).count()
        };
        if kernel.axes.len() < kernel.statements.iter().map(shared_loops).max().unwrap_or(0).min(kernel.block().len()) {
            return refuse(kernel.loc, "fewer loops would be parallel than the directives share out");
        }
    }
    let is_tiled = plan.kernels.iter().flat_map(|kernel| &kernel.phases).any(|phase| !phase.tiles.is_empty());
    let is_tiled = is_tiled || plan.kernels.iter().any(|kernel| kernel.stencil.is_some());
    let has_wide_grid = plan.kernels.iter().any(|kernel| kernel.axes.len() > 1);
    let spills = scop.arrays.iter().zip(&plan.footprints).any(|(array, place)| !array.is_on_host() && place.is_some());
    match (is_tiled, has_wide_grid, spills) {
        (true, ..) | (_, true, false) => Ok(()),
        (_, true, true) => refuse(scop.function.loc, "its locals would move to global memory"),
        _ => refuse(scop.function.loc, "nothing would be staged, and no other loop would become parallel"),
    }
}

/// Makes the inputs, which follow the table, the image and the outputs, one pointer to a slot for each.
fn take_inputs_from_slots(host: &mut Function) {
    let (body, params) = (host.body(), host.params().to_vec());
    let (kept, inputs) = params.split_at(3);
    host.set_params(body, kept.to_vec());
    let (slots, code) = (host.add_param(body, Type::PTR), host.take_insts(body));
    let builder = &mut Builder::new(host);
    let load = |(slot, &input): (usize, _)| {
        let address = builder.field(slots, 8 * slot as i64);
        (input, builder.load(builder.ty(input), address))
    };
    let loaded: ValueMap = inputs.iter().enumerate().map(load).collect();
    code.into_iter().for_each(|inst| host.append(body, inst));
    host.replace_uses(&loaded);
}
