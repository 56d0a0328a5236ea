//! The OpenMP side of one C file: its device code, and the passes on its host module.

use std::cell::RefCell;
use std::collections::HashMap;

use polygpu_abi::openmp::{DeviceVariable, ModuleImage};
use polygpu_cfront::{Accepted, CompiledDevice, DeviceSource, KernelSource, TargetCompiler};
use polygpu_codegen::device::symbol_name;
use polygpu_ir::{Diagnostic, Function, Module};
use polygpu_omp::transfer::{recover_offload_arrays, split_transfers};

use crate::Stage;
use crate::device_code::Printed;
use crate::omp_link::{Unit, missing_definition};
use crate::omp_pipeline::{DevicePlan, compile_device};
use crate::omp_polyhedral::{self, Scheduled};
use crate::passes::Passes;
use crate::regions::Regions;

/// Shares the file's [`Regions`] with the search for automatic regions.
pub(crate) struct Targets<'a, 'r, 'o> {
    pub regions: &'a RefCell<&'r mut Regions<'o>>,
}

/// The image of each plan, and its code. The variables come with their names in the module.
pub(crate) fn images(
    source: &Module,
    plans: Vec<DevicePlan>,
    variables: &[DeviceVariable],
) -> Vec<(ModuleImage, Vec<Printed>)> {
    let in_code =
        |variable: &DeviceVariable| DeviceVariable { symbol: symbol_name(&variable.symbol), ..variable.clone() };
    let image = |DevicePlan { kernels, code, .. }| {
        let (file, variables) =
            (source.files.first().cloned().unwrap_or_default(), variables.iter().map(in_code).collect());
        (ModuleImage { file, kernels, variables, code: Vec::new() }, code)
    };
    plans.into_iter().map(image).collect()
}

impl TargetCompiler for Targets<'_, '_, '_> {
    fn compile_device(&mut self, source: &DeviceSource) -> Result<CompiledDevice, Diagnostic> {
        let regions = &mut **self.regions.borrow_mut();
        let unit = Unit::new(source);
        let empty = || vec![(ModuleImage::default(), Vec::new())];
        let plans = match missing_definition(source.module) {
            _ if regions.stage == Stage::Ir => {
                regions.candidates.push(source.module.clone());
                empty()
            }
            // The link step compiles it, together with the files that have the rest.
            Some(_) if regions.stage == Stage::Object => empty(),
            Some(missing) => return Err(missing),
            None => {
                let compiled = compile_device(source.module, regions.options, &mut regions.report)?;
                regions.target_kernels.extend((regions.stage != Stage::Object).then(|| compiled[0].module.clone()));
                images(source.module, compiled, &source.variables)
            }
        };
        let image = regions.images.start(plans);
        let functions: HashMap<_, _> = source.module.functions.iter().map(|it| (&it.name, it)).collect();
        let describe = matches!(regions.stage, Stage::Scop | Stage::Schedule);
        let schedule = |kernel: &KernelSource| {
            let function = (!kernel.has_fixed_shape).then(|| functions[&kernel.name])?;
            let (options, report) = (regions.options, &mut regions.report);
            let Scheduled { code, mut region } =
                omp_polyhedral::compile(source.module, function, kernel.function, options, describe, report)?;
            let image = regions.images.start(std::mem::take(&mut region.plans));
            regions.accepted.push(region);
            Some(Accepted { code, image, size_test: None })
        };
        let scheduled = source.kernels.iter().map(schedule).collect();
        let symbols = unit.symbols(str::to_owned);
        Ok(CompiledDevice { image, symbols, scheduled, linkable: unit.linkable(source.module, regions.options) })
    }

    fn move_transfers(&mut self, function: &mut Function) {
        let regions = &mut **self.regions.borrow_mut();
        let (mut passes, mut known) = (Passes::new(regions.options, &mut regions.report.printed), Vec::new());
        passes.run("offload-arrays", function, |function, remarks| {
            known = recover_offload_arrays(function, remarks);
            false
        });
        passes.run("split-transfer", function, |function, remarks| split_transfers(function, &known, remarks));
        regions.report.remarks.0.extend(passes.remarks.0);
    }
}
