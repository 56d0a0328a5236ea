//! The names that a module defines and those that it needs, as Cranelift's declarations.

use cranelift_codegen::ir::{self, AbiParam, Signature, types};
use cranelift_codegen::isa::CallConv;
use cranelift_module::{DataDescription, FuncId, FuncOrDataId, Linkage as SymbolLinkage};
use polygpu_ir::{Diagnostic, Function, InstData, Linkage, Loc, Module, Op, Type, Unary};
use rustc_hash::FxHashMap;

use super::failure;

const DATA_ALIGNMENT: u64 = 16;

pub struct Symbols(FxHashMap<String, FuncOrDataId>);

impl Symbols {
    /// Declares every name that the code of `module` can refer to, and defines its data.
    pub fn declare(module: &Module, output: &mut dyn cranelift_module::Module) -> Result<Symbols, Diagnostic> {
        let mut symbols = FxHashMap::default();
        for data in &module.data {
            let failed = failure(Loc::default());
            let id = output.declare_data(&data.name, SymbolLinkage::Local, false, false).map_err(&failed)?;
            let mut description = DataDescription::new();
            description.define(data.bytes.as_slice().into());
            description.set_align(DATA_ALIGNMENT);
            output.define_data(id, &description).map_err(failed)?;
            symbols.insert(data.name.to_string(), FuncOrDataId::Data(id));
        }
        let convention = output.isa().default_call_conv();
        for function in &module.functions {
            let linkage = match function.linkage {
                Linkage::Export | Linkage::Kernel { .. } => SymbolLinkage::Export,
                Linkage::Internal => SymbolLinkage::Local,
                Linkage::Import => SymbolLinkage::Import,
            };
            let signature = signature(convention, &function.types(function.params()), &function.result_types);
            let id = output.declare_function(&function.name, linkage, &signature).map_err(failure(function.loc))?;
            symbols.insert(function.name.to_string(), FuncOrDataId::Func(id));
        }
        for (function, data) in instructions(module) {
            let Some(name) = library_function(function, data) else { continue };
            let signature = signature(convention, &function.types(&data.args), &function.types(&data.results));
            let is_own = module.function(&name).is_some_and(|own| own.linkage != Linkage::Import);
            let id = output.declare_function(&name, SymbolLinkage::Import, &signature).ok().filter(|_| !is_own);
            let clash = || format!("this operation needs the C library's `{name}`, but `@{name}` is something else");
            let id = id.ok_or_else(|| Diagnostic::new(data.loc, clash()))?;
            symbols.insert(name, FuncOrDataId::Func(id));
        }
        for (_, data) in instructions(module) {
            if let Op::Address(name) = &data.op
                && !symbols.contains_key(&**name)
            {
                let id = output.declare_data(name, SymbolLinkage::Import, true, false).map_err(failure(data.loc))?;
                symbols.insert(name.to_string(), FuncOrDataId::Data(id));
            }
        }
        Ok(Symbols(symbols))
    }

    pub fn get(&self, name: &str) -> FuncOrDataId {
        self.0[name]
    }

    pub fn function(&self, name: &str) -> FuncId {
        match self.get(name) {
            FuncOrDataId::Func(id) => id,
            FuncOrDataId::Data(_) => unreachable!("the verifier has checked that `{name}` is a function"),
        }
    }
}

fn instructions(module: &Module) -> impl Iterator<Item = (&Function, &InstData)> {
    let functions = module.functions.iter();
    functions
        .flat_map(|function| function.walk(function.body()).into_iter().map(move |inst| (function, &function[inst])))
}

/// The names that code refers to and `module` does not define, each with the place of a use.
pub fn externals(module: &Module) -> impl Iterator<Item = (String, Loc)> {
    let is_defined = |name: &str| {
        module.function(name).is_some_and(|function| function.linkage != Linkage::Import)
            || module.data.iter().any(|data| &*data.name == name)
    };
    instructions(module).filter_map(move |(function, data)| match &data.op {
        Op::Call(name) | Op::Address(name) => (!is_defined(name)).then(|| (name.to_string(), data.loc)),
        _ => Some((library_function(function, data)?, data.loc)),
    })
}

/// The function of libm that an instruction calls, or that Cranelift calls for it where the processor lacks it.
pub fn library_function(function: &Function, data: &InstData) -> Option<String> {
    let name = match data.op {
        Op::Math(math) => math.name(),
        Op::Fma => "fma",
        Op::Unary(Unary::Floor) => "floor",
        Op::Unary(Unary::Ceil) => "ceil",
        Op::Unary(Unary::Trunc) => "trunc",
        Op::Unary(Unary::Nearest) => "nearbyint",
        _ => return None,
    };
    Some(format!("{name}{}", if function.ty(data.args[0]) == Type::F32 { "f" } else { "" }))
}

/// A `bool` is a byte that is 0 or 1.
pub fn machine_type(ty: Type) -> ir::Type {
    match ty {
        Type::Bool | Type::I8 => types::I8,
        Type::I16 => types::I16,
        Type::I32 => types::I32,
        Type::I64 | Type::Ptr(_) => types::I64,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
    }
}

/// Narrow integers are extended, because code from clang relies on it.
pub fn signature(convention: CallConv, params: &[Type], results: &[Type]) -> Signature {
    let passed = |&ty: &Type| {
        let param = AbiParam::new(machine_type(ty));
        match ty {
            Type::Bool => param.uext(),
            Type::I8 | Type::I16 => param.sext(),
            _ => param,
        }
    };
    let (params, returns) = (params.iter().map(passed).collect(), results.iter().map(passed).collect());
    Signature { params, returns, call_conv: convention }
}
