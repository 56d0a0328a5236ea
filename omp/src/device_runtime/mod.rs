//! The device runtime, and the step that joins it to a lowered module.
//!
//! The runtime keeps its state in a context on each thread's stack, which only the functions that need it receive.
//! Once the runtime is inlined, the general passes turn the context into values and fold them away.

mod atomics;
mod console;
mod expand;
mod kernel;
mod launch;
mod library;
pub(crate) mod locks;
pub mod names;
mod reduction;
mod scratch;
mod survey;
mod turns;

use polygpu_abi::openmp::TargetKernel;
use polygpu_arch::Arch;
use polygpu_ir::{Diagnostic, Function, Linkage, Module, Name, Type};
use rustc_hash::{FxHashMap, FxHashSet};

pub use console::link_console;
use expand::Expander;
use kernel::{Frame, Workers};
use names::{Mode, callee};
use scratch::Scratch;
use survey::Survey;

/// Whether [`link_device_runtime`] or the driver defines this function.
pub fn defines(name: &str) -> bool {
    let are_expanded = [names::KERNEL_INIT, names::ALLOC_SHARED, names::FREE_SHARED, names::VPRINTF];
    are_expanded.contains(&name) || library::function(name).is_some()
}

/// Outlines parallel regions, builds the state machines, and defines the runtime's functions. Each target region gains
/// the address of its scratch memory as a first parameter. Gives how to launch them, but for their shared memory.
pub fn link_device_runtime(module: &mut Module, arch: &Arch) -> Result<Vec<TargetKernel>, Diagnostic> {
    if module.functions.iter().all(|f| Mode::of(f).is_none()) {
        return Ok(Vec::new());
    }
    check_runtime_calls(module)?;
    let survey = Survey::new(module);
    if arch.is_amd() {
        turns::take_turns_at_locks(module, &survey, arch.warp_size);
    }
    let scratch = Scratch::new(module)?;
    let mut expander = Expander { survey: &survey, scratch, regions: Vec::new(), reductions: [].into() };
    let mut recursion = FxHashMap::default();
    let mut kernels = Vec::new();
    for (index, f) in module.functions.iter().enumerate() {
        kernels.extend(
            Mode::of(f)
                .map(|(mode, _)| (index, mode, launch::describe(module, index, &survey, scratch, &mut recursion))),
        );
    }

    let mut contexts = FxHashMap::default();
    for (index, f) in module.functions.iter_mut().enumerate().filter(|(_, f)| f.linkage != Linkage::Import) {
        if Mode::of(f).is_some() {
            // It stands at the start for now, so that it is outside every region.
            let context = kernel::new_context(f);
            f.insert(f.body(), 0, context);
            expander.expand(f, index, f[context].results[0]);
            f.remove(context);
            contexts.insert(index, context);
        } else if survey.functions[index].needs_context {
            let context = kernel::add_first_parameter(f, Type::PTR, "context");
            expander.expand(f, index, context);
        }
    }

    let Expander { regions, reductions, .. } = expander;
    let mut needs_dispatch = false;
    for (index, mode, launch) in &mut kernels {
        let workers = (*mode != Mode::Spmd && launch.max_threads != 1).then(|| {
            let homes: FxHashSet<usize> = survey.outermost_from(*index).into_iter().collect();
            let regions = regions.iter().enumerate().filter(|(_, region)| homes.contains(&region.home)).collect();
            needs_dispatch |= *mode == Mode::Generic;
            launch.extra_threads = arch.warp_size;
            Workers { warp_size: arch.warp_size, regions, is_specialized: *mode == Mode::Specialized }
        });
        let scratch_bytes = [launch.team_scratch_bytes, launch.thread_scratch_bytes];
        let frame = Frame { context: contexts[index], scratch_bytes, workers };
        kernel::wrap(&mut module.functions[*index], &frame);
    }
    module.functions.extend(needs_dispatch.then(|| kernel::dispatch_function(&regions)));
    module.functions.extend(regions.into_iter().map(|region| region.function));
    module.functions.extend(reductions.into_iter().map(|(op, ty)| reduction::define(op, ty, arch.warp_size)));
    add_library(module);
    atomics::legalize(module);
    Ok(kernels.into_iter().map(|(.., launch)| launch).collect())
}

/// A program may declare a routine wrongly, or not at all.
fn check_runtime_calls(module: &Module) -> Result<(), Diagnostic> {
    for import in module.functions.iter().filter(|f| f.linkage == Linkage::Import) {
        let Some(own) = library::function(&import.name) else { continue };
        let params = own.types(&own.params()[usize::from(library::takes_context(own))..]);
        if params != import.types(import.params()) || own.result_types != import.result_types {
            let message = format!("`{}` is not declared as in <omp.h>", import.name);
            return Err(Diagnostic::new(import.loc, message));
        }
    }
    Ok(())
}

/// Replaces the imports of the runtime's functions by those that are called.
fn add_library(module: &mut Module) {
    module.functions.retain(|f| f.linkage != Linkage::Import || !defines(&f.name) || &*f.name == names::VPRINTF);
    let mut present: FxHashSet<Name> = module.functions.iter().map(|f| f.name.clone()).collect();
    let mut next = 0;
    while let Some(f) = module.functions.get(next) {
        let callees = f.walk(f.body()).into_iter().filter_map(|inst| library::function(callee(f, inst)?));
        let missing: Vec<Function> = callees.filter(|callee| present.insert(callee.name.clone())).cloned().collect();
        module.functions.extend(missing);
        next += 1;
    }
}
