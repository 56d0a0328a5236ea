//! The link step for device functions and variables that one file uses and another defines.
//!
//! A file that shares any keeps a record of its device IR among its constants. The records are read from the *linked*
//! program, so the host's linker has chosen the members of libraries, and has finished `-flto` objects. If a kernel lacks
//! a definition, all records are compiled into one image, and the program is linked again with a table for each file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use polygpu_abi::openmp::DeviceVariable;
use polygpu_arch::Arch;
use polygpu_cfront::{DeviceSource, Linkable, string_literal};
use polygpu_codegen::device::symbol_name;
use polygpu_ir::{Diagnostic, Function, Inst, Level, Linkage, Loc, Module, Name, Op};
use polygpu_omp::device_runtime;

use crate::device_code::Encoding;
use crate::guard::guarded;
use crate::link::{link_sharing, symbol};
use crate::omp_device::images;
use crate::omp_pipeline::compile_device;
use crate::pipeline::Report;
use crate::{Error, Messages, Options};

/// Starts a record. JSON follows, up to a zero byte.
const MARKER: &str = concat!("\x7fpolygpu ", env!("CARGO_PKG_VERSION"), " device IR:");

/// What the link step needs of one file.
#[derive(Default, Hash)]
pub(crate) struct Unit {
    kernels: Vec<String>,
    /// The symbol, the name, the size, and whether it is a `link` variable.
    variables: Vec<(String, String, u64, bool)>,
    /// The definitions that other files may use.
    public: Vec<String>,
    files: Vec<String>,
    text: String,
    /// The file, line and column of each function and each of its operations, which the text form leaves out.
    locations: Vec<[u32; 3]>,
    /// The architectures that it was compiled for.
    archs: Vec<String>,
}

/// Those that come back in the same order from the text form, which has its constants in line.
fn located_operations(function: &Function) -> impl Iterator<Item = Inst> + use<> {
    let mut operations = function.walk(function.body());
    operations.retain(|&inst| !matches!(function[inst].op, Op::Const(_) | Op::Yield | Op::Return));
    operations.into_iter()
}

impl Unit {
    pub fn new(source: &DeviceSource) -> Unit {
        let exported = source.module.functions.iter().filter(|function| function.linkage == Linkage::Export);
        let public = exported.map(|function| &function.name).chain(&source.external_variables);
        let variable = |it: &DeviceVariable| (it.symbol.clone(), it.name.clone(), it.bytes, it.is_link);
        Unit {
            kernels: source.kernels.iter().map(|kernel| kernel.name.to_string()).collect(),
            variables: source.variables.iter().map(variable).collect(),
            public: public.map(Name::to_string).collect(),
            ..Unit::default()
        }
    }

    /// The names in the device code that the file's C text gives to the runtime.
    pub fn symbols(&self, renamed: impl Fn(&str) -> String) -> Vec<String> {
        let variables = self.variables.iter().map(|(symbol, ..)| symbol_name(&renamed(symbol)));
        self.kernels.iter().map(|kernel| renamed(kernel)).chain(variables).collect()
    }

    fn table(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        format!("__polygpu_linked_{:016x}", hasher.finish())
    }

    /// None for a file that neither gives nor takes definitions.
    pub fn linkable(mut self, module: &Module, options: &Options) -> Option<Linkable> {
        if self.public.is_empty() && missing_definition(module).is_none() {
            return None;
        }
        for function in &module.functions {
            let locations =
                std::iter::once(function.loc).chain(located_operations(function).map(|it| function[it].loc));
            self.locations.extend(locations.map(|Loc { file, line, column }| [file, line, column]));
        }
        (self.files, self.text) = (module.files.clone(), module.to_string());
        self.archs = options.families().concat().iter().map(|arch| arch.name.into()).collect();
        let table = self.table();
        let Unit { kernels, variables, public, files, text, locations, archs } = self;
        let record = serde_json::to_string(&(&table, kernels, variables, public, files, text, locations, archs))
            .expect("strings and numbers are valid JSON");
        Some(Linkable { record: [MARKER, &record].concat().into_bytes(), table })
    }

    /// The module, with its locations counted on from `files`, to which its own are added.
    fn module(&self, files: &mut Vec<String>) -> Option<Module> {
        let (mut module, first_file) = (polygpu_ir::parse(&self.text, "").ok()?, files.len() as u32);
        files.extend_from_slice(&self.files);
        let mut locations =
            self.locations.iter().map(|&[file, line, column]| Loc { file: first_file + file, line, column });
        for function in &mut module.functions {
            function.loc = locations.next()?;
            for inst in function.walk(function.body()) {
                function[inst].loc = function.loc;
            }
            for inst in located_operations(function) {
                function[inst].loc = locations.next()?;
            }
        }
        Some(module)
    }
}

/// The first use, by a kernel or in the initial value of a variable, of something that another file must define.
pub(crate) fn missing_definition(module: &Module) -> Option<Diagnostic> {
    let functions: HashMap<_, _> = module.functions.iter().map(|function| (&function.name, function)).collect();
    let globals: HashMap<_, _> = module.globals.iter().map(|global| (&global.name, global)).collect();
    let kernels = module.functions.iter().filter(|function| function.is_kernel());
    let variables = module.globals.iter().filter(|global| global.linkage == Linkage::Export);
    let roots = kernels.map(|kernel| (&kernel.name, kernel.loc)).chain(variables.map(|it| (&it.name, Loc::default())));
    let (mut pending, mut seen): (Vec<_>, _) = (roots.rev().collect(), HashSet::new());
    while let Some((name, loc)) = pending.pop() {
        let missing = |kind: &str| {
            let remedy = match name.starts_with("omp_") {
                true => "call it on the host",
                false => "define it under `declare target`, in a file that `polygpu cc -fopenmp` compiles and links",
            };
            Some(Diagnostic::new(loc, format!("the {kind} `{name}` has no definition for the device; {remedy}")))
        };
        match (functions.get(name), globals.get(name)) {
            _ if !seen.insert(name) => {}
            (Some(function), _) if function.linkage == Linkage::Import && device_runtime::defines(name) => {}
            (Some(function), _) if function.linkage == Linkage::Import => return missing("function"),
            (_, Some(global)) if global.linkage == Linkage::Import => return missing("variable"),
            (Some(function), _) => {
                let operations = function.walk(function.body()).into_iter().rev().map(|inst| &function[inst]);
                pending.extend(operations.filter_map(|data| Some((symbol(&data.op)?, data.loc))));
            }
            (_, Some(global)) => pending.extend(global.addresses.iter().map(|(_, target, _)| (target, loc))),
            (None, None) => {}
        }
    }
    None
}

/// The device code of a program, where its files need each other's.
pub struct LinkedDevice {
    /// Preprocessed C, with which the program must be linked again.
    pub text: String,
    pub messages: Messages,
}

/// Reads the records in a linked program or shared library. Gives none if each file's own image is complete.
pub fn link_device_code(program: &[u8], options: &Options) -> Result<Option<LinkedDevice>, Error> {
    let records = memchr::memmem::find_iter(program, MARKER).filter_map(|start| {
        let rest = &program[start + MARKER.len()..];
        let (table, kernels, variables, public, files, text, locations, archs) =
            serde_json::from_slice(&rest[..memchr::memchr(0, rest)?]).ok()?;
        Some((table, Unit { kernels, variables, public, files, text, locations, archs }))
    });
    let units: BTreeMap<String, Unit> = records.collect();
    guarded(|| link_units(&units, options))
}

fn link_units(units: &BTreeMap<String, Unit>, options: &Options) -> Result<Option<LinkedDevice>, Error> {
    let (mut files, mut modules) = (Vec::new(), Vec::new());
    for unit in units.values() {
        let damaged = || Error::Bug(format!("the device code of '{}' cannot be read", unit.files[0]));
        let public = unit.public.iter().map(|name| Name::from(name.as_str())).collect();
        modules.push((unit.module(&mut files).ok_or_else(damaged)?, public));
    }
    if modules.iter().all(|(module, _)| missing_definition(module).is_none()) {
        return Ok(None);
    }
    check_signatures(&modules).map_err(Error::input(&files))?;
    let (module, new_names) = link_sharing(Level::OpenMp, &files, modules);
    if let Some(missing) = missing_definition(&module) {
        return Err(Error::input(&files)(missing));
    }
    // A build may name its architectures only when it compiles.
    let recorded = units.values().flat_map(|unit| &unit.archs).filter_map(|name| Arch::named(name));
    let options = &Options { archs: recorded.chain(options.archs.iter().copied()).collect(), ..options.clone() };
    let mut report = Report::default();
    let compiled = compile_device(&module, options, &mut report).map_err(Error::input(&files))?;

    let (mut variables, mut tables) = (BTreeMap::new(), String::new());
    for ((table, unit), new_names) in units.iter().zip(new_names) {
        let renamed = |name: &str| new_names.get(name).map_or(name, |new| new).to_owned();
        for (symbol, name, bytes, is_link) in unit.variables.iter().cloned() {
            variables.insert(renamed(&symbol), DeviceVariable { symbol: renamed(&symbol), name, bytes, is_link });
        }
        let symbols = unit.symbols(renamed).into_iter().map(|name| string_literal(name.as_bytes()));
        let symbols = symbols.collect::<Vec<_>>().join(", ");
        tables += &format!(
            "__attribute__((__visibility__(\"hidden\"))) const char *const {table}[] = {{ image, {symbols} }};\n"
        );
    }
    let plans = images(&module, compiled, &variables.into_values().collect::<Vec<_>>());
    let image = string_literal(&Encoding::start(plans).finish()?);
    let mut messages = Messages { files, remarks: report.remarks.0, printed: report.printed, ..Messages::default() };
    messages.put_in_order();
    let text = format!("static const char image[] __attribute__((__aligned__(16))) = {image};\n{tables}");
    Ok(Some(LinkedDevice { text, messages }))
}

/// C leaves it undefined if a declaration and its definition disagree. We could not even compile the call.
fn check_signatures(modules: &[(Module, HashSet<Name>)]) -> Result<(), Diagnostic> {
    let functions = || modules.iter().flat_map(|(module, _)| &module.functions);
    let signature = |function: &Function| (function.types(function.params()), function.result_types.clone());
    let exports = functions().filter(|function| function.linkage == Linkage::Export);
    let exports: HashMap<_, _> = exports.map(|function| (&function.name, function)).collect();
    for import in functions().filter(|function| function.linkage == Linkage::Import) {
        if let Some(export) = exports.get(&import.name).filter(|export| signature(export) != signature(import)) {
            return Err(Diagnostic::new(
                export.loc,
                format!("another file declares `{}` with other types", import.name),
            ));
        }
    }
    Ok(())
}
