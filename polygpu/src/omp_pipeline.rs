//! The pipeline for target regions.

use polygpu_abi::openmp::TargetKernel;
use polygpu_arch::Arch;
use polygpu_codegen::device::shared_bytes;
use polygpu_ir::{Diagnostic, Module};
use polygpu_omp::passes::{self as device, Run};
use polygpu_opt::CallGraph;

use crate::device_code::{Printed, print};
use crate::limits;
use crate::passes::Passes;
use crate::pipeline::{Options, Report, optimize_kernels, simplify};

/// The device code for one family of GPUs.
pub struct DevicePlan {
    /// What the code was printed from.
    pub module: Module,
    pub kernels: Vec<TargetKernel>,
    /// One for each architecture.
    pub code: Vec<Printed>,
}

/// Compiles `source` as the whole device program: nothing else calls into it, and it defines all that it calls.
pub fn compile_device(source: &Module, options: &Options, report: &mut Report) -> Result<Vec<DevicePlan>, Diagnostic> {
    limits::check_functions(source)?;
    let mut plans = Vec::new();
    for archs in options.families() {
        let mut passes = Passes::new(options, &mut report.printed);
        plans.push(compile_for(source.clone(), &archs, &mut passes)?);
        // The other families would repeat them.
        if plans.len() == 1 {
            report.remarks.0.extend(passes.remarks.0);
        }
    }
    Ok(plans)
}

fn compile_for(mut module: Module, archs: &[&'static Arch], passes: &mut Passes) -> Result<DevicePlan, Diagnostic> {
    let oldest = archs[0];
    passes.run("internalize", &mut module, device::internalize);
    polygpu_omp::lower(&mut module)?;
    optimize_lowered(&mut module, oldest.team_variable_bytes(), passes);
    let mut kernels = polygpu_omp::link_device_runtime(&mut module, oldest)?;
    inline_runtime(&mut module, passes);
    optimize_kernels(&mut module, passes);
    if oldest.is_amd() {
        polygpu_omp::device_runtime::link_console(&mut module, &mut kernels);
    }

    count_shared_bytes(&module, &mut kernels);
    let code = archs.iter().map(|arch| print(&module, arch)).collect::<Result<_, _>>()?;
    Ok(DevicePlan { module, kernels, code })
}

/// The passes that need parallel regions as blocks, and runtime functions as calls.
fn optimize_lowered(module: &mut Module, shared_budget: u32, passes: &mut Passes) {
    // What is on the stack before inlining can become plain values with it.
    passes.run("heap-to-stack", module, |module, remarks| device::heap_to_stack(module, Run::Early, remarks));
    passes.inline(module, &device::inlines_early, simplify);
    passes.run("heap-to-stack", module, |module, remarks| device::heap_to_stack(module, Run::Last, remarks));
    passes.run("heap-to-shared", module, |module, remarks| device::heap_to_shared(module, shared_budget, remarks));

    // Every branch and variable that goes now is one that needs no guard.
    passes.run("fold-control-variables", module, device::track_control_variables);
    passes.run("fold-runtime", module, |module, remarks| device::fold_runtime(module, Run::Early, remarks));
    passes.each_function(module, simplify);
    passes.run("spmd", module, device::convert_to_spmd);
    passes.run("state-machine", module, device::specialize_state_machines);

    // Only now is it known which regions take the whole block.
    passes.run("execution-domain", module, device::report_execution_domains);
    passes.run("fold-runtime", module, |module, remarks| device::fold_runtime(module, Run::Last, remarks));
    passes.run("deduplicate-calls", module, device::deduplicate_calls);
}

/// This turns the runtime's state into values, and folds them. Its remarks would name functions that no user wrote.
fn inline_runtime(module: &mut Module, passes: &mut Passes) {
    let earlier = std::mem::take(&mut passes.remarks);
    passes.inline(module, &device::inlines_early, simplify);
    passes.remarks = earlier;
}

/// A kernel has the shared memory of every function that it reaches.
fn count_shared_bytes(module: &Module, kernels: &mut [TargetKernel]) {
    let graph = CallGraph::new(module);
    let own: Vec<u32> = module.functions.iter().map(shared_bytes).collect();
    for kernel in kernels {
        let reached = graph.reached_from(graph.indices.get(&*kernel.name).copied());
        kernel.shared_bytes = reached.into_iter().map(|index| own[index]).sum();
    }
}
