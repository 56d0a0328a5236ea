//! Turns a region's plan for one family of GPUs into host code and kernels.

use polygpu_abi::{KernelInfo, RegionImage};
use polygpu_arch::Arch;
use polygpu_codegen::device::shared_bytes;
use polygpu_codegen::nodes;
use polygpu_ir::{Function, Linkage, Module};
use polygpu_schedule::{self as schedule, Plan};
use polygpu_scop::Scop;

use crate::device_code::{self, Printed};
use crate::passes::Passes;
use crate::pipeline::{Refusal, optimize_kernels};

pub struct PlanCode {
    pub host: Function,
    /// Without its code.
    pub image: RegionImage,
    pub code: Vec<Printed>,
    /// For the oldest architecture.
    pub kernels: Module,
}

/// `archs` are those of one family, oldest first, and `plan` keeps to the limits of the first.
pub fn generate(
    scop: &Scop,
    plan: &Plan,
    archs: &[&'static Arch],
    files: &[String],
    source_function: &str,
    passes: &mut Passes,
) -> Result<PlanCode, Refusal> {
    let generations = if passes.options.archs.is_empty() { Arch::GENERATIONS } else { archs };
    let mut kernels = nodes::build_kernels(scop, plan, generations, files.to_vec());
    optimize_kernels(&mut kernels.module, passes);
    let mut host = nodes::build_host(scop, plan, &mut kernels, archs[0], passes.options.verify)?;
    passes.tidy(&mut host.function);

    let is_wanted = |arch: &&&Arch| archs.contains(arch) || kernels.changes_at(arch);
    let (mut modules, mut code) = (Vec::new(), Vec::new());
    for arch in generations.iter().filter(is_wanted) {
        let module = kernels.for_arch(arch);
        code.push(device_code::print(&module, arch)?);
        modules.push(module);
    }
    let mut infos: Vec<KernelInfo> = modules[0].functions.iter().filter_map(kernel_info).collect();
    for module in &modules[1..] {
        for (info, version) in infos.iter_mut().zip(&module.functions) {
            info.shared_bytes = info.shared_bytes.max(shared_bytes(version));
        }
    }
    let loc = scop.function.loc;
    let image = RegionImage {
        file: files.get(loc.file as usize).cloned().unwrap_or_default(),
        line: loc.line,
        function: source_function.into(),
        mostly_sequential: schedule::deepest_sequential_kernel(scop, plan).is_some(),
        arrays: host.arrays,
        kernels: infos,
        ..RegionImage::default()
    };
    Ok(PlanCode { host: host.function, image, code, kernels: modules.swap_remove(0) })
}

fn kernel_info(kernel: &Function) -> Option<KernelInfo> {
    let Linkage::Kernel { block } = kernel.linkage else { return None };
    Some(KernelInfo {
        name: kernel.name.to_string(),
        line: kernel.loc.line,
        block,
        shared_bytes: shared_bytes(kernel),
        arguments: kernel.params().len() as u32 - 1,
        sets_status: polygpu_math::sets_status(kernel),
    })
}
