//! Functions, constant data and variables that refer to each other by name.

use crate::{Function, Linkage};

pub type Name = std::sync::Arc<str>;

/// Which operations a module may use. Only the source level is a public format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    #[default]
    Source,
    Host,
    Kernel,
    /// Target regions and device functions, before they are lowered to kernels.
    OpenMp,
}

/// Read-only bytes, aligned to 16.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub name: Name,
    pub bytes: Vec<u8>,
}

/// A variable in device memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub name: Name,
    /// The host may look up an `Export`. Another file defines an `Import`.
    pub linkage: Linkage,
    pub size: u64,
    pub align: u32,
    /// The start of the initial value. The rest is zero.
    pub bytes: Vec<u8>,
    /// Pointers in the initial value: at which offset, to which symbol, and how many bytes into it.
    pub addresses: Vec<(u64, Name, i64)>,
}

impl Global {
    /// A variable that starts as zero.
    pub fn zeroed(name: impl Into<Name>, linkage: Linkage, size: u64, align: u32) -> Global {
        Global { name: name.into(), linkage, size, align, bytes: Vec::new(), addresses: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub level: Level,
    /// The paths that locations refer to.
    pub files: Vec<String>,
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    /// Only OpenMP code and kernels have these.
    pub globals: Vec<Global>,
}

impl Module {
    pub fn new(level: Level, files: Vec<String>) -> Module {
        Module { level, files, ..Module::default() }
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| &*function.name == name)
    }

    pub fn function_mut(&mut self, name: &str) -> Option<&mut Function> {
        self.functions.iter_mut().find(|function| &*function.name == name)
    }
}
