//! Runs a module in this process.

use polygpu_abi::RUNTIME_SYMBOL;
use polygpu_codegen::native::Jit;
use polygpu_ir::Module;

use crate::compile::offload_module;
use crate::guard::guarded;
use crate::regions::Regions;
use crate::{Error, Messages, Options, Stage};

/// Compiles a source-level module into this process, with the runtime linked in, as `polygpu run` does.
///
/// Nothing is checked, and the runtime is a program's: it reads the `POLYGPU_*` variables, and some errors end the
/// process. [`Program::jit`](crate::Program::jit) is the safe way.
///
/// As in a program, the code stays until the process ends, on the host and on the device.
pub fn load(module: Module, options: &Options) -> Result<(&'static Jit, Messages), Error> {
    let (host, messages) = guarded(|| offload_module(module, &mut Regions::new(options, Stage::Object)))?;
    let runtime = std::ptr::from_ref(&polygpu_runtime::RUNTIME).cast();
    let jit = Jit::new(&host, &[(RUNTIME_SYMBOL, runtime)]).map_err(Error::input(&host.files))?;
    Ok((Box::leak(Box::new(jit)), messages))
}
