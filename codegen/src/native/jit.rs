//! Compiles a module into this process.

use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncOrDataId, Linkage, Module as _, default_libcall_names};
use libloading::Library;
use polygpu_ir::{Diagnostic, Loc, Module, verify};

use super::symbols::externals;
use super::{Purpose, Target, compile, failure};

/// A symbol is looked up in this library and in those that it needs, which include the C library.
const MATH_LIBRARY: &str = "libm.so.6";

/// Machine code that lives as long as this value.
pub struct Jit {
    /// Present until it is dropped.
    code: Option<JITModule>,
    _libraries: Library,
}

impl Jit {
    /// A name that `module` uses and does not define comes from `symbols`, or else from libm and the C library.
    pub fn new(module: &Module, symbols: &[(&str, *const u8)]) -> Result<Jit, Diagnostic> {
        verify(module)?;
        // SAFETY: libm has no initialisers with preconditions.
        let libraries = unsafe { Library::new(MATH_LIBRARY) }.map_err(failure(Loc::default()))?;
        let mut builder = JITBuilder::with_isa(Target::HOST.isa(Purpose::Jit), default_libcall_names());
        // Cranelift panics on a name that it cannot resolve, so all are resolved first.
        for (name, loc) in externals(module) {
            let supplied = symbols.iter().find(|symbol| symbol.0 == name).map(|symbol| symbol.1);
            // SAFETY: the symbol is taken as a bare address, and the library outlives the code that uses it.
            let address = supplied.or_else(|| unsafe { libraries.get(name.as_bytes()) }.ok().map(|symbol| *symbol));
            let missing = || Diagnostic::new(loc, format!("`@{name}` is in neither the C library nor libm"));
            builder.symbol(&name, address.ok_or_else(missing)?);
        }
        let mut jit = Jit { code: None, _libraries: libraries };
        let code = jit.code.insert(JITModule::new(builder));
        compile(module, code)?;
        code.finalize_definitions().map_err(failure(Loc::default()))?;
        Ok(jit)
    }

    /// The address of an exported function, which has C's calling convention.
    pub fn function(&self, name: &str) -> Option<*const u8> {
        let code = self.code.as_ref()?;
        let FuncOrDataId::Func(id) = code.get_name(name)? else { return None };
        (code.declarations().get_function_decl(id).linkage == Linkage::Export).then(|| code.get_finalized_function(id))
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        if let Some(code) = self.code.take() {
            // SAFETY: the code is reached only through raw pointers, whose callers must keep the `Jit` alive.
            unsafe { code.free_memory() };
        }
    }
}
