//! From the imported tree to the device side of a file.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashSet, FxHasher};

use super::{Declared, DeviceVariable, Directives, HostConstruct, Leaf, Program, TargetRegion, items, launch};
use crate::Dialect;
use crate::ast::{Obstacle, Storage, Unit};
use crate::lower::Translator;
use crate::source::{Source, Span};

/// Tells this file's `static` names from those of other files, since the host looks kernels and variables up by name.
fn fingerprint(source: &Source) -> String {
    let mut hasher = FxHasher::default();
    source.files[0].hash(&mut hasher);
    let own = source.tokens.iter().filter(|token| !token.in_system_header);
    own.for_each(|token| source.spelling(token).hash(&mut hasher));
    format!("{:08x}", hasher.finish() as u32)
}

pub fn translate<'u>(
    unit: &'u Unit,
    source: &'u Source,
    directives: &'u Directives,
    dialect: &'u Dialect,
) -> Result<Program<'u>, Vec<Obstacle>> {
    let fingerprint = fingerprint(source);
    let mut translator = Translator::for_device(unit, source, directives, dialect, &fingerprint);
    let (mut constructs, mut errors, mut kernels) = (Vec::new(), Vec::new(), FxHashSet::default());
    for &function in &unit.with_constructs {
        let Some(definition) = unit.functions[function].imported() else { continue };
        let mut region_end = 0;
        for construct in definition.body.constructs().filter(|construct| construct.directive.is_for_device()) {
            let span = construct.span();
            // The region around it reports it.
            if span.start < region_end {
                continue;
            } else if let Err(error) = items::check(construct, unit) {
                errors.push(error);
                continue;
            }
            let mut region = None;
            if construct.directive.has(Leaf::Target) {
                region_end = span.end;
                let mut kernel = format!("{}_line{}", unit.functions[function].name, source.loc(span.start).line);
                if !definition.is_exported {
                    kernel += &format!("_{fingerprint}");
                }
                if !kernels.insert(kernel.clone()) {
                    kernel += &format!("_{}", constructs.len());
                }
                let captures = translator.region(&kernel, definition, construct).unwrap_or_else(|error| {
                    errors.push(error);
                    Vec::new()
                });
                region = Some(TargetRegion {
                    kernel: kernel.into(),
                    captures,
                    launch: launch::launch(construct, unit, source),
                });
            }
            constructs.push(HostConstruct { construct, function, region });
        }
    }
    errors.extend(unit.on_device.iter().filter_map(|&(function, _)| translator.device_function(function).err()));
    let declared = unit.statics.iter().filter(|(_, found)| found.declared.is_some());
    let variables = Vec::from_iter(declared.map(|(&variable, found)| DeviceVariable {
        variable,
        symbol: translator.symbol(variable),
        is_link: found.declared == Some(Declared::Link),
        is_external: found.is_external,
        is_defined: found.is_defined && unit.variables[variable].storage == Storage::Global,
    }));
    errors.extend(unit.statics.keys().filter_map(|&variable| translator.device_variable(variable).err()));
    if !errors.is_empty() {
        return Err(errors);
    }
    let (module, records) = translator.into_module();
    Ok(Program { unit, constructs, variables, module, records })
}

impl Program<'_> {
    /// The target regions and the bodies of the device functions, in the order of the text.
    pub fn device_code(&self) -> Vec<Span> {
        let regions = self.constructs.iter().filter(|host| host.region.is_some()).map(|host| host.construct.span());
        let mut spans: Vec<Span> = regions.chain(self.unit.on_device.iter().map(|(_, body)| body.clone())).collect();
        spans.sort_by_key(|span| span.start);
        spans
    }
}
