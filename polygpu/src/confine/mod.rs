//! Makes a module safe to call: whatever its arguments, it reaches no memory but theirs.
//!
//! `survey` refuses what cannot be checked. Host code gets `checks` of each access. A `region` runs on the device only
//! if the runtime finds all its boxes inside the caller's memory; if not, the checked host code runs, and either
//! finishes or names the access.

mod checks;
mod region;
mod survey;

use polygpu_abi::RUNTIME_SYMBOL;
use polygpu_ir::{Builder, Cast, Compare, Diagnostic, Flags, Function, Inst, Level, Linkage, Loc, Module, Name, Op};
use polygpu_ir::{Remarks, Type, Value};

use crate::link::Names;
use crate::{Error, Parameter};
use checks::{Checks, start_of, window};
pub use region::{restrict_model, restrict_region};
use survey::Survey;

/// What a window that is not an argument's is for.
pub enum Fixed {
    /// The first, for null pointers.
    Nothing,
    /// The entry point stores its address.
    Data { name: Name, bytes: usize },
    /// The caller provides its memory.
    Local { name: Name, bytes: usize },
}

/// Where a check can fail.
#[derive(Clone, Copy)]
pub enum Site {
    Access { loc: Loc, bytes: u32 },
    Division(Loc),
}

/// An exported function of the source.
pub struct Entry {
    pub name: Name,
    /// Of `i32 (windows, slots)`. It has a window for each parameter after the fixed ones, and a 64-bit slot for each
    /// parameter, which the results replace. It gives 0, or one more than the index of the site that has failed.
    pub symbol: Name,
    pub parameters: Vec<Parameter>,
    pub results: Vec<Type>,
}

pub struct Confined {
    pub host: Module,
    /// The import that stands for [`polygpu_runtime::embedded::miss`].
    pub miss: Name,
    pub entries: Vec<Entry>,
    pub fixed: Vec<Fixed>,
    pub sites: Vec<Site>,
}

/// `offload` makes the host module of a source module. It must add its functions and data after the source's.
pub fn confine(mut source: Module, offload: impl FnOnce(Module) -> Result<Module, Error>) -> Result<Confined, Error> {
    for function in source.functions.iter_mut().filter(|function| function.linkage != Linkage::Import) {
        // A false promise must not matter. Without it, the model checks at run time that nothing wraps.
        for inst in function.walk(function.body()) {
            function[inst].flags.remove(Flags::NO_WRAP | Flags::INVARIANT | Flags::ERRNO);
        }
        function.noalias.clear();
        // Pointers in local variables are then no pointers in memory.
        polygpu_opt::promote_scalars(function, &mut Remarks::default());
    }
    let survey = survey(&source).map_err(Error::input(&source.files))?;
    let mut fixed = vec![Fixed::Nothing];
    fixed.extend(source.data.iter().map(|data| Fixed::Data { name: data.name.clone(), bytes: data.bytes.len() }));
    let is_defined = |function: &&Function| function.linkage != Linkage::Import;
    let checked = source.functions.iter().filter(is_defined).map(|function| function.name.clone()).collect();
    let exports = source.functions.iter().enumerate().filter(|(_, function)| function.linkage == Linkage::Export);
    let exports: Vec<_> = exports.map(|(index, function)| (index, survey.parameters(index, function))).collect();

    let mut host = offload(source)?;
    host.level = Level::Host;
    let mut names = Names::of(&host);
    let mut checks = Checks { checked, miss: names.fresh("polygpu_miss"), fixed, sites: Vec::new() };
    let entry = |(index, parameters): (usize, _)| {
        let Function { name, result_types, .. } = &host.functions[index];
        Entry {
            name: name.clone(),
            symbol: names.fresh(&format!("{name}_entry")),
            parameters,
            results: result_types.clone(),
        }
    };
    let entries: Vec<Entry> = exports.into_iter().map(entry).collect();
    for function in &mut host.functions {
        if checks.checked.contains(&function.name) {
            checks.add_to(function);
        }
    }
    let Checks { miss, fixed, sites, .. } = checks;
    host.functions.extend(entries.iter().map(|entry| entry_point(entry, &fixed)));
    host.functions.push(Function::new(
        miss.clone(),
        Linkage::Import,
        &[Type::PTR, Type::I64, Type::I64, Type::I64],
        &[Type::Bool],
    ));
    Ok(Confined { host, miss, entries, fixed, sites })
}

fn survey(source: &Module) -> Result<Survey, Diagnostic> {
    let mut names =
        source.functions.iter().map(|function| &function.name).chain(source.data.iter().map(|data| &data.name));
    if names.any(|name| &**name == RUNTIME_SYMBOL) {
        return Err(Diagnostic::new(Loc::default(), format!("the name `@{RUNTIME_SYMBOL}` is the runtime's")));
    }
    Survey::of(source)
}

fn entry_point(entry: &Entry, fixed: &[Fixed]) -> Function {
    let mut function = Function::new(entry.symbol.clone(), Linkage::Export, &[Type::PTR; 2], &[Type::I32]);
    let (windows, slots) = (function.params()[0], function.params()[1]);
    let builder = &mut Builder::new(&mut function);
    let slot = |builder: &mut Builder, number: usize| builder.field(slots, (number * size_of::<u64>()) as i64);
    for (number, fixed) in fixed.iter().enumerate() {
        if let Fixed::Data { name, .. } = fixed {
            let (window, address) =
                (window(builder, windows, number), builder.value(Op::Address(name.clone()), &[], Type::PTR));
            let start = start_of(builder, window);
            builder.store(start, address);
        }
    }
    let (mut arguments, mut companions) = (Vec::<Value>::new(), Vec::new());
    for (number, parameter) in entry.parameters.iter().enumerate() {
        arguments.push(match parameter.kind {
            crate::ParameterKind::Scalar(Type::Bool) => {
                let place = slot(builder, number);
                let byte = builder.load(Type::I8, place);
                builder.compare_int(Compare::Ne, byte, 0)
            }
            crate::ParameterKind::Scalar(ty) => {
                let place = slot(builder, number);
                builder.load(ty, place)
            }
            crate::ParameterKind::Array { .. } => {
                let companion = window(builder, windows, fixed.len() + number);
                companions.push(companion);
                let start = start_of(builder, companion);
                builder.load(Type::PTR, start)
            }
        });
    }
    let (arguments, types) =
        ([arguments, companions, vec![windows]].concat(), [&entry.results[..], &[Type::I32]].concat());
    let mut results = builder.call(entry.name.clone(), &arguments, &types);
    let status = results.pop();
    for (number, value) in results.into_iter().enumerate() {
        let value = if builder.ty(value) == Type::Bool { builder.cast(Cast::ZExt, value, Type::I8) } else { value };
        let place = slot(builder, number);
        builder.store(place, value);
    }
    builder.return_(status.as_slice());
    function
}

/// The type that a load or a store moves.
fn accessed_type(function: &Function, access: Inst) -> Type {
    function.ty(*function[access].results.first().unwrap_or_else(|| &function[access].args[1]))
}
