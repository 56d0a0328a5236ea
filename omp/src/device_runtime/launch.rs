//! What the host must know of a kernel to launch it: its threads, its scratch memory and its stack.

use polygpu_abi::openmp::TargetKernel;
use polygpu_ir::{Function, Module, Op};
use rustc_hash::FxHashMap;

use super::defines;
use super::names::{self, callee};
use super::scratch::Scratch;
use super::survey::Survey;
use crate::regions::is_in_region;

/// What a team gets beyond one of each allocation, if a recursive function allocates. To need more is a trap.
const RECURSION_SCRATCH_BYTES: u64 = 256 * 1024;
/// The same for each thread of a parallel region.
const THREAD_RECURSION_SCRATCH_BYTES: u64 = 16 * 1024;
/// Half of this is for the one loop, and half for the other operations.
const LIGHT_KERNEL_SIZE: usize = 80;

/// Describes function number `kernel`. `recursion` remembers which functions are recursive.
pub(super) fn describe(
    module: &Module,
    kernel: usize,
    survey: &Survey,
    scratch: Scratch,
    recursion: &mut FxHashMap<usize, bool>,
) -> TargetKernel {
    let mut is_recursive = |index: usize| *recursion.entry(index).or_insert_with(|| survey.graph.is_recursive(index));
    let (function, reached) = (&module.functions[kernel], survey.graph.reached_from([kernel]));
    let mut launch = TargetKernel {
        name: function.name.to_string(),
        line: function.loc.line,
        max_threads: 1,
        is_recursive: reached.iter().copied().any(&mut is_recursive),
        is_light: is_light(function),
        ..TargetKernel::default()
    };
    let (mut team_recurses, mut threads_recurse) = (false, false);
    for index in survey.outermost_from(kernel) {
        let f = &module.functions[index];
        for inst in f.walk(f.body()).into_iter().filter(|&inst| !is_in_region(f, inst)) {
            let (forks, routine) = (f[inst].op.is_parallel_region(), callee(f, inst));
            if forks || routine == Some(names::SET_NUM_THREADS) {
                let wanted = f.constant(f[inst].args[0]).and_then(|wanted| u32::try_from(wanted).ok());
                launch.wanted_threads = launch.wanted_threads.max(wanted.unwrap_or(0));
            }
            if forks || matches!(routine, Some(names::THREAD_LIMIT | names::MAX_THREADS | "omp_get_num_procs")) {
                launch.max_threads = 0;
            }
            if routine == Some(names::ALLOC_SHARED) {
                launch.team_scratch_bytes += scratch.padded(f, f[inst].args[0]);
                team_recurses |= is_recursive(index);
            }
        }
    }
    for index in reached {
        let f = &module.functions[index];
        for inst in f.walk(f.body()).into_iter().filter(|&inst| callee(f, inst) == Some(names::ALLOC_SHARED)) {
            if survey.functions[index].runners.team || is_in_region(f, inst) {
                launch.thread_scratch_bytes += scratch.padded(f, f[inst].args[0]);
                threads_recurse |= is_recursive(index);
            }
        }
    }
    launch.team_scratch_bytes += if team_recurses { RECURSION_SCRATCH_BYTES } else { 0 };
    launch.thread_scratch_bytes += if threads_recurse { THREAD_RECURSION_SCRATCH_BYTES } else { 0 };
    launch
}

/// Whether the kernel is one small loop.
fn is_light(kernel: &Function) -> bool {
    let cost = |inst| match &kernel[inst].op {
        Op::Loop | Op::For { .. } => LIGHT_KERNEL_SIZE / 2,
        Op::Call(name) if !defines(name) => LIGHT_KERNEL_SIZE,
        Op::Math(_) => LIGHT_KERNEL_SIZE,
        Op::Const(_) | Op::Yield => 0,
        _ => 1,
    };
    kernel.walk(kernel.body()).into_iter().map(cost).sum::<usize>() < LIGHT_KERNEL_SIZE
}
