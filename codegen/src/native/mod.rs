//! The host back end, through Cranelift. Every entry point verifies its input.

mod arithmetic;
mod function;
mod jit;
mod symbols;

use std::fmt::Display;

use cranelift_codegen::Context;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_module::{FuncId, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use polygpu_ir::{Diagnostic, Function, Level, Linkage, Loc, Module, verify};

pub use jit::Jit;
use symbols::Symbols;

/// A Linux machine. Code uses only the features that every processor of its kind has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    X86_64,
    Aarch64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// It only prepares launches, so the time to compile it matters more than its own speed.
    Region,
    Object,
    Jit,
}

impl Target {
    /// The machine that the compiler runs on.
    pub const HOST: Target = if cfg!(target_arch = "aarch64") { Target::Aarch64 } else { Target::X86_64 };

    fn isa(self, purpose: Purpose) -> OwnedTargetIsa {
        let switch = |on: bool| if on { "true" } else { "false" };
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", if purpose == Purpose::Region { "none" } else { "speed" }),
            ("is_pic", switch(purpose != Purpose::Jit)),
            ("enable_verifier", switch(cfg!(debug_assertions))),
            ("enable_multi_ret_implicit_sret", "true"),
            // A frame of several pages must not step over the stack's guard page.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let triple = match self {
            Target::X86_64 => "x86_64-unknown-linux-gnu",
            Target::Aarch64 => "aarch64-unknown-linux-gnu",
        };
        let builder = isa::lookup_by_name(triple).expect("both targets are built in");
        builder.finish(settings::Flags::new(flags)).expect("the settings suit both targets")
    }

    fn object_module(self, purpose: Purpose) -> Result<ObjectModule, Diagnostic> {
        let builder = ObjectBuilder::new(self.isa(purpose), "polygpu", default_libcall_names());
        builder.map(ObjectModule::new).map_err(failure(Loc::default()))
    }
}

/// The machine code of a host-level function with C's calling convention. It has no relocations, and runs from any
/// address that is a multiple of 16. Whatever would need a symbol is an error.
pub fn region_code(function: &Function, target: Target) -> Result<Vec<u8>, Diagnostic> {
    let module = Module { functions: vec![function.clone()], ..Module::new(Level::Host, Vec::new()) };
    let mut output = target.object_module(Purpose::Region)?;
    let translated = translate(&module, &mut output)?.pop();
    let mut context = translated.ok_or_else(|| Diagnostic::new(function.loc, "a region needs a body"))?.context;
    let code = context.compile(cranelift_module::Module::isa(&output), &mut Default::default());
    let code = code.map_err(|error| failure(function.loc)(error.inner))?;
    if !code.buffer.relocs().is_empty() {
        return Err(Diagnostic::new(
            function.loc,
            "the host code of a region cannot use a library or any other symbol",
        ));
    }
    Ok(code.code_buffer().to_vec())
}

/// A position-independent ELF object. Math operations call libm.
///
/// It keeps frame pointers and has no unwind tables: Cranelift's would need text relocations in a shared library.
pub fn object(module: &Module, target: Target) -> Result<Vec<u8>, Diagnostic> {
    let mut output = target.object_module(Purpose::Object)?;
    compile(module, &mut output)?;
    output.finish().emit().map_err(failure(Loc::default()))
}

/// The Cranelift IR of each function, before Cranelift's own passes.
pub fn clif(module: &Module, target: Target) -> Result<String, Diagnostic> {
    let describe = |Translated { source, context, .. }| format!("; {}\n{}", source.name, context.func.display());
    let functions = translate(module, &mut target.object_module(Purpose::Object)?)?;
    Ok(functions.into_iter().map(describe).collect::<Vec<_>>().join("\n"))
}

struct Translated<'m> {
    source: &'m Function,
    id: FuncId,
    context: Context,
}

/// Declares everything in `output`, defines the data, and gives the functions that are left to define.
fn translate<'m>(
    module: &'m Module,
    output: &mut dyn cranelift_module::Module,
) -> Result<Vec<Translated<'m>>, Diagnostic> {
    verify(module)?;
    let symbols = Symbols::declare(module, output)?;
    let definitions = module.functions.iter().filter(|source| source.linkage != Linkage::Import);
    definitions
        .map(|source| {
            let context = Context::for_function(function::translate(source, &symbols, output)?);
            Ok(Translated { source, id: symbols.function(&source.name), context })
        })
        .collect()
}

fn compile(module: &Module, output: &mut dyn cranelift_module::Module) -> Result<(), Diagnostic> {
    for Translated { source, id, mut context } in translate(module, output)? {
        output.define_function(id, &mut context).map_err(failure(source.loc))?;
    }
    Ok(())
}

fn failure<E: Display>(loc: Loc) -> impl Fn(E) -> Diagnostic {
    move |error| Diagnostic::new(loc, format!("cannot generate host code: {error}"))
}
