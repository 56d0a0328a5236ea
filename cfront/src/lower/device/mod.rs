//! OpenMP's device code: target regions and device functions, as one module.
//!
//! Unlike a range, such code has no original to fall back on, so an obstacle here is an error. It has more means in
//! return: real calls, data and variables by name, atomics and traps.

mod atomic;
mod bit_field;
mod call;
mod construct;
mod float_parts;
mod in_place;
mod library;
mod loops;
mod reduction;
mod sharing;
mod statics;

use std::collections::{BTreeMap, BTreeSet};

use polygpu_ir::{ANY_BLOCK, Function, Level, Linkage, Module, Name, Reduction, Type, Value, ValueMap};
use rustc_hash::FxHashMap;

use super::{Lowered, Lowering, Translator};
use crate::Dialect;
use crate::ast::{Definition, Expr, FunctionId, Obstacle, Unit, VariableId};
use crate::openmp::{Capture, ClauseKind, Construct, Declared, Directives, Leaf, capture};
use crate::source::{Source, Span};
use crate::types::RecordId;

/// What all device code of a file shares.
pub struct Device<'a> {
    directives: &'a Directives,
    /// Makes a `static` name unique among files.
    fingerprint: &'a str,
    module: Module,
    imports: BTreeMap<Name, Function>,
    strings: FxHashMap<Vec<u8>, Name>,
    records: BTreeSet<RecordId>,
}

/// What the constructs around the code that is being lowered mean for it.
#[derive(Clone, Default)]
pub struct Enclosing<'a> {
    /// None in a device function.
    region: Option<&'a Construct>,
    innermost: Option<Leaf>,
    /// The locals on entry to the innermost `parallel` or `teams`.
    shared: Option<FxHashMap<VariableId, Value>>,
    /// Arrays in reductions that have no private copy, so that each update of them is atomic.
    reduced_in_place: Vec<(VariableId, Reduction)>,
}

/// The values of expressions that have been evaluated ahead of where they stand.
#[derive(Default)]
pub struct Evaluated {
    values: FxHashMap<*const Expr, Value>,
    /// The parameters for the expressions that the host evaluates.
    on_host: Vec<(Capture, Value)>,
}

impl Evaluated {
    pub fn get(&self, expr: &Expr) -> Option<Value> {
        self.values.get(&std::ptr::from_ref(expr)).copied()
    }

    fn set(&mut self, expr: &Expr, value: Value) {
        self.values.insert(expr, value);
    }
}

impl<'a> Translator<'a> {
    pub fn for_device(
        unit: &'a Unit,
        source: &'a Source,
        directives: &'a Directives,
        dialect: &'a Dialect,
        fingerprint: &'a str,
    ) -> Translator<'a> {
        let module = Module::new(Level::OpenMp, source.files.clone());
        let (imports, strings, records) = Default::default();
        let device = Some(Device { directives, fingerprint, module, imports, strings, records });
        Translator { device, ..Translator::new(unit, source, dialect) }
    }

    fn device(&mut self) -> &mut Device<'a> {
        self.device.as_mut().expect("only a translator for the device lowers device code")
    }

    /// The module, and the records whose layout it relies on.
    pub fn into_module(mut self) -> (Module, BTreeSet<RecordId>) {
        let Device { module, imports, records, .. } = self.device();
        module.functions.extend(std::mem::take(imports).into_values());
        (std::mem::take(module), std::mem::take(records))
    }

    /// Adds a function that `fill` builds from the text in `span`.
    fn add<T>(
        &mut self,
        mut function: Function,
        definition: &'a Definition,
        span: &Span,
        fill: impl FnOnce(&mut Lowering<'_, 'a>) -> Lowered<T>,
    ) -> Lowered<T> {
        if let Some(error) = self.device().directives.first_error_within(span) {
            return Err(error.clone());
        }
        function.loc = self.source.loc(span.start);
        let mut lowering = Lowering::new(self, definition, &mut function);
        let filled = fill(&mut lowering)?;
        let records = lowering.records;
        self.device().records.extend(records);
        self.device().module.functions.push(function);
        Ok(filled)
    }

    /// Adds a target region as a kernel. Gives what its parameters stand for.
    pub fn region(&mut self, name: &str, definition: &'a Definition, region: &'a Construct) -> Lowered<Vec<Capture>> {
        let kernel = Function::new(name, Linkage::Kernel { block: ANY_BLOCK }, &[], &[]);
        self.add(kernel, definition, &region.span(), |lowering| {
            lowering.enclosing.region = Some(region);
            lowering.combined(region)?;
            lowering.at(region.span().end - 1).return_(&[]);
            lowering.receive_captures(region)
        })
    }

    pub fn device_function(&mut self, id: FunctionId) -> Lowered<()> {
        let unit = self.unit;
        let name = &unit.functions[id].name;
        let Some(definition) = &unit.functions[id].definition else { return Ok(()) };
        let definition = definition.as_ref().map_err(Obstacle::clone)?;
        if definition.is_variadic {
            let message = format!("`{name}` has a variable number of arguments, which the device does not support");
            return Err(Obstacle::new(definition.span.start, message));
        }
        let linkage = if definition.is_exported { Linkage::Export } else { Linkage::Internal };
        let function = Function::new(name.as_str(), linkage, &[], definition.result.scalar().as_slice());
        self.add(function, definition, &definition.span, |lowering| {
            lowering.function_body()?;
            let Some((&variable, free)) = lowering.free.first_key_value() else { return Ok(()) };
            let variable = &unit.variables[variable];
            let message = if variable.is_automatic() {
                format!("a jump passes over the declaration of `{}`", variable.name)
            } else {
                format!(
                    "the device function `{name}` uses `{}`, which needs `#pragma omp declare target`",
                    variable.name
                )
            };
            Err(Obstacle::new(free.named_at.unwrap_or(definition.span.start), message))
        })
    }
}

impl Lowering<'_, '_> {
    pub(super) fn is_on_device(&self) -> bool {
        self.translator.device.is_some()
    }

    /// Whether the code reaches a variable by its name in the module, and not through a parameter.
    pub(super) fn is_static_here(&self, variable: VariableId) -> bool {
        let Some(found) = self.unit.statics.get(&variable) else { return false };
        self.enclosing.region.is_none_or(|region| {
            let takes_host_value =
                |kind: &ClauseKind| matches!(kind, ClauseKind::Firstprivate | ClauseKind::IsDevicePtr);
            found.declared != Some(Declared::Link)
                && !region.clauses_naming(variable).any(|(clause, _)| takes_host_value(&clause.kind))
        })
    }

    /// Gives a kernel its parameters.
    fn receive_captures(&mut self, region: &Construct) -> Lowered<Vec<Capture>> {
        let (at, entry) = (region.directive.span.start, self.builder.block);
        let body = self.builder.function.take_insts(entry);
        let (mut captures, mut replacements) = (Vec::new(), ValueMap::default());
        let mut integers = Vec::new();
        for (id, free) in std::mem::take(&mut self.free) {
            let ty = &self.unit.variables[id].ty;
            let sizes = free.sizes.iter().rev();
            integers.extend(sizes.map(|(&level, &size)| (Capture::Size(id, ty.depth_of_variable_level(level)), size)));
            let Some(named_at) = free.named_at else { continue };
            let capture = capture(region, self.unit, id, named_at)?;
            let address = if let Capture::Value(_) | Capture::Pointer(_) = capture {
                let (value, copy) = (self.parameter(self.scalar(ty, at)?, id), self.allocate(ty, at)?);
                self.name(copy, id);
                self.builder.store(copy, value);
                copy
            } else {
                self.parameter(Type::PTR, id)
            };
            captures.push(capture);
            replacements.insert(free.address, address);
        }
        for (capture, stand_in) in integers.into_iter().chain(std::mem::take(&mut self.evaluated.on_host)) {
            captures.push(capture);
            replacements.insert(stand_in, self.builder.function.add_param(entry, Type::I64));
        }
        body.into_iter().for_each(|inst| self.builder.function.append(entry, inst));
        self.builder.function.replace_uses(&replacements);
        Ok(captures)
    }

    /// Evaluates the largest parts of `expr` that hold no `varying` part. Gives the varying ones.
    fn evaluate_ahead<'e>(&mut self, expr: &'e Expr, varying: &dyn Fn(&Expr) -> bool) -> Lowered<Vec<&'e Expr>> {
        if varying(expr) {
            return Ok(vec![expr]);
        } else if !expr.walk().any(varying) {
            let value = self.value(expr)?;
            self.evaluated.set(expr, value);
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for operand in &expr.operands {
            found.extend(self.evaluate_ahead(operand, varying)?);
        }
        Ok(found)
    }
}
