//! Runs a module in this process.

use polygpu_abi::RUNTIME_SYMBOL;
use polygpu_codegen::native::Jit;
use polygpu_ir::Module;

use crate::compile::offload_module;
use crate::guard::with_large_stack;
use crate::regions::Regions;
use crate::{Error, Messages, Options, Stage};

/// Compiles a source-level module into this process, with the runtime linked in.
///
/// The code is never freed, since the runtime remembers a region by the address of its image until the process ends.
pub fn load(module: Module, options: &Options) -> Result<(&'static Jit, Messages), Error> {
    let (host, messages) = with_large_stack(|| offload_module(module, &mut Regions::new(options, Stage::Object)))?;
    let runtime = std::ptr::from_ref(&polygpu_runtime::RUNTIME).cast();
    let jit = Jit::new(&host, &[(RUNTIME_SYMBOL, runtime)]).map_err(Error::input(&host.files))?;
    Ok((Box::leak(Box::new(jit)), messages))
}
